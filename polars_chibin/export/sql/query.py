"""A card as one query, in steps that a reviewer can follow."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count

from polars_chibin.errors import ChibinError
from polars_chibin.export.sql.writer import Writer, addends
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.scaling import Scale

_STEPS = ("points", "gap", "place")
_LONGEST_STEM = 40  # with its ending, it fits every database's limit on names


def select(
    writer: Writer, points: Points, table: str, keep: Sequence[str] | None, outputs: Sequence[str]
) -> str:
    """Write the query, whose `outputs` name the score, the probability and each reason."""
    read = [column for rule in points.rules.values() for column in rule.columns]
    keep = [name for name in read if name.lower() not in outputs] if keep is None else keep
    for name in keep:
        if name.lower() in outputs:
            raise ChibinError(f"the query makes its own {name!r}; leave it out", option="keep")
    kept = [writer.column(name) for name in dict.fromkeys(keep)]
    stems, scale = _stems(points.rules, [*keep, *read]), points.scale
    score, probability, *ranked = map(writer.alias, outputs)

    cases, gaps = [], []
    for name, stem in stems.items():
        units = addends(points.units[name], scale.decimals)
        case = writer.case(writer.branches(points.rules[name]), units, indent="    ")
        cases.append(f"{case} AS {stem}_points")
        gaps.append(f"{writer.literal(max(units))} - {stem}_points AS {stem}_gap")
    total = " + ".join(f"{stem}_points" for stem in stems.values())
    unit = ""
    if scale.decimals:
        total = f"({total}) / {writer.literal(10.0**scale.decimals)}"
        unit = f", in units of {10**-scale.decimals:.{scale.decimals}f} so that they add exactly"

    source = ".".join(map(writer.name, table.split(".")))
    steps = {
        "points": (f"Each feature's points{unit}. The first test that holds decides.", cases),
        "scores": ("The score.", [f"{total} AS {score}"]),
    }
    if ranked:
        note = "The score, and how far each feature is below its best points."
        steps["scores"] = (note, steps["scores"][1] + gaps)
        note = "The features that are below their best, from the furthest. Ties keep this order."
        steps["places"] = (note, [score, *_places([*stems.values()])])
    parts = []
    for name, (note, columns) in steps.items():
        body = _select([*kept, *columns], source, "  ")
        fence = f"\n  {writer.fence}" if ranked and writer.fence else ""
        parts.append(f"{(source := f'chibin_{name}')} AS (\n  -- {note}\n{body}{fence}\n)")

    columns = [*kept, score, f"{_probability(writer, scale, score)} AS {probability}"]
    for rank, output in enumerate(ranked, 1):
        tests = [f"{score} IS NULL THEN NULL"]
        tests += (f"{stem}_place = {rank} THEN {writer.literal(n)}" for n, stem in stems.items())
        columns.append("CASE" + "".join(f"\n    WHEN {t}" for t in tests) + f"\n  END AS {output}")
    return "WITH " + ",\n".join(parts) + "\n" + _select(columns, source, "")


def _select(columns: Iterable[str], source: str, indent: str) -> str:
    listed = ",".join(f"\n{indent}  {column}" for column in columns)
    return f"{indent}SELECT{listed}\n{indent}FROM {source}"


def _places(stems: Sequence[str]) -> Iterable[str]:
    """Rank each feature by counting those that come before it."""
    for own, stem in enumerate(stems):
        before = (
            f"\n      + CASE WHEN {other}_gap {'>=' if place < own else '>'} {stem}_gap "
            "THEN 1 ELSE 0 END"
            for place, other in enumerate(stems)
            if place != own
        )
        yield f"CASE WHEN {stem}_gap > 0 THEN 1{''.join(before)}\n    END AS {stem}_place"


def _probability(writer: Writer, scale: Scale, score: str) -> str:
    figures = (1.0, 2.0, scale.odds, scale.points - scale.remainder, scale.pdo)
    one, two, odds, points, pdo = map(writer.literal, figures)
    return f"{one} / (1 + {odds} * POWER({two}, ({score} - {points}) / {pdo}))"


def _stems(features: Iterable[str], columns: Collection[str]) -> dict[str, str]:
    """Begin the names of each feature's steps with a word that needs no quotes, and is its own."""
    taken, stems = {column.lower() for column in columns}, {}
    for place, name in enumerate(features, 1):
        word = re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")[:_LONGEST_STEM]
        for stem in chain([word], (f"feature_{number}" for number in count(place))):
            own = {f"{stem}_{step}" for step in _STEPS}
            if stem[:1].isalpha() and not own & taken:
                break
        stems[name], taken = stem, taken | own
    return stems
