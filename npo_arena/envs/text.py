"""Boards as text."""

from collections.abc import Iterable, Sequence


def grid(rows: Iterable[Iterable[object]], columns: Sequence[object] = (), labels: Sequence[object] = ()) -> str:
    """Cells separated by spaces, under column names and beside row labels if given."""
    table = [[*map(str, row)] for row in rows]
    if labels:
        table = [[f"{label}:", *row] for label, row in zip(labels, table, strict=True)]
    if columns:
        table.insert(0, [""] * bool(labels) + [*map(str, columns)])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join([" ".join(map(str.rjust, row, widths)) for row in table])
    return "\n".join(map(" ".join, table))
