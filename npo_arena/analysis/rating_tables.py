"""A ranking as tables of text."""

from typing import TYPE_CHECKING

from npo_arena.analysis.tables import Table, table, write_dollars

if TYPE_CHECKING:
    from npo_arena.analysis.ratings import Rating
    from npo_arena.analysis.results import Results


def leaderboard(results: "Results", game: str | None = None) -> Table:
    """Overall, or at one game."""
    rows = results.ratings if game is None else [each for each in results.game_ratings if each.game == game]
    has_tokens, has_dollars = any(each.tokens for each in rows), any(each.tokens and each.dollars != 0 for each in rows)
    return table(
        {
            "Place": str(place),
            "Name": each.name,
            "Rating": f"{each.rating:+z.0f}",
            "95% interval": _write_interval(each),
            "Lead over the next": write_lead(each),
            "Tokens an episode": _write_tokens(each.tokens) if has_tokens else "",
            "Dollars an episode": write_dollars(each.dollars) if has_dollars else "",
        }
        for place, each in enumerate(rows, 1)
    )


def by_game(results: "Results") -> Table:
    return table(
        {"Game": each.game, "Name": each.name, "Rating": f"{each.rating:+z.0f}", "95% interval": _write_interval(each)}
        for each in results.shown_game_ratings
    )


def matches(results: "Results") -> Table:
    return table(
        {"Game": each.game, "Name": each.name, "Against": each.against, "Share of points": f"{each.share:.1%}"}
        | {"Won/drawn/lost": f"{each.won}/{each.drawn}/{each.lost}"}
        for each in results.matches
    )


def write_lead(row: "Rating") -> str:
    return "" if row.lead is None else f"{row.lead:z.0f} ({row.lead_low:+.0f} to {row.lead_high:+.0f})"


def _write_interval(row: "Rating") -> str:
    return "fixed at 0" if row.low == row.high else f"{row.low:+.0f} to {row.high:+.0f}"


def _write_tokens(tokens: float | None) -> str:
    return "unknown" if tokens is None else f"{tokens:,.0f}"
