"""Write docs/game-list.md from the games' own docstrings and options."""

import inspect
import json
from pathlib import Path

import npo_arena as arena
from npo_arena.envs.playout import random_play

PAGE = Path(__file__).parents[2] / "docs" / "game-list.md"
_OPENING = """# The list of games

Made from the games' docstrings. Points are differences from TextArena, beyond [those of every game](games.md).
Figures are for the default options. `mcts` plays the games of perfect information. The
[baselines](baselines.md) are mean scores at `bench`'s defaults, from `npo-arena games --baselines`: on 200 boards,
against `ladder` where the game has a reference and else against `random`. Those of Wordle and Hangman depend on the
word list, and are left out."""
_INFORMATION = {"perfect": "perfect information", "chance": "chance", "hidden": "hidden information"}


def section(game: arena.Game) -> str:
    state, (worst, best) = game.new(0), game.score_range
    example, *_ = random_play(state, 0)
    options = game.model_dump(mode="json", exclude={"opening_moves", "starts"})
    means = json.loads(PAGE.with_name("baselines.json").read_text()).get(game.name, {})
    facts = [
        f"{'One player' if game.players == 1 else 'Two players'}, {_INFORMATION[game.information]}, "
        f"scores {worst:g} to {best:g}, at most {game.most_moves:,} moves.",
        f"Baselines: {', '.join(f'{name} {mean:z.3f}' for name, mean in means.items())}." if means else "",
        f"A move{' in free text' if state.free_text else ''}: `{example}`.",
        f"Options: {', '.join(f'`{key}={json.dumps(value)}`' for key, value in options.items())}." if options else "",
        f"Metrics: {', '.join(f'`{key}`' for key in state.metrics())}." if state.metrics() else "",
    ]
    summary, _, differences = inspect.getdoc(game).partition("\n\n")
    return f"## {game.name}\n\n{summary}\n\n" + "\n".join(filter(None, facts)) + f"\n\n{differences}".rstrip()


def page() -> str:
    return "\n\n".join([_OPENING, *(section(arena.make(name)) for name in sorted(arena.games()))]) + "\n"
