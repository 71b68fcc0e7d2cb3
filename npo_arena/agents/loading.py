"""Agents and teachers from their short names. Model libraries are imported only when one is needed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from npo_arena.agents import policy
from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.policy import SavedPolicy
from npo_arena.agents.search import SearchAgent
from npo_arena.agents.text import TextAgent, human
from npo_arena.agents.uniform import RandomAgent
from npo_arena.core.errors import UsageError, suggestion
from npo_arena.core.protocols import Agent, Teacher
from npo_arena.decoding.reply import Decoding
from npo_arena.models.teacher import TeacherLimits

type Name = str | PathLike[str]
type Player = Name | Agent | Callable[[str], str]

MODEL_FREE_NAMES = ("random", "mcts", "human")


def load_agent(name: Name, **decoding: Any) -> ModelAgent | RandomAgent | SearchAgent | TextAgent:
    """An agent by its name or its trained folder. The keywords are `think`, `mode` and `temperature`."""
    name = fspath(name)
    settings = common_decoding([name], decoding)
    kind, colon, model = name.partition(":")
    if name.lower() == "random":
        return RandomAgent()
    if name.lower() == "human":
        return human()
    if kind.lower() == "mcts":
        return SearchAgent.parse({"simulations": model} if colon else {}, "mcts")
    if kind.lower() == "hf" and colon:
        return _model_agent(f"hf:{model}", model, settings)
    if not (folder := _trained_folder(name)):
        raise _unknown(
            "agent", name, (*MODEL_FREE_NAMES, "hf:"), "random, mcts, human, hf:NAME or a trained method's folder"
        )
    saved = SavedPolicy.read(folder)
    if saved.model is None or len(saved.prompts) != 1:
        raise UsageError(f"{folder} cannot play by itself: it does not name one model and one prompt.")
    student = _model_agent(name, saved.model, settings)
    return replace(student, adapter=saved.policy(folder, student).adapter, prompt=next(iter(saved.prompts.values())))


def as_agent(player: Player) -> Agent:
    if isinstance(player, str | PathLike):
        return load_agent(player)
    if isinstance(player, Agent):
        return player
    if not callable(player) or isinstance(player, type):
        raise UsageError(f"{player!r} is not a name, a function of text, nor an object with name, identity and act.")
    return TextAgent(player)


def common_decoding(names: Iterable[Name], given: Mapping[str, Any]) -> Decoding:
    """One decoding for all: what is given, else what the trained agents among them were trained with."""
    folders = filter(None, (_trained_folder(fspath(name)) for name in names))
    trained = [decoding for folder in folders if (decoding := SavedPolicy.read(folder).decoding)]
    values = dict(given)
    for option in Decoding.model_fields.keys() - given.keys():
        found = {getattr(decoding, option) for decoding in trained}
        if len(found) > 1:
            raise UsageError(f"These agents were trained with different {option} settings. Set {option} for all.")
        if found:
            values[option] = found.pop()
    return Decoding.parse(values, "agent")


def load_teacher(name: str, limits: TeacherLimits) -> Teacher:
    kind, colon, address = name.partition(":")
    if kind.lower() == "openai" and colon:
        from npo_arena.models.endpoint_teacher import EndpointTeacher

        return EndpointTeacher(address, limits)
    if kind.lower() == "hf" and colon:
        from npo_arena.models.loading import load_model
        from npo_arena.models.local_teacher import LocalTeacher

        return LocalTeacher(load_model(address), limits)
    raise _unknown("teacher", name, ("hf:", "openai:"), "hf:NAME or openai:NAME[@URL]")


def _model_agent(name: str, model: str, decoding: Decoding) -> ModelAgent:
    from npo_arena.models.loading import load_model

    return ModelAgent(name, load_model(model), decoding)


def _trained_folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if name.lower() not in MODEL_FREE_NAMES and (folder / policy.FILE).is_file() else None


def _unknown(role: str, name: str, starts: tuple[str, ...], forms: str) -> UsageError:
    name = name.partition("@")[0]  # A URL may hold a key.
    kind, colon, _ = name.partition(":")
    folder = Path(name).expanduser()
    if folder.is_dir() and (inside := sorted([*folder.glob(f"*/{policy.FILE}"), *folder.glob(f"*/*/{policy.FILE}")])):
        hint = f"Did you mean {str(inside[0].parent)!r}?"
    elif colon:
        hint = suggestion(kind + colon, starts)
    else:
        hint = f"Did you mean 'hf:{name}'?" if name.count("/") == 1 else suggestion(name, starts)
    return UsageError(" ".join(filter(None, [f"Unknown {role} {name!r}.", hint, f"Use {forms}."])))
