"""One pass over the test episodes of an agent or method."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from npo_arena.agents.registry import MODEL_FREE_NAMES
from npo_arena.core.records import CHAT_MODES, ILLEGAL, OPPONENT_ILLEGAL, RATIOS
from npo_arena.core.text import drop_spelling
from npo_arena.store.events import FAILED_TEST, POINT, TRAINED_ON
from npo_arena.store.log import Log
from npo_arena.store.run_store import RunStore

_SURE = 0.999


class Tested:
    """The totals of one log's test."""

    def __init__(self, log: Log, size: int, even_score: float) -> None:
        self.scores: dict[int, float] = defaultdict(float)  # By board: the mean over its seats.
        self.plays: dict[int, int] = defaultdict(int)  # By board: equal only for exact repeats.
        self.outcomes: Counter[tuple[int, int]] = Counter()  # By seat and by 1, 0 or -1.
        self.totals: dict[str, float] = defaultdict(float)
        self.counts: Counter[str] = Counter()  # Of the episodes that have each metric.
        self.modes: set[str] = set()
        self.illegal_replies = 0
        self.reasoning_ends: Counter[str | None] = Counter()
        self.cut_answers = 0
        self.blunders: Counter[bool] = Counter()  # Of the moves with exact values, by whether they threw any away.
        self.is_graded = True  # An earlier release's episodes are not.
        self.observations: Counter[int] = Counter()  # The hashes of what the learner saw.
        self.questions: dict[int, int] = {}  # By row: equal for spellings of one question.
        self.failures, self.trained_on = (
            [event for number, event in log.numbered_events(kind).items() if number < size]
            for kind in (FAILED_TEST, TRAINED_ON)
        )
        left_out = {event["board"] for event in self.failures + self.trained_on}  # With its other seat.
        for board, seat, score, stored in log.transcripts(log.key.game, size, is_test=True):
            if board in left_out:
                continue
            if (turns := stored["turns"]) and "stage" in turns[0]:
                self.questions[board] = hash(drop_spelling(stored["opening"] + turns[0]["observation"]))
            self.scores[board] += score
            self.plays[board] += hash((seat, score, board if _was_drawn(turns) else _moves(stored)))
            self.outcomes[seat, (score > even_score) - (score < even_score)] += 1
            self.is_graded &= stored["regrets"] is not None
            self.blunders.update(regret > 0 for _, regret in stored["regrets"] or ())
            for metric, value in stored["metrics"].items():
                self.totals[metric] += value
                self.counts[metric] += 1
            for turn in turns:
                if turn["by_learner"]:
                    self.observations[hash(stored["opening"] + turn["observation"])] += 1
                    self.modes.add(turn.get("mode") or "")
                    self.illegal_replies += turn.get("illegal_replies", 0)
                    self.cut_answers += turn.get("is_cut", False)
                    self.reasoning_ends[turn.get("reasoning_end")] += 1
        self.episodes = self.outcomes.total()
        for board in self.scores:
            self.scores[board] /= self.episodes / len(self.scores)


def count_spent(log: Log) -> int:
    """The training and validation episodes behind a test."""
    return point["spent"] if (point := log.event(POINT)) else log.count(is_test=False)


def _was_drawn(turns: list[dict[str, Any]]) -> bool:
    """Such an episode is a fresh sample, even if it happens to equal another. So is one kept without its moves."""
    return not turns or any(
        "is_drawn" in turn or (turn["probability"] is not None and turn["probability"] < _SURE) for turn in turns
    )


def _moves(stored: dict[str, Any]) -> tuple[str, ...]:
    return stored["opening"], *(
        turn[part] for turn in stored["turns"] for part in ("observation", "reasoning", "action")
    )


