"""The facts about a training that every method gives its teacher, in the same words."""

from collections.abc import Sequence
from pathlib import PurePath

from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.spec import ModelBacked
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Episode
from npo_arena.tasks.curriculum import Curriculum

_SCRIPTED = {
    "random": "a program that picks its moves uniformly at random",
    "mcts": "a program that searches the game tree by Monte Carlo playouts",
}


def write_briefing(curriculum: Curriculum, student: Agent, opponent: Agent | None, episodes: Sequence[Episode]) -> str:
    """The episodes show how the student's answers are drawn at this task. There is no opponent in self-play."""
    is_game = not curriculum.has_questions
    games = [game for game in curriculum.tasks if game]
    facts = [
        f"The instruction is the system message of the {'player' if is_game else 'student'}, {_describe(student)}.",
        f"The one instruction must serve for all of these games: {', '.join(games)}." if games[1:] else "",
        _describe_reasoning(student),
        _describe_moves(student, episodes) if is_game else "",
        _describe_opponent(curriculum.seats, student, opponent) if is_game else "",
        "Scores range from {:g} to {:g}, and higher is better.".format(*curriculum.score_range),
    ]
    return "\n".join(f"- {fact}" for fact in facts if fact)


def _describe(agent: Agent) -> str:
    """With no address or path, as the teacher may be another company's service."""
    if isinstance(agent, ModelBacked):
        return f"the language model {PurePath(agent.spec.parts[1]).name}"
    return _SCRIPTED.get(str(agent.identity.get("agent")), f"an agent named {agent.name}")


def _describe_reasoning(student: Agent) -> str:
    if not isinstance(student, ModelBacked):
        return ""
    if not student.decoding.think:
        return "It answers at once, with no reasoning."
    if isinstance(student, ModelAgent):
        return f"Before each answer it may reason for at most {student.decoding.think} tokens, and is cut off there."
    return "Before each answer it is asked to reason briefly."


def _describe_moves(student: Agent, episodes: Sequence[Episode]) -> str:
    turns = (turn for episode in episodes for turn in episode.turns if turn.by_learner)
    if not all(turn.choice.constrained for turn in turns):
        return "It writes its own move, and an illegal move forfeits the game."
    drawn = (
        f"sampled, at temperature {student.decoding.temperature:g}," if isinstance(student, ModelAgent) else "chosen"
    )
    return f"Its move is {drawn} among the legal ones, so it is always legal and needs no advice on format."


def _describe_opponent(seats: int, student: Agent, opponent: Agent | None) -> str:
    if seats == 1:
        return "The game has no opponent."
    if opponent is None:
        return (
            "The opponent is the player itself, under its best instruction so far. The player takes each seat in turn."
        )
    who = "a frozen copy of the player" if opponent is student else _describe(opponent)
    return f"The opponent is {who}, and does not see changes to the instruction. The player takes each seat in turn."
