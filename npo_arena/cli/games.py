"""The list of games on stdout."""

import json
import sys
from collections.abc import Sequence

from npo_arena.core.errors import MissingData
from npo_arena.envs import registry
from npo_arena.envs.game import Game


def show_games(names: Sequence[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(names))
        return
    for game in map(registry.make, names):
        print(_describe(game))


def show_baselines(names: Sequence[str], as_json: bool) -> None:
    """Each game's line comes as soon as it is known, since all of them take minutes until they are cached."""
    from npo_arena.study.baselines import measure_default_baselines

    found = {}
    for game in map(registry.make, names):
        try:
            found[game.name] = means = measure_default_baselines(game)
        except MissingData as error:
            print(f"{game.name} is left out. {error}", file=sys.stderr)
            continue
        if not as_json:
            print(
                f"{_describe(game):<55}",
                *(f"{name} {mean:z6.3f}" for name, mean in means.items()),
                sep="   ",
                flush=True,
            )
    if as_json:
        print(json.dumps(found, indent=1))


def _describe(game: Game) -> str:
    players, (worst, best) = "1 player " if game.players == 1 else f"{game.players} players", game.score_range
    return f"{game.name:<27}{players}   scores {worst:g} to {best:g}"
