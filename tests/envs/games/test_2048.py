import pytest
import textarena

import npo_arena as arena
from support.games import after, shown_lines
from support.references import list_reference_actions, mean_score
from support.scripted import positions


def test_2048_starts_on_textarenas_own_board():
    env = textarena.make("2048-v0-raw")
    for seed in range(5):
        env.reset(num_players=1, seed=seed)
        rows = [" ".join(str(tile or ".") for tile in row) for row in env.state.game_state["board"]]
        assert shown_lines(arena.make("2048").new(seed))[:4] == rows


def test_2048_lists_exactly_the_moves_that_change_the_board():
    env, ways = textarena.make("2048-v0-raw"), ("[Up]", "[Down]", "[Left]", "[Right]")

    def accepted(state, action):
        env.reset(num_players=1)
        env.state.game_state["board"] = [[*map(int, line.replace(".", "0").split())] for line in shown_lines(state)[:4]]
        env.step(action)
        return not env.state.error_count

    for state in positions("2048", 1):
        assert list(state.legal_actions()) == [action for action in ways if accepted(state, action)]


def test_2048_scores_one_only_for_a_win():
    ends = [list(positions(arena.make("2048", target_tile=128), seed))[-1] for seed in range(20)]
    assert {(end.scores() == (1.0,), end.metrics()["largest_tile"] == 128) for end in ends} == {
        (True,) * 2,
        (False,) * 2,
    }


def set_up(game, rows, points=0):
    state = game.new(0)
    state._env.state.game_state.update(board=[list(row) for row in rows], score=points)
    return state


def lose(tile, points, target=2048, size=4):
    """The score of a game that ends with this largest tile. Other tiles are odd numbers, so that none can merge."""
    rows = [[3 + 2 * ((r + c) % 2) for c in range(size)] for r in range(size)]
    rows[0][:2] = [0, tile]
    rows[1][0], rows[0][2:] = 7, [7 - 6 * (c % 2) for c in range(size - 2)]
    end = after(set_up(arena.make("2048", target_tile=target, board_size=size), rows, points), "[Left]")
    assert (end.player, end.metrics()) == (None, {"largest_tile": tile, "points": points})
    return end.scores()[0]


@pytest.mark.parametrize(("target", "size"), [(2048, 4), (32, 2), (64, 3), (2**17, 10)])
def test_a_lost_game_scores_more_for_more_points_and_for_a_larger_tile(target, size):
    most = size**2 * target // 2 * (target.bit_length() - 3)
    for points in (0, target, 6 * target, most):
        small, large = (lose(tile, points, target, size) for tile in (target // 4, target // 2))
        assert 0 < small < large < lose(target // 2, points + 4, target, size) < 1


def test_weak_play_scores_as_in_textarena_and_strong_play_below_one():
    env, state = textarena.make("2048-v0-raw"), list(positions("2048", 2))[-1]
    env.reset(num_players=1)
    env.state.game_state = state._env.state.game_state
    assert state.scores()[0] == pytest.approx(env._get_percentage_completion())
    assert [lose(512, 8208), lose(1024, 11820), lose(1024, 16000)] == pytest.approx([0.685, 0.794, 0.839], abs=1e-3)


def test_the_reference_makes_the_target_when_it_can():
    game = arena.make("2048", target_tile=8, board_size=3)
    assert list_reference_actions(game, set_up(game, [[4, 2, 2], [4, 0, 0], [0, 2, 2]])) == ["[Up]", "[Down]"]


def test_the_reference_wins_where_a_fixed_order_of_moves_does_not():
    assert mean_score("2048:target_tile=512", 3) == 1
    assert all(mean_score("2048:target_tile=512", 3, name) < 1 for name in arena.make("2048").list_shortcuts())
    assert mean_score("2048:target_tile=128,board_size=3", 3) == 1
