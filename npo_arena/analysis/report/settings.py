"""Who played what, in a few lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from npo_arena.analysis.results import Results
from npo_arena.envs import registry
from npo_arena.store.manifest import Manifest, Stored


def describe_setup(manifests: Sequence[Manifest], results: Results) -> dict[str, str]:
    """By heading."""
    found = defaultdict(list)
    for manifest in manifests:
        for heading, text in _list_facts(manifest, results):
            found[heading].append(text)
    return {heading: "; ".join(dict.fromkeys(texts)) for heading, texts in found.items()}


def _list_facts(manifest: Manifest, results: Results) -> Iterator[tuple[str, str]]:
    if manifest.student is not None:
        yield (
            "Student",
            _describe_player(manifest.student) + (", trained before" if manifest.student.get("prompt") else ""),
        )
    yield from (
        ("Agents", _describe_player(manifest.agents[name], name)) for name in manifest.names if name in manifest.agents
    )
    teachers = [manifest.teacher, *(method.get("teacher") for method in manifest.methods.values())]
    yield from (("Teacher", _describe_player(teacher)) for teacher in teachers if teacher)
    if manifest.methods:
        yield "Training", _describe_training(manifest)
    named = {row.game: row.opponent for row in results.rows}
    for game in manifest.games:
        if (opponent := manifest.find_opponent(game)) is not None:
            yield (
                "Opponent",
                "each other" if manifest.pairs else _describe_opponent(opponent, manifest, named.get(game, "")),
            )
    by_size = defaultdict(list)
    for game in manifest.games:
        by_size[manifest.count_boards(game)].append(_describe_game(game, manifest.games[game]))
    for size, games in by_size.items():
        boards = f"{'test' if manifest.split == 'test' else 'training'} {'board' if size == 1 else 'boards'}"
        yield "Games", f"{', '.join(games)}, on {size:,} {boards}{' each' if games[1:] else ''}"


def _describe_game(name: str, stored: Stored) -> str:
    """With the options that are not a built-in game's defaults."""
    usual = registry.make(name).dump_plain() if registry.is_built_in(name) else {}
    changed = [f"{key}={value}" for key, value in stored.get("options", {}).items() if usual.get(key, value) != value]
    return f"{name} ({', '.join(changed)})" if changed else name


def _describe_training(manifest: Manifest) -> str:
    games = f" for {', '.join(manifest.joint)} together" if manifest.joint else " a game"
    repeats = f", {manifest.repeats} times" if manifest.repeats > 1 else ""
    rival = ", against itself" if manifest.self_play else ""
    return f"{', '.join(manifest.methods)}, each with {manifest.budget:,} episodes{games}{rival}{repeats}"


def _describe_opponent(identity: Stored, manifest: Manifest, name: str) -> str:
    if identity == manifest.student:
        return "the student before training"
    return _describe_player(identity, "" if "model" in identity else name)


def _describe_player(identity: Stored, name: str = "") -> str:
    model, think = str(identity.get("model", "")), identity.get("think")
    name = name or model or str(identity.get("agent", "code of your own"))
    reasoning = {0: "no reasoning", "brief": "reasoning", "unasked": "", None: ""}.get(
        think, f"up to {think} reasoning tokens"
    )
    details = [model if model not in name else "", identity.get("precision"), reasoning] if model else []
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name
