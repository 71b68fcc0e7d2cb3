import json
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from npo_arena.cli.estimates import show_estimates
from npo_arena.cli.table import show
from npo_arena.core.errors import GameError, MissingData, UsageError
from npo_arena.core.text import printable

app = typer.Typer(
    help="Compare language-model agents and training methods on identical boards.",
    add_completion=False,
    pretty_exceptions_enable=False,  # It can print local variables, and so keys.
    rich_markup_mode=None,
)

_GAMES = (
    "Games, suites, FILE.py, FILE.csv, or hotpotqa:, ifbench: or ifeval:FILE. With options: Minesweeper:rows=5,cols=6."
)
Set = Annotated[list[str] | None, Option("--set", help="A line of a preset, as in grpo.kl=0.04 or data.test=100.")]
Json = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print low and high requests, tokens and dollars; ask no model.")]


@app.command()
def games(
    suite: Annotated[str | None, Option(help="paper6, core22 or all.")] = None,
    baselines: Annotated[bool, Option("--baselines", help="Add the baselines' means at bench's defaults.")] = False,
    as_json: Json = False,
) -> None:
    """List the games."""
    from npo_arena.cli.games import show_baselines, show_games
    from npo_arena.envs import registry

    (show_baselines if baselines else show_games)(registry.games(suite), as_json)


@app.command()
def play(
    game: Annotated[str, Argument(metavar="GAME", help="A game or a Python file.")],
    agent: Annotated[str, Option(help="Any agent that bench takes.")] = "human",
    opponent: Annotated[str, Option(help="Plays the other seat.")] = "random",
    seat: Annotated[int, Option(help="The agent's player number.")] = 0,
    seed: Annotated[int, Option(help="The board.")] = 0,
    **options: Any,
) -> None:
    """Play one game in the terminal, or watch one."""
    from npo_arena.cli.play import play

    play(game, agent, opponent, seat, seed, **options)


@app.command()
def check(
    games: Annotated[list[str], Argument(metavar="GAME...", help=_GAMES)],
    episodes: Annotated[int, Option(min=1, help="Random episodes of each game.")] = 20,
    seed: Annotated[int, Option(help="The first episode's board.")] = 0,
) -> None:
    """Test that games are seeded, end, accept their listed moves and keep their secrets."""
    from npo_arena.envs import registry
    from npo_arena.envs.check import check

    failed = False
    for game in [game for name in games for game in registry.expand(name)]:
        try:
            check(game, episodes, seed)
            print(f"{game.name}: passed", flush=True)
        except (GameError, MissingData) as error:
            verdict = "Failed" if isinstance(error, GameError) else f"{game.name}: not checked"
            print(printable(f"{verdict}. {error}"), flush=True)
            failed = True
    raise typer.Exit(int(failed))


