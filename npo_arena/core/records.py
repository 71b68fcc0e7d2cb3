"""The small vocabulary that all parts share."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, Self, TypedDict

from npo_arena.core.errors import UsageError
from npo_arena.core.text import find_shared_opening
from npo_arena.core.values import to_plain

type Split = Literal["train", "validation", "test"]
type Pairing = Literal["board", "rollout"]
type Starts = Literal["standard", "varied"]
type Mode = Literal["local", "global"]
type Precision = Literal["float32", "bfloat16", "int8"]
type AskedPrecision = Literal["auto", "float32", "bfloat16", "int8"]
type ReasoningEnd = Literal["own", "limit"]
type Prompts = Mapping[str, str]

ILLEGAL, OPPONENT_ILLEGAL = "illegal", "opponent_illegal"  # Metrics of an episode that an illegal move ended.
RATIOS = {  # Metrics that are the ratio of two others' sums, and so have no value for one episode.
    "instruction_level_strict": ("instructions_met_strict", "instructions"),
    "instruction_level_loose": ("instructions_met_loose", "instructions"),
}
MOST_ACTIONS = 10_000  # In one legal set. Options that could pass it are refused.
CHAT_MODES = ("structured", "parsed")  # An API's own schema, or plain replies that are read and asked again.
_PLAIN = {str, int, float, bool, tuple, type(None)}


def _make_plain(record: Any, *names: str) -> None:
    """Give a record that a user may have made Python's own numbers, and tuples for its collections.

    Naming the fields that can hold any saves time on records that are made for every move.
    """
    for name in names or record.__slots__:
        if type(value := getattr(record, name)) not in _PLAIN:
            value = to_plain(value)
            object.__setattr__(record, name, tuple(value) if type(value) is list else value)


class Position(Protocol):
    """What a search needs of a game's state."""

    @property
    def player(self) -> int | None: ...

    def known_actions(self) -> tuple[str, ...]: ...

    def apply(self, action: str) -> None: ...

    def scores(self) -> tuple[float, ...]: ...

    def clone(self) -> Self: ...


class Seat(NamedTuple):
    """Where a game's decision is made. It holds none of the board's secrets."""

    game: Any  # The `Game`, which is only rules.
    number: int
    seed: int  # The same for all decisions on a board.


@dataclass(frozen=True, slots=True)
class Decision:
    """One question to an agent. The prompt is the system message, the observation the user's."""

    prompt: str
    observation: str
    legal_actions: tuple[str, ...] | None  # None in a free-text game.
    seed: int
    examples: tuple[str, ...] = field(default=(), repr=False)  # In a free-text game: moves for random play.
    # Only where the observation decides all that can follow. Clone it before any move.
    position: Position | None = field(default=None, repr=False, compare=False)
    score_range: tuple[float, float] = field(default=(-1.0, 1.0), repr=False)
    stage: str = field(default="", repr=False)  # In a question's pipeline: the name of this step and of its prompt.
    answer_tokens: int = field(default=0, repr=False)  # If not 0, the answer is plain text of at most this length.
    seat: Seat | None = field(default=None, repr=False, compare=False)  # None in a question's pipeline.

    def __post_init__(self) -> None:
        _make_plain(self, "legal_actions", "seed", "examples", "score_range", "answer_tokens")
        if (actions := self.legal_actions) is None:
            return
        if not actions or isinstance(actions, str) or not all(actions):
            raise UsageError("A decision needs a tuple of one or more non-empty legal actions.")
        if len(actions) > MOST_ACTIONS:
            raise UsageError(f"A decision has {len(actions):,} legal actions; the limit is {MOST_ACTIONS:,}.")
        if len(set(actions)) < len(actions):
            ((repeated, _),) = Counter(actions).most_common(1)
            raise UsageError(f"The legal action {repeated!r} is listed twice.")
        object.__setattr__(self, "legal_actions", tuple(actions))

    @property
    def known_actions(self) -> tuple[str, ...]:
        """The legal actions; in a free-text game, the examples."""
        return self.legal_actions or self.examples

    def with_prompt(self, prompt: str | None) -> Self:
        """The decision under an agent's own prompt, if it has one. A pipeline's stage has its part of it already."""
        return self if prompt is None or self.stage else replace(self, prompt=prompt)


