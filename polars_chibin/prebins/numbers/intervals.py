"""Pre-bins that are intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.dtypes import Ordered
from polars_chibin.methods.base import GivenCuts, Quantiles, Table, pool
from polars_chibin.notes import Note
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.numbers.codes import likely_codes
from polars_chibin.prebins.numbers.edges import Edges, Recount, edges_of
from polars_chibin.prebins.numbers.heaps import without_near_misses
from polars_chibin.prebins.numbers.histogram import Histogram
from polars_chibin.prebins.settings import Settings


def prebin_numbers(
    settings: Settings, histogram: Histogram, others: Floats, sample: Sample
) -> Prebinned | Recount:
    domain = settings.domain
    assert isinstance(domain, Ordered)
    edges = edges_of(
        histogram, resolution := settings.method.resolution, domain, settings.right_closed
    )
    if isinstance(edges, Recount):
        return edges
    beside: dict[int, Decimal] = {}
    if isinstance(resolution, Quantiles) and resolution.bins:
        places, beside = without_near_misses(
            histogram, edges.places, resolution.bins, domain, settings.right_closed, sample
        )
        edges = Edges(places)
    sums = sample.arrange(pool(histogram.sums, edges.places))
    constant = len(histogram) == 1 and not histogram.mixed[0]
    why = Note("one_value" if constant else "one_prebin")
    table = Table(sample.target, sums, sample.arrange(others))
    by_hand = isinstance(resolution, GivenCuts) and resolution.keep_empty
    codes = () if by_hand else likely_codes(histogram, domain, sample)
    return _Intervals(
        table, why, (), codes, 0, domain, settings.right_closed, histogram, edges, beside
    )


@dataclass(frozen=True)
class _Intervals(Prebinned):
    domain: Ordered
    right_closed: bool
    histogram: Histogram
    edges: Edges
    beside: Mapping[int, Decimal]  # the cuts of edges that just miss a heap

    def divide(self, boundaries: Sequence[int]) -> dict[str, Any]:
        if self.edges.cuts is not None:
            return {"cuts": [self.edges.cuts[boundary - 1] for boundary in boundaries]}
        places = self.edges.places[np.array(boundaries, dtype=np.intp) - 1]
        below, above = self.histogram.high[places - 1].tolist(), self.histogram.low[places].tolist()
        gaps = zip(below, above, strict=True)
        roundest = (self.domain.between(*gap, self.right_closed) for gap in gaps)
        return {"cuts": list(map(self.beside.get, places.tolist(), roundest))}