@app.command()
def bench(
    games: Annotated[list[str], Argument(metavar="GAME...", help=_GAMES)],
    settings: Set = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Play agents on the same boards, and compare them."""
    _play_agents(games, settings, options, dry_run, as_json, ranked=False)


@app.command()
def rank(
    games: Annotated[list[str], Argument(metavar="GAME...", help=_GAMES)],
    settings: Set = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Play agents against each other, and rate them on the Elo scale."""
    _play_agents(games, settings, options, dry_run, as_json, ranked=True)


def _play_agents(
    games: list[str], settings: list[str] | None, options: dict[str, Any], dry_run: bool, as_json: bool, *, ranked: bool
) -> None:
    from npo_arena.study.api import bench, rank
    from npo_arena.study.estimate import estimate

    options = _merge(settings, options, "games", "agents", "ranked")
    agents = options.pop("agents", [])
    if dry_run:
        show_estimates(estimate(games, agents=agents, ranked=ranked, **options), as_json)
    else:
        show(rank(games, agents, **options) if ranked else bench(games, agents, **options), as_json)


@app.command()
def train(
    games: Annotated[list[str] | None, Argument(metavar="[GAME...]", help=_GAMES)] = None,
    settings: Set = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train a student by each method, and compare each with the untrained student."""
    from npo_arena.study.api import train
    from npo_arena.study.estimate import estimate

    options = _merge(settings, options | {"games": games}, "agents")
    if dry_run:
        show_estimates(estimate(**options), as_json)
    else:
        show(train(**options), as_json)


@app.command()
def transfer(
    folder: Annotated[Path, Argument(metavar="DIR", help="A trained prompt's folder: RUN/GAME/METHOD.")],
    agent: Annotated[list[str], Option(help="A model; repeatable.")],
    game: Annotated[list[str] | None, Option(help="Repeatable. [default: the game of the training]")] = None,
    settings: Set = None,
    **options: Any,
) -> None:
    """Try a trained prompt on other students, each against its own untrained score.

    The boards and the reasoning limit are the run's, whatever the defaults below say, unless they are given.
    """
    from npo_arena.study.transfer import transfer

    for results in transfer(folder, agent, **_merge(settings, options | {"games": game}, "folder", "students")):
        show(results, as_json=False)


@app.command()
def report(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR...", help="Runs' folders. The report of several goes under comparisons/ in the first."),
    ],
    detect: Annotated[
        float | None, Option(help="Count the boards needed for this gain. [default: 5% of the range]")
    ] = None,
) -> None:
    """Write report.html, with its charts and tables as files."""
    from npo_arena.analysis.report.page import report

    path = report(*folders, detect=detect)
    print(printable(f"Report: {path}"), printable(f"Charts and tables: {path.with_suffix('')}"), sep="\n")


@app.command()
def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")],
    board: Annotated[int, Option(help="A board's seed, or its place in the split, from 0.")] = 0,
    game: Annotated[str | None, Option(help="[default: each]")] = None,
    name: Annotated[str | None, Option(help="An agent or method. [default: each]")] = None,
    split: Annotated[str, Option(help="test, train or validation.")] = "test",
    against: Annotated[str | None, Option(help="In a ranking: the other agent of a pair. [default: each]")] = None,
) -> None:
    """Print the stored episodes of one board."""
    from npo_arena.cli.replay import replay

    replay(folder, board, game, [each for each in (name, against) if each], split)


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")],
    turns: Annotated[bool, Option("--turns", help="Add prompts, observations and reasoning.")] = False,
    events: Annotated[bool, Option("--events", help="Print settings, prompts and teacher replies instead.")] = False,
    seats: Annotated[bool, Option("--seats", help="Add each seat's agent and score.")] = False,
    form: Annotated[str | None, Option("--as", help="sft or preferences: training episodes, in TRL's formats.")] = None,
) -> None:
    """Print a run's episodes as JSON Lines."""
    from npo_arena.analysis import conversations, export

    if form is not None and (turns or events or seats):
        raise UsageError("--as does not go with --turns, --events or --seats.")
    rows = export.events(folder, same_fields=True) if events else export.episodes(folder, turns=turns, seats=seats)
    for row in rows if form is None else conversations.conversations(folder, form):
        print(json.dumps(row))


def declare_options(command: str) -> None:
    """Put a study's settings in place of a command's `**options`. Only on use, since importing them takes time."""
    if command not in _OWN_PARAMETERS:
        return
    from npo_arena.study.config import BenchConfig, RankConfig, TrainConfig

    config = TrainConfig if command == "train" else RankConfig if command == "rank" else BenchConfig
    function, own = _OWN_PARAMETERS[command]
    added = []
    for key, flag in config.list_flags().items():
        if key in _ONLY.get(command, (key,)):
            default = config.model_fields[key].default
            shown = ", ".join(default) if isinstance(default, tuple) else default
            text = (
                flag.help
                if shown in (None, "") or shown is False or "[default" in flag.help
                else f"{flag.help} [default: {shown}]"
            )
            kind: object = Annotated[flag.kind | None, Option(flag.name, help=text)]
            added.append(Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
    function.__signature__ = Signature([*own, *added])


def _merge(lines: list[str] | None, options: dict[str, Any], *arguments: str) -> dict[str, Any]:
    """An option that is given goes before a line of `--set`."""
    from npo_arena.study.config import parse_assignments

    given = {key: value for key, value in options.items() if value not in (None, [])}
    return parse_assignments(lines or (), *arguments) | given


_OWN_PARAMETERS: dict[str, tuple[Any, list[Parameter]]] = {
    function.__name__: (function, list(signature(function).parameters.values())[:-1])
    for function in (play, bench, rank, train, transfer)
}
_ONLY = {
    "play": ("think", "precision"),
    "transfer": ("opponent", "boards", "baselines", "think", "precision", "ray", "gpus"),
}
