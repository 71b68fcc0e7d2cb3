"""The charts, drawn once for the page, PNG and PDF."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from npo_arena.analysis.comparison import ALL_GAMES, Comparison
from npo_arena.analysis.rows import Result
from npo_arena.analysis.scores import Entry
from npo_arena.core.text import printable

_INK = "#111213"  # The page puts its own text colour in its place.
_COLOURS = ("#1f83d1", "#e07b00", "#009e73", "#cc5fa0", "#8f77e8", "#a08a00", "#d1483b", "#7d8791")
_MARKERS = "osD^v"
_WIDTH, _TALL, _POINTS = 5.0, 4.0, 17
_HOLLOW = {"fillstyle": "none", "markersize": 8, "markeredgewidth": 1.8}  # So that equal tests both show.
_STYLE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "font.size": 10.5,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


class Charts:
    """Draws the report's charts, and saves each as files."""

    def __init__(self, folder: Path | None, names: Sequence[str]) -> None:
        """Each chart is returned as SVG, and saved if there is a folder. A name has one colour in all."""
        self._folder, self._names = folder, list(dict.fromkeys(names))

    def gains(self, pairs: Sequence[Comparison]) -> str:
        games, names = (list(dict.fromkeys(getattr(each, key) for each in pairs)) for key in ("game", "name"))
        height = max(len(games) * (0.1 * len(names) + 0.14), 1.0)
        with self._chart("gains", height, names, 0.25 + 0.085 * min(max(map(len, games)), 22)) as (axes, svg):
            for place, name in enumerate(names):
                own = [each for each in pairs if each.name == name]
                rows = [games.index(each.game) + 0.7 * ((place + 0.5) / len(names) - 0.5) for each in own]
                widths = [each.score_width if len(games) > 1 else 1 for each in own]
                low, gain, high = np.array([[each.low, each.gain, each.high] for each in own]).T / widths
                axes.hlines(rows, low, high, color=self._look(name)["color"], linewidth=1.6)
                axes.plot(gain, rows, linestyle="", **self._look(name))
            for row in range(0, len(games), 2):
                axes.axhspan(row - 0.5, row + 0.5, color="#888888", alpha=0.1, linewidth=0)
            axes.axvline(0, color=_INK, linewidth=0.8)
            axes.set_yticks(range(len(games)), [_short(game, 22) for game in games])
            axes.get_yticklabels()[0].set_fontweight("bold" if games[0] == ALL_GAMES else "normal")
            axes.grid(axis="x", color="#888888", alpha=0.25, linewidth=0.5)
            axes.tick_params(labeltop=height > _TALL)
            axes.set(ylim=(len(games) - 0.5, -0.5), xlabel="Gain in score")
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            if len(games) > 1:
                axes.xaxis.set(label_text="Gain, as a share of the score's range", major_formatter=PercentFormatter(1))
        return svg[0]

    def curves(self, entries: Sequence[Entry], rows: Sequence[Result]) -> str:
        """Lines are the scores while training; marks are tests."""
        methods = [entry for entry in entries if entry.is_method and entry.point is None]
        with self._chart(f"curves-{entries[0].game}", 2.0, [entry.label for entry in methods], 0.8) as (axes, svg):
            axes.axhline(rows[0].mean, color=_INK, linewidth=0.8, linestyle=":")
            for method in methods:
                look = self._look(method.label)
                for log in method.logs:
                    if len(played := np.array(log.training_scores())):
                        parts = np.array_split(played, max(min(_POINTS, len(played) // 16), 1))
                        axes.plot(
                            *np.array([part.mean(0) for part in parts]).T,
                            color=look["color"],
                            alpha=0.55,
                            marker=".",
                            markersize=3,
                        )
                tests = [
                    row
                    for entry, row in zip(entries, rows, strict=True)
                    if (entry.store, entry.name) == (method.store, method.name)
                ]
                axes.plot([row.spent for row in tests], [row.mean for row in tests], linestyle="", **look | _HOLLOW)
            axes.set(xlabel="Episodes spent", ylabel="Mean score", xlim=(0, None))
        return svg[0]

    def leakage(self, file: str, counts: Mapping[str, Sequence[int]]) -> str:
        with self._chart(f"leakage-{file}", 1.5, list(counts), 0.8, 3) as (axes, svg):
            for place, (kind, values) in enumerate(counts.items()):
                axes.plot(
                    values,
                    label=kind,
                    color=_COLOURS[place],
                    marker=_MARKERS[place],
                    markersize=9 - 1.5 * place,
                    fillstyle="none",
                )
            axes.set(
                xlabel="Version of the prompt", ylabel="Answers in it", ylim=(-0.3, max(map(max, counts.values())) + 1)
            )
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        return svg[0]

    def _look(self, name: str) -> dict[str, Any]:
        place = self._names.index(name)
        colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
        return {"color": colour, "marker": marker, "markersize": 5.5, "label": _short(name, 52)}

    @contextmanager
    def _chart(
        self, file: str, height: float, names: Sequence[str], left: float, columns: int = 4
    ) -> Iterator[tuple[Any, list[str]]]:
        """Lengths are in inches, and fixed, since a layout engine would draw everything twice."""
        columns = max(min(columns, 44 // (max(map(len, names)) + 4)), 1)
        top, bottom, svg = 0.15 + 0.23 * (-(-len(names) // columns) + (height > _TALL)), 0.55, list[str]()
        with rc_context(_STYLE | {"svg.hashsalt": file}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The page draws any script in the browser's own fonts.
            figure = Figure((_WIDTH, total := top + height + bottom))
            axes = figure.add_axes((left / _WIDTH, bottom / total, 1 - (left + 0.25) / _WIDTH, height / total))
            yield axes, svg
            figure.legend(loc="upper center", ncols=columns, borderaxespad=0.1, columnspacing=1.2, handletextpad=0.3)
            figure.savefig(
                text := io.StringIO(),
                format="svg",
                transparent=True,
                metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
            )
            svg.append(text.getvalue()[text.getvalue().index("<svg") :].replace(_INK, "currentColor"))
            if self._folder:
                safe = "".join(mark if mark.isalnum() or mark in "-." else "_" for mark in file)
                figure.savefig(self._folder / f"{safe}.png", dpi=200)
                figure.savefig(self._folder / f"{safe}.pdf")


def _short(name: str, most: int) -> str:
    """The end of a model's name tells the most. A legend would hide a name that begins with an underscore."""
    name = printable(name)
    return " " * name.startswith("_") + name if len(name) <= most else "…" + name[1 - most :]
