"""Picking features by strength, stability and correlation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins.expressions import Lookup, check_columns
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError
from polars_chibin.scan.frames import Frame
from polars_chibin.scan.source import Advance, Source
from polars_chibin.targets import evidence
from polars_chibin.validation.samples import count


def screen(
    features: Mapping[str, Feature],
    source: Source,
    min_iv: float | None,
    max_psi: float | None,
    max_corr: float | None,
) -> pl.DataFrame:
    for option, limit in {"min_iv": min_iv, "max_psi": max_psi, "max_corr": max_corr}.items():
        if limit is not None and not 0 <= limit <= (1 if option == "max_corr" else np.inf):
            raise ValueError(f"{option} is out of range: {limit!r}")
    check_columns(features, source.partitions[0])
    ranked = sorted(features.values(), key=lambda feature: -feature.iv)
    reasons = {
        feature.name: f"IV {feature.iv:.4g} is under {min_iv:g}"
        for feature in ranked
        if min_iv is not None and feature.iv < min_iv
    }
    rest = {feature.name: feature for feature in ranked if feature.name not in reasons}
    if rest and max_psi is not None:
        for name, psi in count(rest, source).stability().select("feature", "psi").rows():
            if psi > max_psi:
                reasons[name] = f"PSI {psi:.4g} is over {max_psi:g}"
    names = [name for name in rest if name not in reasons]
    if len(names) > 1 and max_corr is not None:
        correlations = _correlations([features[name] for name in names], source)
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


def _correlations(features: Sequence[Feature], source: Source) -> Floats:
    """Correlate WOE columns; one that is constant correlates with none."""
    columns = [Lookup(feature, pl.Series(feature.woe), lenient=True).on() for feature in features]
    moments = np.sum(list(source.map(_Moments(columns))), axis=0)
    if not moments[0, 0]:
        raise ChibinError("there are no rows to count")
    means = moments[0, 1:] / moments[0, 0]
    covariances = moments[1:, 1:] / moments[0, 0] - np.outer(means, means)
    spreads = np.sqrt(np.where(covariances.diagonal() > 1e-12, covariances.diagonal(), np.inf))
    return evidence.ratio(covariances, np.outer(spreads, spreads)).clip(-1, 1)


@dataclass(frozen=True)
class _Moments:
    """Weighted sums of the products of each pair among a column of ones and `columns`."""

    columns: Sequence[pl.Expr]

    def __call__(self, source: Source, frame: Frame, advance: Advance) -> Floats:
        moments = np.zeros((len(self.columns) + 1,) * 2)
        for columns, _, weights in source.batches(frame, self.columns):
            values = np.array([np.ones(len(columns[0])), *(c.to_numpy() for c in columns)])
            moments += (values if weights is None else values * weights) @ values.T
            advance(len(columns[0]))
        return moments
