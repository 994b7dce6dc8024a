"""Preparing unordered levels to be merged like numbers: pool the doubtful ones, then sort."""

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask
from polars_chibin.targets.base import Target
from polars_chibin.targets.chi_square import critical_value

_FEW_LEVELS = 12  # sorting so few adds little noise, and analysts expect to see each
_FEWEST_ROWS = 10  # smaller levels would spoil the chi-square approximation
_OUTSTANDING = 0.01
_ALPHA = 0.001  # strict, since a column of noise that passes gets a large IV


def doubtful(target: Target, sums: Floats) -> Mask:
    """Mark the levels whose rows cannot show that they differ.

    Sorting many levels by their observed rates turns noise into a trend. So a level stays apart
    only if there are few levels, or it differs from the whole even when all levels get a try, or
    the remaining levels really vary and it has the rows to make that variation outweigh its noise.
    """
    if sums.shape[1] <= _FEW_LEVELS or not target.supervised:
        return np.zeros(sums.shape[1], dtype=bool)
    target = target.of(sums)
    tails, rows = target.tails(sums), np.sum(target.effective_rows(sums), axis=0).round(6)
    doubt: Mask = tails.min(axis=0) >= _OUTSTANDING / tails.size  # Bonferroni's correction
    tested = doubt & (rows >= _FEWEST_ROWS)
    doubt[tested] = rows[tested] < _rows_needed(target, sums[:, tested], rows[tested])
    return doubt


def _rows_needed(target: Target, sums: Floats, rows: Floats) -> float:
    """Find the size at which a level's sampling variance equals the true variance of levels."""
    levels, total = len(rows), rows.sum()
    classes = int(sums[: len(target.classes)].any(axis=1).sum())
    each = max(classes - 1, 1)  # degrees of freedom
    if levels < 2 or (chi2 := target.chi_square(sums)) <= critical_value(
        _ALPHA, (levels - 1) * each
    ):
        return np.inf
    # The correlation of two rows of one level, by the method of moments.
    correlation = (chi2 / each - levels + 1) / (total - rows @ rows / total - levels + 1)
    return float(1 / correlation - 1)


def order(target: Target, sums: Floats) -> Indices:
    """Sort levels by rate; with many classes, along the main axis of their class shares.

    Ties keep their order, and so does everything without a target.
    """
    profiles, sizes = target.profile(sums), target.size(sums)
    if len(profiles) <= 2 or not len(sizes):
        return np.argsort(
            (profiles[-1] / (np.nanmax(abs(profiles), initial=0) or 1)).round(12), kind="stable"
        )
    centred = profiles - (profiles @ sizes / sizes.sum())[:, None]
    axis = np.linalg.eigh((centred * sizes) @ centred.T)[1][:, -1]
    axis *= np.sign(axis[abs(axis) > 1e-9][-1])
    return np.argsort((axis @ centred).round(12), kind="stable")
