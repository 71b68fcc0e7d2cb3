"""Agents and teachers from their short names. Model libraries are imported only when one is needed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from npo_arena.agents import policy
from npo_arena.agents.blind import BlindAgent
from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.mcts import SearchAgent
from npo_arena.agents.policy import SavedPolicy
from npo_arena.agents.python_file import FileAgent
from npo_arena.agents.random import RandomAgent
from npo_arena.agents.reference import LadderAgent, ReferenceAgent
from npo_arena.agents.scripted import ScriptedAgent
from npo_arena.agents.spec import AGENT_FORMS, FORMS, KINDS, LoadingRule, ModelBacked, ModelSpec
from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.agents.text import TextAgent, human
from npo_arena.agents.text_teacher import TextTeacher
from npo_arena.core.errors import UsageError, suggest_name, unknown
from npo_arena.core.protocols import Agent, Teacher
from npo_arena.core.records import AskedPrecision, Decision
from npo_arena.decoding.decoder import Decoding

if TYPE_CHECKING:
    from npo_arena.engine.load import LocalModel
    from npo_arena.servers.served import ServedModel

type Name = str | PathLike[str]
type Player = Name | ModelSpec | Agent | Callable[[str], str]

_SIMPLE: dict[str, Callable[[], Agent]] = {
    "random": RandomAgent,
    "blind": BlindAgent,
    "ladder": LadderAgent,
    "reference": ReferenceAgent,
}
MODEL_FREE_NAMES = (*_SIMPLE, "mcts", "human")
_NO_RULE = LoadingRule()
_PROBE = Decision("Be brief.", "Choose.", ("[kq 71]", "[zx 38]", "[zx 95]"), 0)


def load_agent(name: Name, *, precision: AskedPrecision | None = None, **decoding: Any) -> Any:
    """An agent by its name, its file or its trained folder. Other keywords are `think`, `mode` and `temperature`."""
    (agent,) = load_agents([name], decoding, LoadingRule(precision))
    return agent


def load_agents(players: Iterable[Player], given: Mapping[str, Any], rule: LoadingRule = _NO_RULE) -> list[Agent]:
    """Named agents share one decoding and precision, apart from what an agent file sets and the caller does not."""
    if rule.given not in (None, *(known := get_args(AskedPrecision.__value__))):
        raise unknown("precision", str(rule.given), known)
    players = [fspath(each) if isinstance(each, PathLike) else each for each in players]
    names = list(dict.fromkeys(each for each in players if isinstance(each, str | ModelSpec)))
    texts = [name for name in names if isinstance(name, str)]
    common, trained_in = resolve_decoding(texts, given), {saved.precision for saved in _saved_policies(texts)} - {None}
    if len(trained_in) == 1 and not (rule.given or rule.auto):
        rule = rule._replace(auto=trained_in.pop())
    loaded = {name: _named(name, common, given, rule) for name in names}
    return [loaded[each] if isinstance(each, str | ModelSpec) else as_agent(each) for each in players]


def as_agent(player: Any) -> Agent:
    if isinstance(player, str | PathLike):
        return load_agents([player], {})[0]
    if isinstance(player, Agent):
        return player
    if not callable(player) or isinstance(player, type):
        raise UsageError(f"{player!r} is not a name, a function of text, nor an object with name, identity and act.")
    return TextAgent(player)


def find_scripted(player: Player) -> Agent | None:
    """The built-in agent that this is or names, if its moves need neither a model nor a person."""
    if not isinstance(player, str):
        return player if isinstance(player, RandomAgent | ScriptedAgent | SearchAgent) else None
    kind, colon, simulations = player.lower().partition(":")
    if kind == "mcts":
        return SearchAgent.parse({"simulations": simulations} if colon else {}, "mcts")
    return _SIMPLE[kind]() if kind in _SIMPLE and not colon else None


def resolve_decoding(names: Iterable[Name], given: Mapping[str, Any]) -> Decoding:
    """One decoding for all: what is given, else what the trained agents among them were trained with."""
    trained = [saved.decoding for saved in _saved_policies(names) if saved.decoding]
    values = dict(given)
    for option in Decoding.model_fields.keys() - given.keys():
        found = {getattr(decoding, option) for decoding in trained}
        if len(found) > 1:
            raise UsageError(f"These agents were trained with different {option} settings. Set {option} for all.")
        if found:
            values[option] = found.pop()
    return Decoding.parse(values, "agent")


def override_decoding(common: Decoding, spec: ModelSpec, given: Mapping[str, Any]) -> Decoding:
    """What the caller gives goes before an agent file, and that before the common decoding."""
    return Decoding.parse(common.model_dump() | spec.decoding | dict(given), "agent")


def _saved_policies(names: Iterable[Name]) -> list[SavedPolicy]:
    return [SavedPolicy.read(folder) for name in names if (folder := find_trained_folder(fspath(name)))]


def load_teacher(name: Any, given: TeacherLimits, rule: LoadingRule = _NO_RULE) -> Teacher:
    """From a name, a function of text or a teacher. What is given overrides the limits in an agent file."""
    if isinstance(name, Teacher):
        return name
    if callable(name) and not isinstance(name, type):
        return TextTeacher(name, given)
    spec = name.spec if isinstance(name, ModelBacked) else name
    spec = ModelSpec.find(fspath(name)) if isinstance(name, str | PathLike) else spec
    if not isinstance(spec, ModelSpec):
        raise _unknown("teacher", str(name), (), FORMS)
    limits, (kind, model, url) = spec.override(given), spec.parts
    if kind == "openai":
        from npo_arena.agents.chat_teacher import ChatTeacher
        from npo_arena.servers.endpoint import Endpoint

        return ChatTeacher(Endpoint(f"The teacher {model}", url, spec), model, limits)
    from npo_arena.agents.token_teacher import TokenTeacher

    found: Any = _token_model(rule.apply(spec))
    if kind == "hf":  # So that what it forgets is not the student's.
        found = replace(found, engine=found.engine.with_network(found.engine.network))
    return TokenTeacher(found, limits)


def _named(name: str | ModelSpec, common: Decoding, given: Mapping[str, Any], rule: LoadingRule) -> Agent:
    spec = name if isinstance(name, ModelSpec) else ModelSpec.find(name)
    if spec is not None:
        return _model_agent(rule.apply(spec), override_decoding(common, spec, given))
    if scripted := find_scripted(name := str(name)):
        return scripted
    if name.lower() == "human":
        return human()
    if folder := find_trained_folder(name):
        return _trained(name, folder, common, rule)
    if name.lower().endswith(".py"):
        return FileAgent(Path(name).expanduser())
    raise _unknown("agent", name, MODEL_FREE_NAMES, AGENT_FORMS)


def _trained(name: str, folder: Path, decoding: Decoding, rule: LoadingRule) -> Agent:
    saved = SavedPolicy.read(folder)
    if saved.spec is None:
        raise UsageError(f"{folder} cannot play by itself: it does not name a model.")
    student = _model_agent(rule.apply(saved.apply_to(saved.spec, name)), decoding)
    trained = saved.policy(folder, student)
    if trained.adapter and saved.server:
        from npo_arena.agents.adapter_check import check_adapter

        check_adapter(policy.require_model_agent(student), trained.adapter)
    return trained.agent(student)


def _model_agent(spec: ModelSpec, decoding: Decoding) -> Agent:
    if spec.parts[0] == "openai":
        from npo_arena.agents.chat_agent import ChatAgent

        return ChatAgent.connect(spec, decoding)
    agent = ModelAgent(spec.label, spec, _token_model(spec), decoding, prompt=spec.prompt)
    if not agent.is_local:  # A server that ignores the constraint fails here, before any episode.
        agent.decoder.backend.require(decoding.mode, decoding.temperature)
        replace(agent, decoding=decoding.model_copy(update={"think": min(decoding.think, 1)})).act([_PROBE])
    return agent


def _token_model(spec: ModelSpec) -> "LocalModel | ServedModel":
    kind, model, url = spec.parts
    if kind == "hf":
        from npo_arena.engine.load import load_model

        return load_model(model, spec.precision, spec.wanted_revision)
    from npo_arena.servers.served import connect

    return connect(kind, model, url, spec, spec.revision)


def find_trained_folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if name.lower() not in MODEL_FREE_NAMES and (folder / policy.FILE).is_file() else None


def _unknown(role: str, name: str, names: tuple[str, ...], forms: str) -> UsageError:
    name = name.partition("@")[0]  # A URL may hold a key.
    kind, colon, _ = name.partition(":")
    folder, starts = Path(name).expanduser(), (*names, *(f"{each}:" for each in KINDS))
    if folder.is_dir() and (inside := sorted([*folder.glob(f"*/{policy.FILE}"), *folder.glob(f"*/*/{policy.FILE}")])):
        hint = f"Did you mean {str(inside[0].parent)!r}?"
    elif colon:
        hint = suggest_name(kind + colon, starts)
    else:
        hint = f"Did you mean 'hf:{name}'?" if name.count("/") == 1 else suggest_name(name, starts)
    return UsageError(" ".join(filter(None, [f"Unknown {role} {name!r}.", hint, f"Use {forms}."])))
