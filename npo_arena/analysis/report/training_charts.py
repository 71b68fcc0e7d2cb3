"""Charts of how a training went: its scores, GRPO's updates, and answers that got into its prompts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from npo_arena.analysis import tables
from npo_arena.analysis.report.canvas import COLOURS, GREY, INK, MARKERS, Canvas, shorten
from npo_arena.analysis.rows import Result
from npo_arena.analysis.scores import Entry
from npo_arena.store.events import GROUP

DIAGNOSTICS = {
    "mean": "Group's mean score",
    "entropy": "Entropy",
    "gradient_norm": "Gradient norm",
    "clip_fraction": "Clip fraction",
    "kl": "KL within a group",
    "reference_kl": "KL from untrained",
    "ratio_error": "Ratio error",
    "reasoning_tokens": "Reasoning tokens",
}
_MOST_POINTS, _LEAST_EPISODES_IN_POINT, _MOST_GROUPS = 17, 16, 100
_CURVE_HEIGHT, _LABEL_HEIGHT, _LONGEST_LABEL = 2.3, 0.17, 12
_MARK_SHARE = 0.032  # Of the axis. Tests stand this far apart, so that none hides another.


def draw_curves(
    canvas: Canvas, entries: Sequence[Entry], rows: Sequence[Result], baselines: Sequence[Result]
) -> Markup:
    """Lines are the scores while training; marks are tests."""
    methods = [entry for entry in entries if entry.is_method and entry.point is None]
    with canvas.draw(f"curves-{entries[0].game}", _CURVE_HEIGHT, [entry.label for entry in methods]) as drawing:
        axes, longest = drawing.add_axes(0.8, right=1.05), max(row.spent for row in rows) or 1
        tested = sorted(
            (test for test, entry in enumerate(entries) if entry.is_method), key=lambda test: rows[test].spent
        )
        gap = longest * min(_MARK_SHARE, 1 / len(tested))
        places = dict(zip(tested, _move_apart([rows[test].spent for test in tested], gap), strict=True))
        for place, method in enumerate(methods):
            look = canvas.look(method.label)
            for log in method.trainings:
                if played := log.training_scores(method.game):
                    count = min(_MOST_POINTS, len(played) // _LEAST_EPISODES_IN_POINT)
                    axes.plot(*_average(played, count), color=look["color"], alpha=0.4, marker=".", markersize=3)
            own = [test for test in tested if (entries[test].store, entries[test].name) == (method.store, method.name)]
            tests, spent = [rows[test] for test in own], [places[test] for test in own]
            lows, highs = np.array([_place_interval(row) for row in tests]).T
            axes.vlines(spent, lows, highs, color=look["color"], linewidth=1.6, gid=f"interval-{place}", zorder=3)
            axes.plot(spent, [row.mean for row in tests], linestyle="", gid=f"test-{place}", zorder=4, **look)
        axes.set(xlabel="Episodes spent", ylabel="Mean score", xlim=(min(axes.get_xlim()[0], 0), None))
        _draw_levels(axes, rows[0], baselines)
    return drawing.svg


def _place_interval(row: Result) -> tuple[float, float]:
    """Its gain's interval around its mean, which is clear of the first row's line just when the verdict says so."""
    if row.gain is None or row.corrected_low is None or row.corrected_high is None:
        return row.mean, row.mean
    return row.mean + row.corrected_low - row.gain, row.mean + row.corrected_high - row.gain


def _draw_levels(axes: Any, first: Result, baselines: Sequence[Result]) -> None:
    """A named line for each score that training is judged by. Names that would overlap are moved apart."""
    levels = sorted(
        [(first.mean, first.name, INK), *((row.mean, tables.name_baseline(row), GREY) for row in baselines)]
    )
    for mean, _, colour in levels:
        axes.axhline(mean, color=colour, linewidth=0.9, linestyle="--" if colour == INK else ":")
    bottom, top = axes.get_ylim()
    heights = _move_apart([mean for mean, *_ in levels], (top - bottom) * _LABEL_HEIGHT / _CURVE_HEIGHT)
    for height, (_, name, colour) in zip(heights, levels, strict=True):
        axes.text(
            1.02,
            height,
            shorten(name, _LONGEST_LABEL),
            color=colour,
            va="center",
            fontsize=9.5,
            transform=axes.get_yaxis_transform(),
        )


def draw_diagnostics(canvas: Canvas, entry: Entry) -> tuple[Markup, list[str]] | None:
    """GRPO's measures of each group, with the titles of the panels. None for a method that records no groups."""
    trainings: list[Sequence[Mapping[str, Any]]] = [log.events(GROUP) for log in entry.trainings]
    if not (keys := [key for key in DIAGNOSTICS if any(key in group for groups in trainings for group in groups)]):
        return None
    rows = -(-len(keys) // 2)
    with canvas.draw(f"diagnostics-{entry.game}-{entry.label}", 1.25 * rows, []) as drawing:
        panels = drawing.add_panels(rows, 2, 0.65, 0.15, 0.15)
        for axes, key in zip(panels, keys, strict=False):
            for groups in trainings:
                if points := [
                    (number, group[key])
                    for number, group in enumerate(groups, 1)
                    if isinstance(group.get(key), int | float)
                ]:
                    axes.plot(
                        *_average(points, _MOST_GROUPS),
                        color=canvas.look(entry.label)["color"],
                        linewidth=1.2,
                        marker="." if len(points) < 10 else "",
                    )
            axes.set_title(DIAGNOSTICS[key], fontsize=10, loc="left", pad=3)
            axes.set(xlabel="Group" if key in keys[-2:] else "", xlim=(0, max(map(len, trainings)) + 1))
            axes.yaxis.set_major_formatter("{x:z.3g}")
            axes.locator_params(axis="x", nbins=4, integer=True)
            axes.locator_params(axis="y", nbins=3)
            axes.tick_params(labelsize=9)
        for axes in panels[len(keys) :]:
            axes.remove()
    return drawing.svg, [DIAGNOSTICS[key] for key in keys]


def draw_leakage(canvas: Canvas, file: str, counts: Mapping[str, Sequence[int]]) -> Markup:
    with canvas.draw(f"leakage-{file}", 1.5, list(counts)) as drawing:
        axes = drawing.add_axes(0.8)
        for place, (kind, values) in enumerate(counts.items()):
            look = {"color": COLOURS[place], "marker": MARKERS[place], "markersize": 9 - 1.5 * place}
            axes.plot(values, label=kind, fillstyle="none", **look)
        axes.set(
            xlabel="Version of the prompt", ylabel="Answers in it", ylim=(-0.3, max(map(max, counts.values())) + 1)
        )
        axes.locator_params(nbins=6, integer=True, min_n_ticks=1)
    return drawing.svg


def _move_apart(values: Sequence[float], gap: float) -> Any:
    """Rising values, with at least this gap between neighbours. Those that have it stay where they are."""
    steps = gap * np.arange(len(values))
    lowered = np.array(values) - steps
    return steps + (np.maximum.accumulate(lowered) + np.minimum.accumulate(lowered[::-1])[::-1]) / 2


def _average(points: Sequence[tuple[int, float]], count: int) -> Any:
    """The x and y of at most so many means of neighbours."""
    return np.array([part.mean(0) for part in np.array_split(np.array(points), min(max(count, 1), len(points)))]).T
