"""Picking features by strength, stability and correlation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins.expressions import check_columns
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import Block
from polars_chibin.scan.passes import Accumulator
from polars_chibin.scan.source import Source
from polars_chibin.targets import evidence
from polars_chibin.validation.recall import outcomes, with_fitted_weights
from polars_chibin.validation.samples import count, scan_bins


def screen(
    features: Mapping[str, Feature],
    source: Source,
    min_iv: float | None,
    max_psi: float | None,
    max_corr: float | None,
    alpha: float | None,
) -> pl.DataFrame:
    limits = {"min_iv": min_iv, "max_psi": max_psi, "max_corr": max_corr, "alpha": alpha}
    for option, limit in limits.items():
        if limit is not None and not 0 <= limit <= (
            1 if option in ("max_corr", "alpha") else np.inf
        ):
            raise ValueError(f"{option} is out of range: {limit!r}")
    check_columns([feature.rule for feature in features.values()], source.partitions[0])
    ranked = sorted(features.values(), key=lambda feature: -feature.gain)
    reasons = {
        feature.name: f"IV {feature.gain:.4g} is under {min_iv:g}"
        for feature in ranked
        if min_iv is not None and feature.target.gain_name == "iv" and feature.gain < min_iv
    }
    for feature in ranked:
        if alpha is not None and (p := feature.p_value or 0) >= alpha:
            reasons.setdefault(
                feature.name, f"may be noise: p-value {p:.2g} is not under {alpha:g}"
            )
    source = with_fitted_weights(outcomes(features), source)
    rest = {feature.name: feature for feature in ranked if feature.name not in reasons}
    if rest and max_psi is not None:
        for name, psi in (
            count(rest, source, None, None).stability().select("feature", "psi").rows()
        ):
            if psi > max_psi:
                reasons[name] = f"PSI {psi:.4g} is over {max_psi:g}"
    names = [name for name in rest if name not in reasons]
    if len(names) > 1 and max_corr is not None:
        plan = partial(_Correlations, [features[name].scores for name in names])
        correlations = scan_bins({name: features[name] for name in names}, source, plan).result()
        kept: list[int] = []
        for i, name in enumerate(names):
            rival = max(kept, key=lambda j: abs(correlations[i, j]), default=None)
            if rival is not None and abs(r := correlations[i, rival]) > max_corr:
                reasons[name] = f"correlation {r:.3f} with {names[rival]!r} is beyond {max_corr:g}"
            else:
                kept.append(i)
    return pl.DataFrame(
        [(f.name, f.name not in reasons, reasons.get(f.name)) for f in ranked],
        schema={"feature": pl.String, "keep": pl.Boolean, "reason": pl.String},
        orient="row",
    )


class _Correlations(Accumulator):
    """Weighted sums of the products of each pair among a column of ones and the scores."""

    def __init__(self, scores: Sequence[Floats]) -> None:
        # Means may be large and close together, and their scale does not matter.
        self.scores = [(each - each.mean()) / (np.ptp(each) or 1) for each in scores]
        self.moments = np.zeros((len(scores) + 1,) * 2)

    def add(self, block: Block) -> None:
        values, weights = np.ones((len(self.moments), block.rows)), block.addends[0]
        for row, scores, index in zip(values[1:], self.scores, block.columns, strict=True):
            scores.take(index.to_numpy(), out=row, mode="clip")
        self.moments += (values if weights is None else values * weights) @ values.T

    def merge(self, other: Self) -> None:
        self.moments += other.moments

    def result(self) -> Floats:
        """Correlate the scores; one that is constant correlates with none."""
        if not self.moments[0, 0]:
            raise ChibinError("there are no rows to count")
        moments = self.moments / self.moments[0, 0]
        covariances = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
        spreads = np.sqrt(np.where(covariances.diagonal() > 1e-12, covariances.diagonal(), np.inf))
        return evidence.ratio(covariances, np.outer(spreads, spreads)).clip(-1, 1)
