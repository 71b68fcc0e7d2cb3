"""What all charts share: their style, each name's colour, and being drawn once for the page, PNG and PDF."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from markupsafe import Markup

from npo_arena.core.text import printable

INK = "#111213"  # The page puts its own text colour in its place.
GREY = "#888888"
COLOURS = ("#1f83d1", "#e07b00", "#009e73", "#cc5fa0", "#8f77e8", "#a08a00", "#d1483b", "#7d8791")
MARKERS = "osD^v"
_WIDTH, _BOTTOM, _LEGEND_LINE, _LEGEND_CHARACTERS = 5.0, 0.55, 0.23, 44
_STYLE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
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


class Drawing:
    """A chart while it is drawn, and its SVG once that is over. Lengths are in inches."""

    svg: Markup

    def __init__(self, figure: Any, height: float) -> None:
        self._figure, self._height = figure, height

    def add_axes(self, left: float, right: float = 0.25, top: float = 0.0) -> Any:
        return self.add_panels(1, 1, left, right, top)[0]

    def add_panels(self, rows: int, columns: int, left: float, right: float, top: float) -> list[Any]:
        """The margins are fixed, since a layout engine would draw everything twice."""
        total = self._figure.get_figheight()
        edges = {"left": left / _WIDTH, "right": 1 - right / _WIDTH, "wspace": 0.5, "hspace": 0.55}
        edges |= {"bottom": _BOTTOM / total, "top": (_BOTTOM + self._height - top) / total}
        return list(self._figure.subplots(rows, columns, squeeze=False, gridspec_kw=edges).flat)


class Canvas:
    """Where a report's charts are drawn. They are also saved, if there is a folder."""

    def __init__(self, folder: Path | None, names: Sequence[str]) -> None:
        self._folder, self._names = folder, list(dict.fromkeys(names))

    def look(self, name: str) -> dict[str, Any]:
        """A name has the same colour and marker in all charts."""
        place = self._names.index(name)
        colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
        return {"color": colour, "marker": marker, "markersize": 5.5, "label": shorten(name, 52)}

    @contextmanager
    def draw(self, file: str, height: float, legend: Sequence[str]) -> Iterator[Drawing]:
        """`legend` has the labels, for which room is left above the height."""
        from matplotlib import rc_context  # It takes a second to load, and some pages have no chart.
        from matplotlib.figure import Figure

        columns = max(min(4, _LEGEND_CHARACTERS // (max(map(len, legend), default=0) + 4)), 1)
        with rc_context(_STYLE | {"svg.hashsalt": file}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The page draws any script in the browser's own fonts.
            figure = Figure((_WIDTH, 0.15 + _LEGEND_LINE * -(-len(legend) // columns) + height + _BOTTOM))
            yield (drawing := Drawing(figure, height))
            if legend:
                figure.legend(
                    loc="upper center", ncols=columns, borderaxespad=0.1, columnspacing=1.2, handletextpad=0.3
                )
            no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata=no_metadata)
            drawing.svg = Markup(text.getvalue()[text.getvalue().index("<svg") :].replace(INK, "currentColor"))
            if self._folder:
                safe = "".join(mark if mark.isalnum() or mark in "-." else "_" for mark in file)
                figure.savefig(self._folder / f"{safe}.png", dpi=200)
                figure.savefig(self._folder / f"{safe}.pdf")


def shorten(name: str, most: int) -> str:
    """The end of a model's name tells the most. A legend would hide a name that begins with an underscore."""
    name = printable(name)
    return " " * name.startswith("_") + name if len(name) <= most else "…" + name[1 - most :]
