"""What a command takes over from the run that it continues, so that its players are the same ones."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from npo_arena.agents.registry import override_decoding, resolve_decoding
from npo_arena.agents.spec import ModelSpec
from npo_arena.core.errors import StoreError
from npo_arena.core.records import Precision
from npo_arena.core.seeds import fingerprint
from npo_arena.store import database
from npo_arena.store.changes import find_moved_agents, find_other_precision
from npo_arena.store.events import DECLARED
from npo_arena.store.manifest import Manifest, Stored, find_models
from npo_arena.store.run_store import RunStore
from npo_arena.study.plan import Plan


@dataclass(frozen=True)
class Kept:
    """For a new run, all of it is empty."""

    precision: Precision | None = None  # What `auto` stands for.
    revisions: Mapping[str, str] = field(default_factory=dict)  # By model.
    names: Mapping[str, str] = field(default_factory=dict)  # The run's name for an agent that has moved.
    finished: Mapping[str, Stored] = field(default_factory=dict)  # Agents with no work left, by `declare`.

    @classmethod
    def read(cls, folder: Path | None, plan: Plan) -> Self:
        """As much as is known before any model is loaded."""
        if folder:
            with suppress(StoreError), database.reading(folder) as store:
                return cls(revisions=_find_revisions(store.manifest), finished=_find_finished(store, plan))
        return cls()

    def align(self, stored: Manifest, loaded: Manifest, plan: Plan) -> Self:
        """Itself, unless the players must be loaded again to be the stored ones."""
        precision = find_other_precision(stored, loaded) if plan.config.precision in (None, "auto") else None
        began, newest = _find_revisions(stored), _find_revisions(loaded)
        moved_on = {model: revision for model, revision in began.items() if newest.get(model, revision) != revision}
        return replace(
            self,
            precision=precision or self.precision,
            revisions={**self.revisions, **moved_on},
            names={**self.names, **find_moved_agents(stored, loaded)},
        )


def declare(player: Any, plan: Plan) -> tuple[ModelSpec, str] | None:
    """For an agent on a server: all that the command says about it, and a hash of that."""
    spec = ModelSpec.find(os.fspath(player)) if isinstance(player, str | os.PathLike) else player
    if not isinstance(spec, ModelSpec) or spec.parts[0] == "hf":
        return None
    given = plan.config.decoding
    common = resolve_decoding([each for each in plan.players if isinstance(each, str | os.PathLike)], given)
    spec = spec.model_copy(update=override_decoding(common, spec, given).model_dump())
    return spec, fingerprint(spec.model_dump(mode="json"), os.getenv("OPENAI_BASE_URL"))


def _find_finished(store: RunStore, plan: Plan) -> dict[str, Stored]:
    manifest, declared = store.manifest, store.log().events(DECLARED)
    if not declared:
        return {}
    for task in plan.tasks:
        if task.name not in manifest.games or plan.config.count_boards(task) > manifest.count_boards(task.name):
            return {}
    busy = {name for log in store.logs() if not store.is_tested(log) for name in (log.key.name, log.key.against)}
    declarations = [found[1] if (found := declare(player, plan)) else None for player in plan.players]
    asked_pairs = Counter(declarations[place] for pair in plan.pairs for place in pair)
    stored_pairs = Counter(name for pair in manifest.pairs for name in pair)
    return {
        declaration: manifest.agents[name]
        for name, declaration in declared[-1].items()
        if name not in busy and asked_pairs[declaration] <= stored_pairs[name]
    }


def _find_revisions(manifest: Manifest) -> dict[str, str]:
    """Of the models on the Hub. A folder has only the one revision that is in it."""
    models = find_models(asdict(manifest))
    return {each["model"]: each["revision"] for each in models if not Path(each["model"]).is_absolute()}