@dataclass(frozen=True, slots=True)
class Sampled:
    """What a policy gradient needs of a reply."""

    reasoning_ids: tuple[int, ...]
    log_probs: tuple[float, ...]  # One for each reasoning token, then one for each draw under the trie.
    answer_ids: tuple[int, ...] = ()  # In a free-text game these take the place of the draws.


@dataclass(frozen=True, slots=True)
class Choice:
    """An agent's answer to a decision."""

    action: str
    reasoning: str = ""
    probability: float | None = None  # Of the action, given the reasoning.
    prompt_tokens: int = 0
    reply_tokens: int = 0
    sampled: Sampled | None = None
    constrained: bool = True  # If not, an illegal action is the player's fault and forfeits; else it is an error.
    mode: str | None = None  # How a model's answer was drawn: a `Mode`, one of `CHAT_MODES`, or "free".
    illegal_replies: int = 0  # Those that a chat model gave before this one, and this one if it is illegal.
    odds: tuple[tuple[str, float], ...] = ()  # The likeliest actions, or beginnings of actions, with their chances.
    reasoning_end: ReasoningEnd | None = None  # Whether the model ended its reasoning, or reached the limit.
    is_cut: bool = False  # Whether an answer in free text ran into its limit of tokens.
    is_drawn: bool = False  # Whether chance had a say in it, where no probability tells.

    def __post_init__(self) -> None:
        _make_plain(self)


@dataclass(frozen=True, slots=True)
class Start:
    """Everything that fixes an episode, apart from the players."""

    split: Split
    board: int  # The seed of the start, the chance stream and the opponent's stream.
    seat: int = 0
    sample: int = 0  # Tells apart the learner's sampling streams on one board and seat.
    game: str = ""  # Only in a joint training, whose starts are of several games.

    def __post_init__(self) -> None:
        _make_plain(self)


@dataclass(frozen=True, slots=True)
class Turn:
    """One decision of an episode, as it was answered."""

    by_learner: bool
    observation: str
    choice: Choice
    stage: str = ""

    @property
    def caption(self) -> str:
        """The turn's heading in a replay."""
        return self.stage or ("Its move" if self.by_learner else "The opponent's move")


@dataclass(frozen=True, slots=True)
class Outcome:
    """How an episode ended for the learner."""

    score: float
    metrics: Mapping[str, float]
    ending: str  # The learner's last observation.
    scores: tuple[float | None, ...] = ()  # By seat, in a game. None where an older format did not store it.


@dataclass(frozen=True, slots=True)
class Episode:
    """One finished play of a board."""

    start: Start
    prompts: Prompts
    turns: tuple[Turn, ...]
    outcome: Outcome
    # By turn, the expected score that the learner's move threw away: in a test, where it had a choice whose values
    # the game knows exactly. A move with any regret is a blunder.
    regrets: Mapping[int, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return self.outcome.score

    @property
    def rules(self) -> str:
        """The paragraphs that open every observation."""
        return find_shared_opening([*(turn.observation for turn in self.turns), self.outcome.ending])

    def swap_seats(self) -> Self:
        """An episode between two, with the opponent as the learner. Its ending is still the first learner's view."""
        seat = 1 - self.start.seat
        score = self.outcome.scores[seat]
        assert score is not None
        turns = tuple(replace(turn, by_learner=not turn.by_learner) for turn in self.turns)
        return replace(
            self, start=replace(self.start, seat=seat), turns=turns, outcome=replace(self.outcome, score=score)
        )


class PolicySummary(TypedDict):
    """What tells one policy from another: its prompts, and a hash of its adapter."""

    prompts: dict[str, str]
    adapter: str | None


@dataclass(frozen=True, slots=True)
class TeacherReply:
    """A teacher's answer to one request."""

    text: str  # Without any reasoning.
    finish: Literal["complete", "cut off", "refused"]
    prompt_tokens: int = 0
    reply_tokens: int = 0
    reasoning: str = ""

    def __post_init__(self) -> None:
        _make_plain(self)
