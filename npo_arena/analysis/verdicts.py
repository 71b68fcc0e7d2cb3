"""What a study found, in sentences: who is best, by how much, and how sure that is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from npo_arena.analysis.comparison import ALL_GAMES, TRAINED_GAMES, UNSEEN_GAMES, Comparison
from npo_arena.analysis.ratings import Rating
from npo_arena.analysis.rows import Result

if TYPE_CHECKING:
    from npo_arena.analysis.results import Results

_MOST_NAMED = 4


class Headline(NamedTuple):
    """A claim, and the figures behind it."""

    claim: str
    evidence: str = ""


def find_winner(results: "Results") -> Headline:
    if results.ratings:
        return _describe_ranking(results.ratings)
    compared = results.overall or (results.pairs if len({each.game for each in results.pairs}) == 1 else ())
    if compared:
        return _describe_comparisons(compared)
    if results.pairs:
        return Headline("No two were compared at every game.", "Each game has its own verdicts below.")
    if len(names := {row.name for row in results.rows}) != 1:
        return Headline("No two finished tests can be paired." if names else "No result is finished yet.")
    return _describe_alone(results.rows)


def _describe_alone(rows: Sequence[Result]) -> Headline:
    result = f"played {len(rows)} games" if rows[1:] else f"scores {rows[0].mean:.3f} at {rows[0].game}"
    evidence = "There is no other agent to compare it with."
    if skills := [row.skill for row in rows if row.skill is not None]:
        skill = f"{'mean ' if skills[1:] else ''}skill is {fmean(skills):z.2f}"
        evidence = f"Its {skill}, where random play has 0 and the reference 1. {evidence}"
    return Headline(f"{rows[0].name} {result}.", evidence)


def _describe_ranking(ratings: Sequence[Rating]) -> Headline:
    best, second = ratings[:2]
    lead = f"{best.lead:z.0f} Elo points (95% interval {best.lead_low:+.0f} to {best.lead_high:+.0f})"
    return Headline(_claim(best.name, best.level_with), f"It leads {second.name} by {lead}.")


def _describe_comparisons(compared: Sequence[Comparison]) -> Headline:
    sides = [side for each in compared for side in (each, each.reverse())]
    names = list(dict.fromkeys(name for each in compared for name in (each.against, each.name)))
    by_name = {name: [side for side in sides if side.name == name] for name in names}
    best = max(
        names,
        key=lambda name: (
            min(side.gain for side in by_name[name]) >= 0,
            len(by_name[name]),
            min(side.gain for side in by_name[name]),
        ),
    )
    closest = min(by_name[best], key=lambda side: side.gain)
    beaten = {side.against for side in by_name[best] if side.verdict == "better"}
    level = [name for name in names if name != best and name not in beaten]
    return Headline(_claim(best, level), f"Its gain over {closest.against} is {_write_gain(closest)}.")


def _claim(best: str, level: Sequence[str]) -> str:
    if not level:
        return f"{best} is best."
    others = ", ".join(level[:_MOST_NAMED]) + (f" and {len(level) - _MOST_NAMED} more" if level[_MOST_NAMED:] else "")
    return f"No clear winner: {best} cannot be told apart from {others}."


def _write_gain(each: Comparison) -> str:
    form, unit = (
        ("+z.1%", " of the score's range") if each.game in (ALL_GAMES, TRAINED_GAMES, UNSEEN_GAMES) else ("+z.3f", "")
    )
    return (
        f"{each.gain:{form}}{unit} (corrected 95% interval {each.corrected_low:{form}} to {each.corrected_high:{form}})"
    )


def list_verdicts(results: "Results") -> Iterator[str]:
    """A sentence for each name against the first row."""
    across = {(each.name, each.against): each for each in results.overall}
    firsts = {(row.game, row.name) for row in results.rows if row.verdict == "baseline"}
    for name, against in dict.fromkeys(
        (each.name, each.against) for each in results.pairs if (each.game, each.against) in firsts
    ):
        own = [each for each in results.pairs if (each.name, each.against) == (name, against)]
        counts, main = Counter(each.verdict for each in own), across.get((name, against), own[0])
        is_detected = main.verdict in ("better", "worse")
        claim = (
            f"{name} is {main.verdict} than {against}" if is_detected else f"{name} and {against} cannot be told apart"
        )
        tally = " and ".join(f"{verdict} at {counts[verdict]}" for verdict in ("better", "worse") if counts[verdict])
        tally = f"{tally or 'detectably different at none'} of {len(own)} games"
        if (name, against) in across:
            yield f"{claim} overall ({main.gain:+.1%} of the score's range). It is {tally}."
        elif len(own) == 1:
            yield f"{claim} at {main.game} ({main.gain:+.3f})."
        else:
            yield f"Against {against}, {name} is {tally}."
    for each in (*results.trained, *results.unseen) if results.unseen else ():
        if each.against == results.rows[0].name:
            yield f"On the {each.game.lower()}, {each.name} gains {_write_gain(each)}: {each.verdict}."
    for name in dict.fromkeys(row.name for row in results.rows):
        if games := [row.game for row in results.rows if row.name == name and row.full_verdict != row.verdict]:
            yield f"At {', '.join(games)}, its gain leaves {name} no better than blind, which never reads the board."
