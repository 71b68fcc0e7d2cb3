"""The contract of a game, tried on seeded random play."""

import io
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from npo_arena.core.errors import GameError, IllegalAction, MissingData, first_line
from npo_arena.core.records import MOST_ACTIONS
from npo_arena.core.values import to_plain
from npo_arena.envs import registry
from npo_arena.envs.game import Game, State
from npo_arena.envs.other_processes import ask_reference, check_in_other_processes, pick_compared_turn
from npo_arena.envs.playout import random_play, view

_PROBED_TURNS = 12  # In an episode, on average: where clones try other moves and other secrets.
_PROBED_ACTIONS = 24
_BOARDS_FOR_A_REDRAW = 20
_ROUNDING = 1e-9


def check(game: str | Path | Game, episodes: int = 20, seed: int = 0) -> None:
    """Raise `GameError` for the first fault of a game or a suite, with the seed and moves that show it."""
    boards = range(seed, seed + episodes)
    for each in [game] if isinstance(game, Game) else registry.expand(game):
        for board in boards:
            with _report_faults(each, board) as episode:
                episode.run()
        if each.information == "hidden":
            _check_redraws(each, int(seed))
        if not each.is_built_in:  # It takes seconds, and the tests do it for all of those at once.
            check_in_other_processes(each, boards)


def _check_redraws(game: Game, seed: int) -> None:
    for board in range(seed, seed + _BOARDS_FOR_A_REDRAW):
        with _report_faults(game, board) as episode:
            if episode.a_redraw_changes_play():
                return
    raise GameError(f"{game.name}: redraw_secrets never changed what followed, so no leak could be found.")


@contextmanager
def _report_faults(game: Game, board: int) -> Iterator["_Episode"]:
    episode = _Episode(game, board)
    try:
        yield episode
    except MissingData:
        raise
    except Exception as error:
        fault = str(error) if isinstance(error, GameError) else f"{type(error).__name__}: {first_line(error)}"
        raise GameError(f"{game.name}, seed {board}, after the moves {episode.moves}: {fault}") from error


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise GameError(fault)


