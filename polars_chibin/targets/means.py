"""What the targets share whose bins score a mean."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.targets.base import Sums, Target


@dataclass(frozen=True, kw_only=True)
class MeanTarget(Target):
    gain_name: ClassVar[str] = "explained"
    score_name: ClassVar[str] = "mean"
    weak_gain: ClassVar[float] = 0.002  # about what an IV of 0.02 explains of 10% bads

    @property
    def classes(self) -> tuple[str, ...]:
        return ("count",)

    @property
    def whole(self) -> bool:
        return False

    @abstractmethod
    def mean(self, sums: Sums) -> Floats: ...

    @abstractmethod
    def explained(self, sums: Sums, scores: Floats | None, totals: Sums) -> Floats:
        """Compute each bin's part of the share explained, in a sample with these totals."""

    def gain(self, sums: Sums, scores: Floats | None = None) -> Floats:
        return self.explained(sums, scores, self.totals)

    def scores(self, sums: Sums) -> Floats:
        return np.where(self.rate_terms(sums)[1] > 0, self.mean(sums), self.neutral_score)

    @property
    def neutral_score(self) -> float:
        return float(self.mean(self.totals))

    def means(self, sums: Floats, scores: Floats) -> Floats:
        return scores

    def strength(self, sums: Sums, scores: Floats | None) -> dict[str, Any]:
        parts = self.explained(sums, scores, sums.sum(axis=-1, keepdims=True))
        with np.errstate(invalid="ignore"):
            explained = parts.sum(axis=-1)
        return {"explained": np.where(np.isfinite(explained), explained, np.nan)}
