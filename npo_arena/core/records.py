"""The small vocabulary that all parts share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from npo_arena.core.errors import UsageError

type Split = Literal["train", "validation", "test"]
type Mode = Literal["local", "global"]
type Prompts = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Decision:
    """One question to an agent. The prompt is the system message, the observation the user's."""

    prompt: str
    observation: str
    legal_actions: tuple[str, ...]
    seed: int

    def __post_init__(self) -> None:
        actions = self.legal_actions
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


@dataclass(frozen=True, slots=True)
class Choice:
    """An agent's answer to a decision."""

    action: str
    reasoning: str = ""
    probability: float | None = None  # Of the action, given the reasoning.
    prompt_tokens: int = 0
    reply_tokens: int = 0
    sampled: Sampled | None = None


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
