"""An environment's opponent, which its copies share and which another process loads for itself."""

import copyreg
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from npo_arena.agents.registry import Player, as_agent, find_trained_folder, load_agents
from npo_arena.agents.spec import LoadingRule, ModelBacked, ModelSpec
from npo_arena.core.errors import ModelError
from npo_arena.core.protocols import Agent, Identity, find_backend
from npo_arena.decoding.decoder import Decoding


class Opponent:
    """The way to load an agent, and the agent once it is loaded."""

    def __init__(self, player: Player) -> None:
        self._player: object = None if isinstance(player, str | os.PathLike) else player
        self._loader: Callable[[], Agent] = partial(as_agent, player)
        self._agent: Agent | None = None
        self._process = os.getpid()
        if not _names_weights(player):  # Those wait for the first move, so that only a vector's workers load them.
            self.load()

    @property
    def loaded(self) -> Agent | None:
        return self._agent

    def load(self) -> Agent:
        # After a fork, two processes on one connection would read each other's replies.
        if self._agent is None or (self._process != os.getpid() and find_backend(self._agent)):
            self._agent = agent = self._loader()
            self._process = os.getpid()
            if isinstance(agent, ModelBacked):
                self._loader = partial(_load_again, agent.spec, agent.decoding, agent.identity)
                copyreg.pickle(type(agent), _reduce_agent)  # Gymnasium copies and pickles the keywords of `make` too.
        return self._agent

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """An agent answers from the decision's seed alone, so copies can share it."""
        memo[id(self._player)] = self._player
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_agent": None, "_player": None}


def _names_weights(player: Player) -> bool:
    """Whether it names a local model or a trained folder."""
    if not isinstance(player, str | os.PathLike):
        return False
    spec = ModelSpec.find(os.fspath(player))
    return spec.parts[0] == "hf" if spec else find_trained_folder(os.fspath(player)) is not None


def _load_again(spec: ModelSpec, decoding: Decoding, identity: Identity) -> Agent:
    name = spec.label if identity.get("adapter") else spec  # A trained agent is named after its folder.
    (agent,) = load_agents([name], decoding.model_dump(), LoadingRule(spec.precision))
    if agent.identity != identity:
        raise ModelError(f"{spec.label} is another model in this process: {agent.identity}, not {identity}.")
    return agent


def _reduce_agent(agent: Any) -> tuple[Callable[[Opponent], Any], tuple[Opponent]]:
    return Opponent.load, (Opponent(agent),)


def _use_one_thread() -> None:
    """torch's threads do not survive a fork, and the child would wait for them for ever."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_use_one_thread)