@dataclass(frozen=True, eq=False)
class Entry:
    """An agent or method at one game, with a log for each of its trainings."""

    store: RunStore
    label: str
    name: str
    logs: list[Log]
    point: int | None = None  # On its learning curve.

    @property
    def game(self) -> str:
        return self.logs[0].key.game

    @property
    def score_range(self) -> tuple[float, float]:
        worst, best = self.store.manifest.games[self.game]["score_range"]
        return worst, best

    @property
    def is_method(self) -> bool:
        return self.name in self.store.manifest.methods and not self.is_baseline

    @property
    def is_baseline(self) -> bool:
        return self.logs[0].key.is_baseline

    @property
    def trainings(self) -> list[Log]:
        """For each log, the one that holds its training."""
        return list(map(self.store.training_of, self.logs))

    @property
    def shows_training(self) -> bool:
        """A joint training is shown once, with its first game."""
        return self.is_method and self.store.manifest.joint[:1] in ([], [self.game])

    def label_of(self, log: Log) -> str:
        """One training's, such as npo#2."""
        return self.label + log.key.label.removeprefix(self.name)

    @cached_property
    def tests(self) -> list[Tested]:
        return [Tested(log, self.store.test_size(self.game), sum(self.score_range) / 2) for log in self.logs]

    @cached_property
    def boards(self) -> list[int]:
        """Those that none of its tests leaves out."""
        return [board for board in self.tests[0].scores if all(board in test.scores for test in self.tests)]

    @property
    def chat_mode(self) -> str:
        """Empty for an agent that is not behind a chat API."""
        return " and ".join(mode for mode in CHAT_MODES if any(mode in test.modes for test in self.tests))

    @property
    def share_at_limit(self) -> float | None:
        """Of the test's replies with reasoning, those that reached its limit. None where no reply tells."""
        at_limit, ended = (sum(test.reasoning_ends[end] for test in self.tests) for end in ("limit", "own"))
        return at_limit / (at_limit + ended) if at_limit + ended else None

    @property
    def share_of_blunders(self) -> float | None:
        moves = sum((test.blunders for test in self.tests), Counter[bool]())
        return moves[True] / moves.total() if moves and all(test.is_graded for test in self.tests) else None

    @property
    def share_met_in_training(self) -> float | None:
        """Of its decisions in the test, those whose observation it had, word for word, in training or validation."""
        if not self.is_method or self.tests[0].questions:
            return None
        met = 0
        for log, test in zip(self.trainings, self.tests, strict=True):
            training = self.store.log(*log.key._replace(point=0))
            episodes = training.transcripts(self.game, count_spent(log), is_test=False)
            seen = {
                hash(stored["opening"] + turn["observation"])
                for *_, stored in episodes
                for turn in stored["turns"]
                if turn["by_learner"]
            }
            met += sum(test.observations[each] for each in seen)
        return met / max(sum(test.observations.total() for test in self.tests), 1)

    @property
    def opponent(self) -> str:
        """Its name. Empty in a game for one."""
        number, start = next(iter(self.logs[0].starts(is_test=True).items()))
        return self.logs[0].agents(number, is_test=True)[1 - start.seat] if self.seats > 1 else ""

    @property
    def metrics(self) -> dict[str, float]:
        names = sorted({name for test in self.tests for name in test.counts} - {ILLEGAL, OPPONENT_ILLEGAL})
        means = {
            name: sum(test.totals[name] for test in self.tests) / sum(test.counts[name] for test in self.tests)
            for name in names
        }
        ratios = ((name, means.get(part), means.get(whole)) for name, (part, whole) in RATIOS.items())
        return means | {name: part / whole for name, part, whole in ratios if part is not None and whole}

    @property
    def seats(self) -> int:
        return self.tests[0].episodes // len(self.tests[0].scores)

    @property
    def terms(self) -> dict[str, Any]:
        """What must agree between two runs for their scores to be paired."""
        manifest = self.store.manifest
        terms = {"game": manifest.games[self.game], "seed": manifest.seed, "boards": manifest.count_boards(self.game)}
        terms["split"] = manifest.split
        if opponent := manifest.find_opponent(self.game):
            terms["opponent"] = {key: value for key, value in opponent.items() if key != "url"}
            is_model_free = opponent.get("agent") in MODEL_FREE_NAMES
            terms["opponent_prompt"] = None if is_model_free else manifest.opponent_prompt
        return terms

    @property
    def decoding(self) -> dict[str, Any]:
        if self.is_baseline:
            return {}
        identity = self.store.manifest.student or self.store.manifest.agents[self.name]
        return {key: identity[key] for key in ("think", "mode", "temperature") if key in identity}
