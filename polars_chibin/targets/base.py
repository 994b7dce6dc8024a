"""What a kind of target has to offer, and the conventions that all kinds share.

Rows are only ever seen through their *sums*: a few statistics that add up, such as the goods and
the bads. Two bins merge by adding their sums, and so do two partitions.

Every function here takes sums with the statistic first. `sums[0]` is a number if `sums` is a tuple
for one bin, and an array if it is for many, whose bins then run along the last axis. So each
formula is written once, for the loop of ChiMerge and for the arrays of the dynamic programme.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.notes import THIN_CLASS, THIN_ROWS
from polars_chibin.targets.chi_square import StatisticName
from polars_chibin.targets.evidence import quotient, ratio

Sums: TypeAlias = Any
Test: TypeAlias = Callable[[Sums, Sums], float]
Weighting: TypeAlias = Literal["none", "repeats", "sampling"]

# Rates this close, relative to their scale, differ only in how their sums were rounded.
_ROUNDING = 1e-10
# A thin bin keeps its own score only if it differs from the sample at this level.
THIN_ALPHA = 0.01


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """A kind of target, with the totals of the sample that was fitted.

    Sums start with the weight of each class. With sampling weights they end with each class's
    squared weights, and then its unweighted rows.
    """

    weighting: Weighting = "none"
    totals: tuple[float, ...] = ()

    # What bins maximise and what they score, as tables name them. None where there is no rate.
    gain_name: ClassVar[str | None] = None
    score_name: ClassVar[str | None] = None
    risk_sign: ClassVar[int] = 1  # -1 if a higher score is safer
    weak_gain: ClassVar[float] = 0  # the least that is worth a note
    scarce: ClassVar[str | None] = None  # what `scarcest` counts, in the words of a note
    supervised: ClassVar[bool] = True
    noun: ClassVar[str] = "classes"

    def of(self, sums: Sums) -> Self:
        """Describe the sample whose bins have these sums."""
        return replace(self, totals=tuple(sums.sum(axis=-1).tolist()))

    @property
    @abstractmethod
    def classes(self) -> tuple[str, ...]:
        """Name the classes that are summed apart. Where there are none, all rows are one."""

    @property
    def value_sums(self) -> int:
        """How many statistics follow the weights."""
        return 0

    @property
    def varies(self) -> bool:
        """Whether the sample's rows differ in their outcome."""
        return True

    @property
    def statistics(self) -> int:
        return len(self.classes) * (3 if self.weighting == "sampling" else 1) + self.value_sums

    @property
    def freedom(self) -> int:
        """The degrees of freedom of a test between two bins."""
        return max(len(self.classes) - 1, 1)

    @property
    def whole(self) -> bool:
        """Whether sums are counts of rows, which integers hold exactly."""
        return self.weighting == "none"

    def size(self, sums: Sums) -> Any:
        """Weigh the rows."""
        return sum(sums[: len(self.classes)])

    def rows(self, sums: Sums) -> Any:
        """Count the rows of each class, without their sampling weights."""
        classes = len(self.classes)
        return sums[-classes:] if self.weighting == "sampling" else sums[:classes]

    def squared_weights(self, sums: Sums) -> Any:
        classes = len(self.classes)
        return sums[-2 * classes : -classes] if self.weighting == "sampling" else sums[:classes]

    def effective_rows(self, sums: Sums) -> Any:
        """Count for each class the equally weighted rows that would say as much (Kish)."""
        if self.weighting != "sampling":
            return self.rows(sums)
        squares = self.squared_weights(sums)
        return [
            quotient(weight * weight, squares[k]) for k, weight in enumerate(sums[: len(squares)])
        ]

    def scarcest(self, sums: Sums) -> Any:
        """Count what `min_class_count` limits."""
        return math.inf

    def possible(self, sums: Floats) -> bool:
        """Tell whether sums from a file could be those of a sample."""
        counts = np.array(
            [*sums[: len(self.classes)], *self.squared_weights(sums), *self.rows(sums)]
        )
        filled = (counts > 0).reshape(3, -1)
        return bool(
            (abs(sums) < 1e200).all()
            and ((counts >= 0) & (counts[0] < 1e100)).all()
            and counts.any(axis=1).all()
            and (filled == filled[0]).all()
        )

    def rate_terms(self, sums: Sums) -> tuple[Any, Any]:
        """Give the numerator and the denominator of the rate that a trend speaks of."""
        raise NotImplementedError

    def rate(self, sums: Sums) -> Floats:
        return ratio(*self.rate_terms(sums))

    @cached_property
    def tolerance(self) -> float:
        """The greatest gap between two rates that are equal."""
        return _ROUNDING * float(self.rate(self.totals))

    def profile(self, sums: Sums) -> Floats:
        """Place bins, with a coordinate first, so that alike ones are near each other."""
        return self.rate(sums)[None]

    @abstractmethod
    def test(self, statistic: StatisticName = "pearson") -> Test:
        """Make the statistic of two single bins. It is chi-square where they do not differ."""

    def differ(self, left: Sums, right: Sums, critical: float) -> Mask:
        """Tell for arrays of bins whether the default statistic is above `critical`."""
        raise NotImplementedError

    @abstractmethod
    def chi_square(self, sums: Floats) -> float:
        """Test whether bins, none of them empty, differ at all. Noise adds 1 for each freedom."""

    def deviance(self, sums: Floats) -> float:
        """Test the same by a statistic whose tail holds up in bins that expect few events."""
        return self.chi_square(sums)

    @abstractmethod
    def tails(self, sums: Floats) -> Floats:
        """Find the chance of each bin straying this far from the sample, in each direction."""

    def stands_out(self, sums: Floats) -> bool:
        """Test in both directions whether a single bin differs from the sample."""
        return bool(2 * self.tails(sums).min() < THIN_ALPHA)

    def thin(self, sums: Floats) -> Mask:
        rows, scarcest = sum(self.effective_rows(sums)), self.scarcest(sums)
        return np.asarray((rows < THIN_ROWS - 1e-6) | (scarcest < THIN_CLASS - 1e-6))

    def doubtful(self, sums: Floats) -> Mask:
        """Mark the bins that are thin, and do not show that they differ from the sample."""
        doubtful = self.thin(sums)
        for index in np.flatnonzero(doubtful & (self.size(sums) > 0)):
            doubtful[index] = not self.stands_out(sums[:, [index]])
        return doubtful

    def gain(self, sums: Sums, scores: Floats | None = None) -> Floats:
        """Compute each bin's part of what bins maximise, if it scores its own rate or `scores`."""
        raise NotImplementedError

    def scores(self, sums: Sums) -> Floats:
        """Compute what each bin's own rows say that it should score."""
        raise NotImplementedError

    @property
    def neutral_score(self) -> float:
        """What the whole sample scores."""
        raise NotImplementedError

    def cautious_scores(self, sums: Floats, trusted: int = 0) -> Floats:
        """Compute scores, which are neutral for doubtful bins after the first `trusted`."""
        scores = self.scores(sums)
        scores[trusted:][self.doubtful(sums[:, trusted:])] = self.neutral_score
        return scores

    def means(self, sums: Floats, scores: Floats) -> Floats:
        """Give the rate that each bin's score stands for."""
        raise NotImplementedError

    def riskiest(self, scores: Floats) -> float:
        return float(self.risk_sign * (self.risk_sign * scores).max())

    @abstractmethod
    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        """Make the columns of a table of bins, of any sample. Counts are integers if `whole`."""

    def strength(self, sums: Sums, scores: Floats | None) -> dict[str, Any]:
        """Measure how well a feature's bins, and its scores if it has any, do on any sample."""
        return {}


def typed_counts(counts: Floats, whole: bool) -> Any:
    integers = whole and abs(counts).max(initial=0) < 2**63 and (counts == counts.round()).all()
    return counts.astype(np.int64) if integers else counts
