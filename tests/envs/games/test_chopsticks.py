import re
from itertools import product

from support.games import DRAW, FIRST_WINS, after_moves, final_scores, shown
from support.scripted import positions


def test_chopsticks_keeps_hands_under_five_and_follows_its_rules():
    def hands(state, player):
        return [int(count) for count in re.findall(r"(\d+) on hand", shown(state, player))]

    for state in (state for seed in range(30) for state in positions("Chopsticks", seed)):
        now, expected = hands(state, state.player), {}
        for a, b in product(range(2), repeat=2):
            if now[a] and now[2 + b]:
                after = expected[f"attack {a} {b}"] = now.copy()
                after[2 + b] = total if (total := now[a] + now[2 + b]) < 5 else 0
        for x, y in product(range(5), repeat=2):
            if x + y == sum(now[:2]) and sorted([x, y]) != sorted(now[:2]):
                expected[f"split {x} {y}"] = [x, y, *now[2:]]
        assert {
            move[1:-1]: hands(after_moves(state, move[1:-1]), state.player) for move in state.legal_actions()
        } == expected


def test_chopsticks_ends_at_its_limit_and_a_win_on_the_last_move_counts():
    moves = ["attack 0 0", "attack 0 0", "attack 0 0", "attack 1 0", "attack 0 1"]
    assert final_scores(after_moves("Chopsticks:max_turns=4", *moves[:4])) == DRAW
    assert final_scores(after_moves("Chopsticks:max_turns=5", *moves)) == FIRST_WINS


def test_a_chopsticks_player_cannot_pass_by_swapping_its_hands():
    actions = after_moves("Chopsticks", "attack 0 0").legal_actions()  # The mover has 2 and 1.
    assert [action for action in actions if "split" in action] == ["[split 0 3]", "[split 3 0]"]
