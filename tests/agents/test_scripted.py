"""What holds for every reference player, for the ladder and for blind play."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice

import gymnasium
import pytest

import npo_arena as arena
from npo_arena.core.records import Seat, Start
from npo_arena.rollout.episode import play_alone, seat_agents
from npo_arena.tasks import boards
from npo_arena.tasks.game import GameEpisode, GameTask
from support.scripted import Dial, positions

REFERENCE, LADDER, BLIND, RANDOM = map(arena.load_agent, ("reference", "ladder", "blind", "random"))


def ask(game, state, seed):
    player = state.player
    return arena.Decision("", state.observe(player), state.legal_actions(), seed, seat=Seat(game, player, 0))


def play(game, board, agent, opponent, seat=0):
    task = GameTask(arena.make(game) if isinstance(game, str) else game)
    return play_alone(seat_agents(task, Start("test", board, seat), task.prompts_from(""), agent, opponent))


@pytest.mark.parametrize("name", arena.games("core22"))
def test_a_references_move_is_legal_follows_the_seed_and_stays_when_the_secrets_are_redrawn(name):
    game, draws = arena.make(name), random.Random(0)
    for board in range(3):
        episode = GameEpisode(task := GameTask(game), Start("test", board), task.prompts_from(""))
        for _ in range(12):
            if not hasattr(episode.now, "decision"):
                break
            (choice,) = REFERENCE.act([decision := episode.now.decision])
            assert choice.action in decision.legal_actions
            other = episode._state.redrawn(episode.now.seat, draws) if game.information == "hidden" else episode._state
            assert REFERENCE.act([ask(game, other, decision.seed)]) == [choice]
            episode.answer(RANDOM.act([decision])[0] if board else choice)


@pytest.mark.parametrize("name", ["TicTacToe", "Othello", "Chess", "Sudoku", "LightsOut", "Mastermind", "Battleship"])
def test_it_varies_among_equal_moves(name):
    game = arena.make(name)
    assert any(
        len({choice.action for choice in REFERENCE.act([ask(game, state, seed) for seed in range(12)])}) > 1
        for state in islice(positions(game), 4)
    )


def test_a_subclass_does_not_inherit_a_reference_for_rules_that_it_may_have_changed():
    class Mine(type(arena.make("Nim"))):
        def position(self, env, player):
            return "Something else."

    row = arena.bench(Mine(), "random", boards=2, report=False, baselines=False).rows[0]
    assert (row.opponent, row.blunders) == ("random", None)


def test_a_decision_from_no_game_is_refused():
    with pytest.raises(arena.UsageError, match="plays only games"):
        REFERENCE.act([arena.Decision("", "Choose.", ("[a]", "[b]"), 0)])


def test_the_ladders_strength_is_the_boards_in_five_even_steps():
    """With one pile, taking all is the only move that wins, and random play makes it one time in 100."""
    game, rungs = arena.make("Nim:piles=[100]"), defaultdict(list)
    for board in range(150):
        seats = [
            GameEpisode(GameTask(game), Start("test", board, seat), {"player": ""}).now.decision for seat in (0, 1)
        ]
        assert seats[0].seat.seed == seats[1].seat.seed
        choices = LADDER.act([replace(seats[0], seed=100 * board + seed) for seed in range(40)])
        rungs[seats[0].seat.seed % 5] += [choice.action == "[0 100]" for choice in choices]
    assert [sum(rungs[rung]) / len(rungs[rung]) for rung in range(5)] == pytest.approx(
        [0, 0.25, 0.5, 0.75, 1], abs=0.05
    )
    assert min(map(len, rungs.values())) > 40 * 18


class Three(Dial):
    """The reference plays [1] and the careless player [2]. Random play picks either one time in 100."""

    def find_reference_actions(self, observation, actions, draws):
        return ["[1]"]

    def find_careless_actions(self, observation, actions):
        return ["[2]"]


def climb_ladder(game):
    """For each rung, the shares of the reference's move and of the careless player's."""
    actions = tuple(f"[{each}]" for each in range(100))
    for rung in range(5):
        choices = LADDER.act([arena.Decision("", "", actions, seed, seat=Seat(game, 0, rung)) for seed in range(1000)])
        yield from (sum(choice.action == action for choice in choices) / 1000 for action in ("[1]", "[2]"))


@pytest.mark.parametrize(
    ("strength", "shares"),
    [
        (0.25, [0, 0, 0, 1, 1 / 3, 2 / 3, 2 / 3, 1 / 3, 1, 0]),
        (0.75, [0, 0, 0, 1 / 3, 0, 2 / 3, 0, 1, 1, 0]),
    ],
)
def test_the_ladder_leads_from_random_play_through_the_careless_player_to_the_reference(strength, shares, monkeypatch):
    monkeypatch.setattr(Three, "careless_strength", strength)
    assert list(climb_ladder(Three())) == pytest.approx(shares, abs=0.05)


def test_a_subclass_does_not_inherit_a_careless_player():
    class Mine(Three):
        find_reference_actions = Three.find_reference_actions

    assert list(climb_ladder(Mine())) == pytest.approx([0, 0, 0.25, 0, 0.5, 0, 0.75, 0, 1, 0], abs=0.05)


@pytest.mark.parametrize("strength", [0, 1, 25])
def test_a_careless_player_beyond_the_ladders_ends_is_refused(strength, monkeypatch):
    monkeypatch.setattr(Three, "careless_strength", strength)
    with pytest.raises(arena.GameError, match="careless_strength"):
        LADDER.check_game(Three())


def test_blind_keeps_the_games_shortcut_against_a_policy_that_leads_by_luck():
    assert BLIND.find_policy(arena.make("Blackjack"), 0).name == "always stand"


def test_the_ladder_and_the_reference_are_opponents_in_gymnasium():
    env = gymnasium.make("npo_arena/Nim-v0", opponent="reference", seat=1)
    _, info = env.reset(seed=0)
    while info["legal_actions"]:
        _, reward, _, _, info = env.step(info["legal_actions"][0])
    assert reward == -1


def test_blind_finds_an_order_that_no_shortcut_gives_on_training_boards_and_never_reads_one():
    class Hidden(Dial):
        """Of nine numbers, the best is in the middle of the list."""

        def new(self, seed):
            dealt.append(seed)
            state = super().new(seed)
            state._moves = lambda: [f"[{each}]" for each in (0, 5, 10, 20, 90, 30, 40, 15, 25)]
            return state

    dealt, game = [], Hidden()
    assert Counter(play(game, board, BLIND, RANDOM).score for board in range(20))[0.9] >= 19
    assert set(dealt).isdisjoint(start.board for start in boards.starts(GameTask(game), "test", 0, range(2000)))
    nim = arena.make("Nim")
    asked = [ask(nim, state, 0) for state in positions(nim)]
    assert BLIND.act(asked) == BLIND.act([replace(each, observation="") for each in asked])
