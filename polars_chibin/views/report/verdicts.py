"""The lights of every sample and period, and the sections that show them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from polars_chibin.notes import THIN_ROWS
from polars_chibin.views.figures import BAD, GOOD, INK, Columns, Panel, Series
from polars_chibin.views.report import checks
from polars_chibin.views.report.checks import CHANCE, FALL, FEWEST, GAP, PSI, Baseline, Reversal
from polars_chibin.views.report.document import (
    Block,
    Column,
    Level,
    Light,
    Section,
    Table,
    filled,
    rows_to_columns,
)
from polars_chibin.views.report.samples import Counts, Sample

_TITLES = {
    "gini_fall": "fall in Gini",
    "calibration_gap": "calibration gap",
    "psi": "score PSI",
    "drift": "highest feature PSI",
    "reversals": "reversals",
}
_NOISE = (
    f"A light turns only if its figure is also more than noise: p under {CHANCE.watch} for Watch, "
    f"and under {CHANCE.act} for Act, allowing for the number of tests. "
    f"Unsure means that it is past a limit but may be noise, or that there are under {FEWEST} "
    "goods or bads. A blank has nothing to test, as where there are no outcomes."
)


class Lights:
    """The verdicts on a sample: a value for each of its periods, or one for the whole."""

    def __init__(self, counts: Counts, baseline: Baseline) -> None:
        groups = counts.bins.sums.shape[1]
        tests = groups * len(_TITLES)  # a reader sees whether any of them turns
        scores = counts.scores and checks.score_lights(counts.scores, baseline, tests)
        self.scores = scores or [{}] * groups
        self.drift = checks.drift_lights(counts.bins, baseline.bins, tests)
        self.reversals = checks.reversals(counts.bins, tests)

    @cached_property
    def rows(self) -> list[dict[str, Light | None]]:
        return [
            scores
            | {"drift": max(each[group] for each in self.drift.values())}
            | {
                "reversals": checks.flagged(
                    _levels(each[group] for each in self.reversals.values())
                )
            }
            for group, scores in enumerate(self.scores)
        ]


class Judged:
    """A sample with its lights."""

    def __init__(self, sample: Sample, baseline: Baseline) -> None:
        self.sample, self.name = sample, sample.name
        self.whole = Lights(sample.whole, baseline)
        self.by_period = sample.by_period and Lights(sample.by_period, baseline)

    def reversals(self) -> Iterator[tuple[str, str | None, Reversal]]:
        """List each feature's verdicts: on the whole sample, and then on each period."""
        for lights, periods in ((self.whole, [None]), (self.by_period, self.sample.periods)):
            for feature, found in lights.reversals.items() if lights else ():
                for period, reversal in zip(periods, found, strict=True):
                    if reversal:
                        yield feature, period, reversal

    def row(self) -> dict[str, Any]:
        row = self.whole.rows[0] | {
            "reversals": checks.flagged(r.level for *_, r in self.reversals())
        }
        if self.by_period:
            worst = (max(_levels(each.values())) for each in self.by_period.rows)
            row["periods"] = checks.flagged(worst)
        return {"sample": self.name, **row}


def verdict(judged: Sequence[Judged], by: str | None, baseline: str, rate: str) -> Section:
    """Lay out the lights of each sample, their limits, each feature's drift, and the reversals."""
    cells = rows_to_columns([each.row() for each in judged])
    columns = _columns(cells, {"periods": "periods flagged"})
    limits = [row for name, row in _limits(baseline).items() if any(cells.get(name, ()))]
    titles = ("check", Level.WATCH.word, Level.ACT.word, "what it is")
    table = Table(
        [Column(*each) for each in zip(titles, zip(*limits, strict=True), strict=True)], "Limits"
    )
    blocks = [Table(columns), table, _NOISE, _drift(judged, by), *_reversals(judged, by, rate)]
    return Section("Verdict", blocks)


def periods(judged: Sequence[Judged], by: str, sizes: Mapping[str, list[Any]]) -> Section:
    """Lay out each period's figures, which `sizes` has, and its lights."""
    lights = [row for each in judged if each.by_period for row in each.by_period.rows]
    keys = {name: sizes[name] for name in ("sample", "period")}
    judgements = Table(_columns(keys | rows_to_columns(lights), {"period": by}), "Lights")
    figures = Table(_columns(sizes, {"period": by}), "Figures")
    return Section("Periods", [judgements, *_trends(by, sizes), figures])


