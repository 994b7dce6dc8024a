"""What the methods that split from the top down have in common."""

import math
from dataclasses import dataclass

from polars_chibin.arrays import Floats
from polars_chibin.methods import checks
from polars_chibin.methods.base import Prebins, SingleMethod

# Scores this close, relatively, differ by rounding alone.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Splitting(SingleMethod):
    max_bins: int | None = None
    prebins: Prebins = 1000

    def __post_init__(self) -> None:
        checks.whole_number(self, "max_bins", 1, optional=True)
        checks.prebins(self)

    @property
    def cap(self) -> float:
        return self.max_bins or math.inf


def first_best(scores: Floats) -> int:
    """Find the leftmost of the highest scores."""
    best = scores.max()
    return int((scores >= best - ROUNDING * abs(best)).argmax())
