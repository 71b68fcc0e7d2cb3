"""Charts of gains, skills and ratings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from npo_arena.analysis.comparison import ALL_GAMES, Comparison
from npo_arena.analysis.ratings import Rating
from npo_arena.analysis.report.canvas import GREY, INK, Canvas, Drawing, shorten
from npo_arena.analysis.rows import Result

_TALL, _LONGEST_LABEL = 4.0, 22


class _Dot(NamedTuple):
    """A value with its interval, if it has one."""

    row: str
    name: str
    value: float | None
    low: float | None
    high: float | None


def draw_gains(canvas: Canvas, pairs: Sequence[Comparison]) -> Markup:
    is_share = len({each.game for each in pairs}) > 1
    dots = [
        _Dot(each.game, each.name, *(value / scale for value in (each.gain, each.corrected_low, each.corrected_high)))
        for each in pairs
        for scale in [each.score_width if is_share else 1]
    ]
    with _draw_dots(canvas, "gains", dots) as (drawing, axes):
        axes.set_xlabel("Gain, as a share of the score's range" if is_share else "Gain in score")
        if is_share:
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
    return drawing.svg


def draw_skills(canvas: Canvas, rows: Sequence[Result], baselines: Sequence[Result]) -> Markup:
    dots = [_Dot(row.game, row.name, row.skill, row.corrected_skill_low, row.corrected_skill_high) for row in rows]
    games = list(dict.fromkeys(row.game for row in rows))
    blind = [row for row in baselines if row.shortcut and row.game in games and row.skill is not None]
    with _draw_dots(canvas, "skills", dots, ["(blind)"]) as (drawing, axes):
        places = [row.skill for row in blind], [games.index(row.game) for row in blind]
        axes.plot(*places, linestyle="", marker="|", markersize=13, markeredgewidth=2, color=GREY, label="(blind)")
        axes.axvline(1, color=INK, linewidth=0.8)
        skills = [0.0, 1.0, *(row.skill or 0 for row in (*rows, *blind))]
        low, high = axes.get_xlim()  # One wide interval must not squeeze all the rest.
        axes.set(
            xlabel="Skill: 0 is random, 1 the reference",
            xlim=(max(low, min(skills) - 0.5), min(high, max(skills) + 0.5)),
        )
    return drawing.svg


def draw_ratings(canvas: Canvas, ratings: Sequence[Rating], by_game: bool) -> Markup:
    """A row for each agent, or for each game."""
    dots = [_Dot(each.game if by_game else each.name, each.name, each.rating, each.low, each.high) for each in ratings]
    with _draw_dots(canvas, "ratings-by-game" if by_game else "ratings", dots) as (drawing, axes):
        axes.set_xlabel("Rating, on the Elo scale")
    return drawing.svg


def draw_costs(canvas: Canvas, ratings: Sequence[Rating], unit: str) -> Markup:
    """Rating against `tokens` or `dollars`, for the agents of which that is known."""
    known = [(each, cost) for each in ratings if (cost := getattr(each, unit)) is not None]
    with canvas.draw(f"rating-against-{unit}", 2.2, [each.name for each, _ in known]) as drawing:
        axes = drawing.add_axes(0.85)
        for each, cost in known:
            axes.vlines(cost, each.low, each.high, color=canvas.look(each.name)["color"], linewidth=1.6)
            axes.plot(cost, each.rating, linestyle="", **canvas.look(each.name))
        paid = [cost for _, cost in known if cost] or [1]
        if max(paid) > 20 * min(paid):
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(min(paid))))
            axes.set_xlim(-min(paid) / 20, 2 * max(paid))
        else:
            axes.set_xlim(-max(paid) / 20, 1.1 * max(paid))
            axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.set(xlabel=f"{unit.capitalize()} an episode", ylabel="Rating")
    return drawing.svg


@contextmanager
def _draw_dots(
    canvas: Canvas, file: str, dots: Sequence[_Dot], more_labels: Sequence[str] = ()
) -> Iterator[tuple[Drawing, Any]]:
    """Rows of values beside a line at 0. Where the rows are the names, they need no legend."""
    rows, names = (list(dict.fromkeys(getattr(dot, key) for dot in dots)) for key in ("row", "name"))
    lanes = 1 if rows == names else len(names)
    height = max(len(rows) * (0.1 * lanes + 0.14), 1.0)
    top = 0.23 if height > _TALL else 0.0
    with canvas.draw(file, height + top, [] if rows == names else [*names, *more_labels]) as drawing:
        axes = drawing.add_axes(0.25 + 0.085 * min(max(map(len, rows)), _LONGEST_LABEL), top=top)
        for place, name in enumerate(names):
            own = [dot for dot in dots if dot.name == name]
            heights = [rows.index(dot.row) + 0.7 * ((place % lanes + 0.5) / lanes - 0.5) for dot in own]
            values, lows, highs = np.array([dot[2:] for dot in own], float).T
            axes.hlines(heights, lows, highs, color=canvas.look(name)["color"], linewidth=1.6)
            axes.plot(values, heights, linestyle="", **canvas.look(name))
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.1, linewidth=0)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(rows)), [shorten(row, _LONGEST_LABEL) for row in rows])
        axes.get_yticklabels()[0].set_fontweight("bold" if rows[0] == ALL_GAMES else "normal")
        axes.grid(axis="x", color=GREY, alpha=0.25, linewidth=0.5)
        axes.tick_params(labeltop=bool(top))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        yield drawing, axes
