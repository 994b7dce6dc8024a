"""The loop that counts columns, and counts again more finely, until each has its pre-bins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polars_chibin.arrays import Floats, Stored
from polars_chibin.dtypes import Ordered
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.methods.base import GivenCuts, Quantiles, pool
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.levels.counting import LevelTally
from polars_chibin.prebins.levels.ranking import prebin_levels
from polars_chibin.prebins.numbers.counting import NumberTally
from polars_chibin.prebins.numbers.edges import Edges, Recount, edges_of
from polars_chibin.prebins.numbers.histogram import Histogram
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.blocks import Tally
from polars_chibin.scan.labels import NO_TARGET, Classes, Label, TooFewClassesError, classes_of
from polars_chibin.scan.passes import Counted, Pass
from polars_chibin.scan.source import Source

# Each pass narrows a span at least twofold, and floats have fewer binary orders than this.
_MAX_PASSES = 2200


def prebin(
    source: Source, columns: Sequence[Settings], event: Label
) -> tuple[Sample, dict[str, Prebinned]]:
    by_name = {settings.name: settings for settings in columns}
    counted = Pass({s.name: _plan(s, None) for s in columns}).run(source)
    sample = _sample(source, counted, event)
    done: dict[str, Prebinned] = {}
    for _ in range(_MAX_PASSES):
        plans = {}
        for name, tally in counted.tallies.items():
            outcome = _read(by_name[name], tally, sample)
            if isinstance(outcome, Recount):
                plans[name] = _plan(by_name[name], outcome.thresholds)
            else:
                done[name] = outcome
        if not plans:
            return sample, {name: done[name] for name in by_name}
        first, counted = counted, Pass(plans).run(source)
        if not _same_rows(first, counted):
            break
    raise ChibinError(
        f"the rows changed while {listing(plans)} were being counted again more finely; "
        "collect a frame that is random or still being written before fitting"
    )


def _plan(settings: Settings, thresholds: Stored | None) -> Callable[[], Tally]:
    domain, resolution = settings.domain, settings.method.resolution
    if settings.categorical:
        return partial(LevelTally, settings.name, domain)
    assert isinstance(domain, Ordered)
    specials = [special.values for special in settings.specials]
    tally = partial(NumberTally, settings.name, domain, specials, settings.right_closed)
    if thresholds is None and isinstance(resolution, GivenCuts):
        thresholds = domain.thresholds(domain.cuts(resolution.cuts), settings.right_closed)
    if thresholds is not None:
        return partial(tally, thresholds=thresholds)
    return partial(tally, prebins=resolution.bins if isinstance(resolution, Quantiles) else 100)


def _sample(source: Source, counted: Counted, event: Label) -> Sample:
    if source.target is not None:
        classes = classes_of(counted.weights, event)
    elif counted.rows:
        classes = Classes((None,), NO_TARGET)
    else:
        raise TooFewClassesError("there are no rows to bin")
    if counted.unlabelled:
        warn(f"left out {counted.unlabelled:,} rows whose target is null")
    weight = float(counted.weights.total())
    if not weight < 1e100:
        raise ChibinError(f"the weights sum to {weight:g}; scale them down")
    if source.tallied and weight < counted.rows / 2:
        warn(
            "the counts look like shares, not rows, so few splits can be significant; "
            "scale them to the number of rows"
        )
    return Sample(classes, float(counted.rows), weight, source.tallied)


def _same_rows(first: Counted, second: Counted) -> bool:
    return first.weights.keys() == second.weights.keys() and all(
        np.isclose(weight, second.weights[label], rtol=1e-10, atol=0)
        for label, weight in first.weights.items()
    )


def _read(settings: Settings, tally: Tally, sample: Sample) -> Prebinned | Recount:
    if isinstance(tally, LevelTally):
        return prebin_levels(settings, tally.result(sample.classes.labels), sample)
    assert isinstance(tally, NumberTally)
    histogram, aside = tally.result(sample.classes.labels)
    edges = edges_of(histogram, settings.method.resolution, tally.domain, settings.right_closed)
    if isinstance(edges, Recount):
        return edges
    return _Intervals(settings, pool(histogram.counts, edges.places), aside, histogram, edges)


@dataclass(frozen=True)
class _Intervals(Prebinned):
    settings: Settings
    counts: Floats
    aside: Floats
    histogram: Histogram
    edges: Edges

    def rule(self, boundaries: Sequence[int]) -> dict[str, Any]:
        domain, closed = self.settings.domain, self.settings.right_closed
        assert isinstance(domain, Ordered)
        if self.edges.cuts is not None:
            return {"cuts": tuple(self.edges.cuts[boundary - 1] for boundary in boundaries)}
        places = self.edges.places[np.array(boundaries, dtype=np.intp) - 1]
        gaps = zip(
            self.histogram.high[places - 1].tolist(),
            self.histogram.low[places].tolist(),
            strict=True,
        )
        return {"cuts": tuple(domain.between(low, high, closed) for low, high in gaps)}

    @property
    def why_one_bin(self) -> str:
        if len(self.histogram) == 1 and not self.histogram.mixed[0]:
            return "it has one regular value"
        return "all regular values fall in one pre-bin"