@dataclass
class _Episode:
    """One episode under test, which keeps its moves so that a fault can be reported with them."""

    game: Game
    seed: int
    moves: list[str] = field(default_factory=list)
    choice_turns: list[int] = field(default_factory=list)  # The turns with more than one action.

    def run(self) -> None:
        before = _read_global_random()
        with redirect_stdout(io.StringIO()) as printed:
            views, scores = self._play()
            self._replay(views, scores)
            if self.game.information == "perfect":
                self._try_another_seed(views)
            if self.game.has_reference:
                self._try_reference()
        _require(_read_global_random() == before, "It uses the global random stream. Use random.Random(seed).")
        _require(not printed.getvalue(), "It prints, which would spoil JSON output.")

    def a_redraw_changes_play(self) -> bool:
        state, draws = self.game.new(self.seed), random.Random(self.seed)
        for action in islice(random_play(state, self.seed), _PROBED_TURNS):
            other = state.redrawn(state.player or 0, draws)
            if self._play_to_end(state.clone()) != self._play_to_end(other, "(secrets redrawn)"):
                return True
            self.moves.append(action)
        return False

    def _play(self) -> tuple[list[object], tuple[float, ...]]:
        game, views = self.game, list[object]()
        state = game.new(self.seed)
        _require(state.player is not None, "It is over before the first move.")
        for action in random_play(state, self.seed):
            _require(len(self.moves) < game.most_moves, f"It has not ended within its most_moves of {game.most_moves}.")
            self._check_turn(state)
            if len(state.known_actions()) > 1:
                self.choice_turns.append(len(self.moves))
            views.append(view(game, state))
            self.moves.append(action)
        self._check_end(state)
        return [*views, view(game, state)], tuple(state.scores())

    def _replay(self, views: list[object], scores: tuple[float, ...]) -> None:
        """Replay the episode while clones and a second game are played beside it, and require the same result."""
        moves, self.moves = self.moves, []
        state, draws = self.game.new(self.seed), random.Random(self.seed)
        other = random_play(self.game.new(self.seed), self.seed)
        for action, expected in zip([*moves, None], views, strict=True):
            same = view(self.game, state) == expected
            _require(same, "The same seed and moves gave another game: chance is unseeded, or states share data.")
            if action is None:
                break
            if not self.moves or draws.random() * len(moves) < _PROBED_TURNS:
                self._try_other_moves(state, draws)
                if self.game.information == "hidden":
                    self._try_other_secrets(state, draws)
            next(other, None)
            self.moves.append(action)
            state = state.clone() if len(self.moves) == len(moves) // 2 else state
            state.apply(action)
        _require(tuple(state.scores()) == scores, "The same seed and moves gave other scores: chance is unseeded.")

    def _try_another_seed(self, views: list[object]) -> None:
        state = self.game.new(self.seed + 1)
        if view(self.game, state) == views[0]:
            for action, expected in zip(self.moves, views[1:], strict=True):
                state.apply(action)
                fault = f'Seed {self.seed + 1} looks the same but plays otherwise, so information is not "perfect".'
                _require(view(self.game, state) == expected, fault)

    def _try_reference(self) -> None:
        """At two turns only, since it may search at each: an early one, and any other that has a choice."""
        moves, self.moves = self.moves, []
        state = self.game.new(self.seed)
        turns = {pick_compared_turn(self.seed), random.Random(self.seed).choice(self.choice_turns or [0])}
        for turn in sorted(turns.intersection(self.choice_turns)):
            for action in moves[len(self.moves) : turn]:
                state.apply(action)
                self.moves.append(action)
            self._check_exact_values(state)
            self._check_reference_actions(state)
            if self.game.has_careless_player:
                careless = self.game.find_careless_actions(state.observe(state.player or 0), state.known_actions())
                self._check_actions(state, careless, f"find_careless_actions gave {careless!r:.200}")

    def _check_exact_values(self, state: State) -> None:
        actions, (worst, best) = state.known_actions(), self.game.score_range
        values = self.game.compute_exact_values(state.observe(state.player or 0), actions)
        if values is None:
            return
        gave = f"compute_exact_values gave {values!r:.200}"
        is_complete = _is_list(values) and len(values) == len(actions)
        _require(is_complete, f"{gave}, not a list with one value for each of the {len(actions)} actions.")
        _require(all(map(_is_finite, values)), f"{gave}, which are not all finite numbers.")
        are_scores = worst - _ROUNDING <= min(values) and max(values) <= best + _ROUNDING
        _require(are_scores, f"{gave}, which are not all scores within {worst, best}.")

    def _check_reference_actions(self, state: State) -> None:
        found, again = (ask_reference(self.game, state, self.seed) for _ in range(2))
        gave = f"find_reference_actions gave {found!r:.200}"
        self._check_actions(state, found, gave)
        is_repeated = list(found) == list(again)
        _require(is_repeated, f"{gave}, then {again!r:.200} for the same draws. Take all chance from `draws`.")

    def _check_actions(self, state: State, found: Sequence[str], gave: str) -> None:
        _require(_is_list(found) and len(found), f"{gave}, not a list of one or more actions.")
        for action in found:
            if action not in state.known_actions():
                try:
                    state.clone().apply(action)  # Free text allows more than the known actions.
                except IllegalAction as error:
                    raise GameError(f"{gave}, but {error}") from None

    def _check_turn(self, state: State) -> None:
        actions = state.known_actions()
        _require(state.player in range(self.game.players), f"There is no player {state.player!r}.")
        _require(all(isinstance(action, str) and action for action in actions), "An action is empty or not text.")
        _require(len(set(actions)) == len(actions), "An action is listed twice.")
        _require(state.free_text or len(actions) <= MOST_ACTIONS, f"It lists more than {MOST_ACTIONS} actions.")
        for player in range(self.game.players):
            _require(isinstance(text := state.observe(player), str) and text, "An observation is empty or not text.")

    def _check_end(self, state: State) -> None:
        (worst, best), scores = self.game.score_range, state.scores()
        _require(len(scores) == self.game.players, f"It gives {len(scores)} scores for {self.game.players} players.")
        _require(all(worst <= score <= best for score in scores), f"The scores {scores} are not within {worst, best}.")
        finite = all(map(_is_finite, state.metrics().values()))
        _require(finite, f"The metrics {state.metrics()} are not all finite numbers.")

    def _try_other_moves(self, state: State, draws: random.Random) -> None:
        actions = state.known_actions()
        for action in draws.sample(actions, min(len(actions), _PROBED_ACTIONS)):
            self.moves.append(action)
            (after := state.clone()).apply(action)
            (self._check_end if after.player is None else self._check_turn)(after)
            self.moves.pop()

    def _try_other_secrets(self, state: State, draws: random.Random) -> None:
        for player in range(self.game.players):
            other = state.redrawn(player, draws)
            _require(other.observe(player) == state.observe(player), f"Player {player}'s observation leaks a secret.")
            if player == state.player:
                same = (other.player, other.known_actions()) == (player, state.known_actions())
                _require(same, "The legal actions leak a secret.")

    def _play_to_end(self, state: State, *remark: str) -> list[object]:
        past, views = self.moves, list[object]()
        self.moves = [*past, *remark]
        for action in islice(random_play(state, len(past)), self.game.most_moves + 1):
            views.append(view(self.game, state))
            self.moves.append(action)
        self.moves = past
        return [*views, view(self.game, state), tuple(state.scores())]


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)


def _is_finite(value: object) -> bool:
    return isinstance(plain := to_plain(value), int | float) and math.isfinite(plain)


def _read_global_random() -> object:
    legacy = np.random.get_state(legacy=False)["state"]
    return random.getstate(), legacy["key"].tobytes(), legacy["pos"]
