"""Which model, where, and how it answers: from a short name or from an agent file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Protocol, Self, runtime_checkable

from pydantic import Field, model_validator

from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.core.errors import UsageError
from npo_arena.core.files import read_toml
from npo_arena.core.options import Flag, Options
from npo_arena.core.records import AskedPrecision, Mode, Precision
from npo_arena.core.urls import hide_url_secrets
from npo_arena.decoding.decoder import Decoding
from npo_arena.servers.options import ServerOptions

KINDS = ("hf", "vllm", "sglang", "llama", "openai")
FORMS = "hf:NAME, vllm:NAME@URL, sglang:NAME@URL, llama:NAME@URL, openai:NAME[@URL] or FILE.toml"
AGENT_FORMS = f"random, blind, ladder, reference, mcts, human, FILE.py, a trained method's folder, {FORMS}"


_USUAL = Decoding()


class ModelOptions(Options):
    """How a model answers, as far as a study or an agent file says. None leaves it to the next: see `load_agents`."""

    think: Annotated[
        int | None,
        Field(ge=0),
        Flag(f"The most reasoning tokens for a move; 0 skips it. [default: {_USUAL.think}]", int),
    ] = None
    mode: Annotated[Mode | None, Flag(f"The trie's distribution: local or global. [default: {_USUAL.mode}]")] = None
    temperature: Annotated[
        float | None, Field(ge=0), Flag(f"For all sampling; 0 is greedy. [default: {_USUAL.temperature:g}]", float)
    ] = None
    precision: Annotated[
        AskedPrecision | None,
        Flag("A local model's: auto, float32, bfloat16 or int8. [default: auto, or a stored run's]"),
    ] = None

    @property
    def decoding(self) -> dict[str, Any]:
        """The fields of `Decoding` that are set here."""
        return self.model_dump(include=set(Decoding.model_fields), exclude_none=True)


class ModelSpec(ModelOptions, TeacherLimits, ServerOptions):
    """A model by its short name, with all that an agent file may say about it."""

    model: str  # A short name, such as vllm:NAME@URL.
    name: str | None = None  # In tables.
    prompt: str | None = None
    revision: str | None = None  # Of a model or tokenizer on the Hub: a commit, tag or branch.
    trained_on: tuple[str, ...] = ()  # Fingerprints of the rows and boards that a trained policy has seen.

    @model_validator(mode="after")
    def _refuse_unsent_fields(self) -> Self:
        if (self.reasoning_effort or self.extra_body) and not self.model.lower().startswith("openai:"):
            raise ValueError("reasoning_effort and extra_body are sent only to a chat API, openai:NAME[@URL]")
        return self

    @classmethod
    def find(cls, name: str) -> Self | None:
        """None for a name that is not a model's."""
        if _has_kind(name):
            return cls(model=name)
        if not name.lower().endswith(".toml"):
            return None
        path = Path(name).expanduser()
        values = read_toml(path)
        if not _has_kind(str(values.get("model", "hf:"))):
            raise UsageError(f"The model in {path} must begin with one of {', '.join(kind + ':' for kind in KINDS)}")
        return cls.parse({"name": path.stem} | values, str(path))

    @property
    def parts(self) -> tuple[str, str, str]:
        """The kind, the model's own name, and the URL if there is one."""
        kind, _, address = self.model.partition(":")
        model, _, url = (address, "", "") if kind.lower() == "hf" else address.partition("@")
        if self._named_revision:
            model = address.partition("@")[0]
        if not model or kind.lower() not in KINDS:
            raise UsageError(f"Name a model as one of {FORMS}.")
        return kind.lower(), model, url

    @property
    def label(self) -> str:
        kind, colon, address = self.model.partition(":")
        return self.name or hide_url_secrets(kind.lower() + colon + address)

    @property
    def wanted_revision(self) -> str | None:
        return self._named_revision or self.revision

    @property
    def _named_revision(self) -> str | None:
        """As in hf:NAME@REVISION. A folder's path may have an @ of its own."""
        kind, _, address = self.model.partition(":")
        revision = address.partition("@")[2]
        return revision if revision and kind.lower() == "hf" and not Path(address).expanduser().is_dir() else None


@runtime_checkable
class ModelBacked(Protocol):
    """An agent that is a named language model."""

    @property
    def spec(self) -> ModelSpec: ...

    @property
    def decoding(self) -> Decoding: ...


class LoadingRule(NamedTuple):
    """A local model's precision: the one that is given, else its own, else `auto`. And the revisions of a run."""

    given: AskedPrecision | None = None
    auto: Precision | None = None  # None leaves it to the device.
    revisions: Mapping[str, str] = {}  # By model, for those that name none.

    def apply(self, spec: ModelSpec) -> ModelSpec:
        asked = self.given or spec.precision or "auto"
        revision = spec.wanted_revision or self.revisions.get(spec.parts[1])
        return spec.model_copy(update={"precision": self.auto if asked == "auto" else asked, "revision": revision})


def _has_kind(name: str) -> bool:
    return name.lower().startswith(tuple(f"{kind}:" for kind in KINDS))
