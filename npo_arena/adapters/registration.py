"""Gymnasium loads no plug-ins by itself, so the ids are registered when the package is imported."""

import gymnasium

from npo_arena.envs import registry

_ENTRY_POINT = "npo_arena.adapters.gym:GameEnv"


def register() -> None:
    # An installed game is not loaded yet, as its module may be the one that is importing this package.
    versions = dict.fromkeys(registry.installed(), 0) | {game.name: game.version for game in registry.built_in_games()}
    for name, version in versions.items():
        gymnasium.register(f"npo_arena/{name}-v{version}", _ENTRY_POINT, kwargs={"game": name})
    gymnasium.register("npo_arena/Game-v0", _ENTRY_POINT)
