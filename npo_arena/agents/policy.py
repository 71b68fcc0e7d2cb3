"""What training produces, and the folder that keeps it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.spec import ModelBacked, ModelSpec
from npo_arena.core.errors import UsageError, first_line
from npo_arena.core.files import replace_text
from npo_arena.core.options import Options
from npo_arena.core.prompts import join_prompts
from npo_arena.core.protocols import Agent
from npo_arena.core.records import PolicySummary, Precision, Prompts
from npo_arena.core.urls import hide_url_secrets
from npo_arena.decoding.decoder import Decoding

if TYPE_CHECKING:
    from npo_arena.engine.lora import Adapter

FILE = "policy.json"


@dataclass(frozen=True)
class Policy:
    """What a student plays under: its prompts, and perhaps a LoRA adapter."""

    prompts: Prompts
    adapter: "Adapter | None" = None

    def summarise(self) -> PolicySummary:
        return {"prompts": dict(self.prompts), "adapter": self.adapter.fingerprint() if self.adapter else None}

    def keep_adapter(self, student: Agent) -> Self:
        """Without an adapter of its own, it plays on any that the student began with."""
        return replace(self, adapter=self.adapter or (student.adapter if isinstance(student, ModelAgent) else None))

    def agent(self, student: Agent) -> Agent:
        return student if self.adapter is None else require_model_agent(student).with_adapter(self.adapter)


def require_model_agent(student: Agent) -> ModelAgent:
    if not isinstance(student, ModelAgent):
        raise UsageError(f"{student.name} has no weights to train. Use a student such as hf:NAME.")
    return student


class SavedPolicy(Options):
    """The contents of a trained folder's policy file."""

    format: Literal[1, 2] = 1  # In 1, a local folder's revision may be a stamp of its files' times.
    model: str | None  # None for a student that was given as a Python object.
    revision: str | None
    decoding: Decoding | None
    prompts: dict[str, str]
    has_adapter: bool
    precision: Precision | None = None  # Of a local student.
    server: ModelSpec | None = None  # For a student that was not local.
    trained_on: tuple[str, ...] = ()  # Fingerprints of its training and validation boards.

    @property
    def spec(self) -> ModelSpec | None:
        """Only ever a model's name, so that opening a folder runs no code."""
        if self.server or not self.model:
            return self.server
        return ModelSpec(model=f"hf:{self.model}", precision=self.precision, revision=self.revision)

    def apply_to(self, model: ModelSpec, name: str) -> ModelSpec:
        """The model under this policy's prompt."""
        return model.model_copy(update={"name": name, "prompt": self.prompt, "trained_on": self.trained_on})

    @property
    def prompt(self) -> str:
        return join_prompts(self.prompts)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            values = dict(json.loads((folder / FILE).read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise UsageError(f"Cannot read {folder / FILE}: {first_line(error)}") from None
        return cls.parse(values, str(folder / FILE))

    def policy(self, folder: Path, student: Agent) -> Policy:
        if not self.has_adapter:
            return Policy(self.prompts)
        from npo_arena.engine.lora import Adapter

        model = require_model_agent(student).load_weights()
        if model.revision != self.revision and (self.format > 1 or not Path(model.name).is_dir()):
            raise UsageError(
                f"The adapter in {folder} was trained on other weights: revision {self.revision} of {self.model}, "
                f"not {model.revision}."
            )
        return Policy(self.prompts, Adapter.load(model, folder))


def save(policy: Policy, student: Agent, folder: Path, trained_on: Iterable[str]) -> None:
    """The policy file comes last and whole, so a folder that has one is complete."""
    folder.mkdir(parents=True, exist_ok=True)
    if policy.adapter:
        policy.adapter.save(folder)
    server = None
    local = student if isinstance(student, ModelAgent) else None
    spec, decoding = (student.spec, student.decoding) if isinstance(student, ModelBacked) else (None, None)
    if spec and spec.parts[0] != "hf":
        server = spec.model_copy(
            update={"model": hide_url_secrets(spec.model), "revision": local and local.model.revision}
        )
    saved = SavedPolicy(
        format=2,
        model=local.model.name if local else None,
        revision=local.model.revision if local else None,
        decoding=decoding,
        prompts=dict(policy.prompts),
        has_adapter=policy.adapter is not None,
        precision=local.load_weights().precision if local and local.is_local else None,
        server=server,
        trained_on=tuple(sorted(trained_on)),
    )
    replace_text(folder / FILE, json.dumps(saved.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n")