def _trends(by: str, cells: Mapping[str, list[Any]]) -> Iterator[Columns]:
    def series(name: str, colour: str, title: str | None = None) -> list[Series]:
        values = np.array(cells.get(name, [None]), dtype=float)
        thin = np.array(cells.get("rows", cells["count"])) < THIN_ROWS
        known = np.isfinite(values).any()
        return [Series(title or name.replace("_", " "), values, colour, thin)] * bool(known)

    where = cells["period"], cells["sample"]
    rates = Panel("bad rate", series("bad_rate", BAD) + series("predicted", INK), percent=True)
    lines = rates if rates.series else Panel("mean", series("mean", INK), from_zero=False)
    rows = Panel("rows", series("count", GOOD, "rows"), stacked=True)
    title = f"Rows{' and outcomes' * bool(lines.series)}, by {by}"
    yield Columns(title, *where, lines if lines.series else None, rows, by)
    if gini := series("gini", INK, "Gini"):
        yield Columns(f"Gini, by {by}", *where, Panel("Gini", gini), None, by)


def _columns(cells: Mapping[str, list[Any]], titles: Mapping[str, str]) -> list[Column]:
    return filled(
        [Column.of(name, own, {**_TITLES, **titles}.get(name)) for name, own in cells.items()]
    )


def _limits(baseline: str) -> dict[str, tuple[str, ...]]:
    """Give each check's name, its two limits, and what it measures."""
    fall, gap = [f"from {each:.0%}" for each in FALL], [f"from ±{each:.0%}" for each in GAP]
    psi, index = [f"from {each:.2f}" for each in PSI], "The population stability index over"
    return {
        "gini_fall": ("fall in Gini", *fall, f"The share of the Gini of {baseline} that is lost"),
        "calibration_gap": ("calibration gap", *gap, "The bad rate over the predicted one, less 1"),
        "psi": ("score PSI", *psi, f"{index} the deciles of {baseline}"),
        "drift": ("feature PSI", *psi, f"{index} a feature's bins, against the fit"),
        "reversals": (
            "reversal",
            "clear loss",
            "clear reversal",
            "Riskier bins did better than safer ones. A clear loss is below the fit beyond noise",
        ),
    }


def _drift(judged: Sequence[Judged], by: str | None) -> Table:
    names = sorted(
        judged[0].whole.drift,
        key=lambda n: max(each.whole.drift[n][0] for each in judged),
        reverse=True,
    )
    columns = [Column("feature", names)]
    columns += [
        Column.of("psi", [each.whole.drift[n][0] for n in names], each.name) for each in judged
    ]
    if by is not None:
        worst = [
            max(
                (light, f"{each.name} {period}")
                for each in judged
                if each.by_period
                for light, period in zip(
                    each.by_period.drift[name], each.sample.periods, strict=True
                )
            )
            for name in names
        ]
        lights, where = zip(*worst, strict=True)
        columns += [Column.of("psi", lights, f"worst {by}"), Column("in", where)]
    return Table(columns, "Each feature's drift (PSI)")


def _reversals(judged: Sequence[Judged], by: str | None, rate: str) -> Iterator[Block]:
    found = [(each.name, *one) for each in judged for one in each.reversals()]
    if not found:
        return
    turned = sorted(
        (row for row in found if row[3].level >= Level.WATCH), key=lambda row: -row[3].level
    )
    noise = [row for row in found if row[3].level == Level.UNSURE]
    if turned:
        yield _reversal_table(turned, by, rate, "Reversals")
    else:
        yield "No feature reverses by more than noise."
    if noise:
        yield f"Of {len(found):,} comparisons, {len(noise):,} showed a reversal that may be noise."
        yield _reversal_table(noise, by, rate, "Reversals that may be noise")._replace(folded=True)


def _reversal_table(rows: Sequence[Any], by: str | None, rate: str, title: str) -> Table:
    samples, features, periods, found = zip(*rows, strict=True)
    name = rate.replace("_", " ")
    columns = [
        Column("feature", features),
        Column("sample", samples),
        *[Column(by or "", ["all" if each is None else each for each in periods])]
        * (by is not None),
        Column.of(rate, [each.high for each in found], f"{name} of riskier bins"),
        Column.of(rate, [each.low for each in found], f"{name} of safer bins"),
        Column("light", [Light(each.level, None) for each in found]),
    ]
    return Table(columns, title)


def _levels(lights: Any) -> list[Level]:
    return [each.level for each in lights if each]
