"""The small vocabulary that all parts share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, Self

from npo_arena.core.errors import UsageError

type Split = Literal["train", "validation", "test"]
type Pairing = Literal["board", "rollout"]
type Mode = Literal["local", "global"]
type Prompts = Mapping[str, str]

ILLEGAL, OPPONENT_ILLEGAL = "illegal", "opponent_illegal"  # Metrics of an episode that an illegal move ended.


class Position(Protocol):
    """What a search needs of a game's state."""

    @property
    def player(self) -> int | None: ...

    def known_actions(self) -> tuple[str, ...]: ...

    def apply(self, action: str) -> None: ...

    def scores(self) -> tuple[float, ...]: ...

    def clone(self) -> Self: ...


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

    def __post_init__(self) -> None:
        if (actions := self.legal_actions) is None:
            return
        if not actions or isinstance(actions, str) or not all(actions):
            raise UsageError("A decision needs a tuple of one or more non-empty legal actions.")
        if len(set(actions)) < len(actions):
            repeated = next(action for action in actions if actions.count(action) > 1)
            raise UsageError(f"The legal action {repeated!r} is listed twice.")
        object.__setattr__(self, "legal_actions", tuple(actions))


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


@dataclass(frozen=True, slots=True)
class Start:
    """Everything that fixes an episode, apart from the players."""

    split: Split
    board: int  # The seed of the start, the chance stream and the opponent's stream.
    seat: int = 0
    sample: int = 0  # Tells apart the learner's sampling streams on one board and seat.


@dataclass(frozen=True, slots=True)
class Turn:
    by_learner: bool
    observation: str
    choice: Choice


@dataclass(frozen=True, slots=True)
class Outcome:
    score: float
    metrics: Mapping[str, float]
    ending: str  # The learner's last observation.


@dataclass(frozen=True, slots=True)
class Episode:
    start: Start
    prompts: Prompts
    turns: tuple[Turn, ...]
    outcome: Outcome

    @property
    def score(self) -> float:
        return self.outcome.score


@dataclass(frozen=True, slots=True)
class TeacherReply:
    text: str  # Without any reasoning.
    finish: Literal["complete", "cut off", "refused"]
    prompt_tokens: int = 0
    reply_tokens: int = 0
