"""Preparing unordered levels to be merged like numbers: pool the doubtful ones, then sort."""

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask
from polars_chibin.targets.base import Target
from polars_chibin.targets.chi_square import critical_value

_FEW_LEVELS = 12  # sorting so few adds little noise, and analysts expect to see each
_FEWEST_ROWS = 10  # smaller levels would spoil the chi-square approximation
_ALPHA = 0.001  # strict, since a column of noise that passes gets a large IV


def doubtful(rows: Floats) -> Mask:
    """Mark the levels whose unweighted class counts cannot show that they differ.

    Sorting many levels by their observed bad rates turns noise into a trend. So a level stays apart
    only if there are few levels, or it differs from the whole even when all levels get a try, or
    the remaining levels really vary and it has the rows to make that variation outweigh its noise.
    """
    if len(rows) <= _FEW_LEVELS:
        return np.zeros(len(rows), dtype=bool)
    sizes = rows.sum(axis=1)
    doubt = ~_outstanding(rows)
    tested = doubt & (sizes >= _FEWEST_ROWS)
    doubt[tested] = sizes[tested] < _rows_needed(rows[tested])
    return doubt


def _outstanding(rows: Floats) -> Mask:
    """Run exact binomial tests for an excess of each class, with Bonferroni's correction."""
    from scipy.special import betainc  # slow to import

    sizes, shares = rows.sum(axis=1, keepdims=True), rows.sum(axis=0) / rows.sum()
    cutoff = 10 * _ALPHA / rows.size
    # The tail is at least the chance that the first so many rows are all of the class.
    level, kind = np.nonzero((rows > sizes * shares) & (shares**rows < cutoff))
    hits = rows[level, kind]
    tails = betainc(hits, sizes[level, 0] - hits + 1, shares[kind])
    marked = np.zeros(len(rows), dtype=bool)
    marked[level[tails < cutoff]] = True
    return marked


def _rows_needed(rows: Floats) -> float:
    """Find the size at which a level's sampling variance equals the true variance of levels."""
    rows = rows[:, rows.sum(axis=0) > 0]
    levels, classes = rows.shape
    if levels < 2 or classes < 2:
        return np.inf
    sizes, total = rows.sum(axis=1), rows.sum()
    expected = np.outer(sizes, rows.sum(axis=0) / total)
    chi2, freedom = ((rows - expected) ** 2 / expected).sum(), (levels - 1) * (classes - 1)
    if chi2 <= critical_value(_ALPHA, freedom):
        return np.inf
    # The correlation of two rows of one level, by the method of moments.
    correlation = (chi2 - freedom) / (classes - 1) / (total - sizes @ sizes / total - levels + 1)
    return float(1 / correlation - 1)


def order(target: Target, sums: Floats) -> Indices:
    """Sort levels by rate; with many classes, along the main axis of their class shares.

    Ties keep their order, and so does everything without a target.
    """
    profiles, sizes = target.profile(sums), target.size(sums)
    if len(profiles) <= 2 or not len(sizes):
        return np.argsort(profiles[-1].round(13), kind="stable")
    centred = profiles - (profiles @ sizes / sizes.sum())[:, None]
    axis = np.linalg.eigh((centred * sizes) @ centred.T)[1][:, -1]
    axis *= np.sign(axis[abs(axis) > 1e-9][-1])
    return np.argsort((axis @ centred).round(12), kind="stable")
