"""What a table of effects is expected to look like, with strengths that are learnt from the rows.

Effects are a sum of patterns, the columns of a basis, whose sizes are independent and centred on 0.
A number has a straight line and a step at each cut, and a level has a pattern of its own. Patterns
of one kind share a variance. MacKay's (1992) update finds the one that makes the rows most likely.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polars_chibin.arrays import Floats, Indices, Stored

LINE, STEP, LEVEL, OTHER = range(4)  # the last is for special, missing and unseen bins
# The usual variance of each kind, in squared log odds, and how many patterns it weighs as.
_USUAL, _WEIGHT = np.array([0.5, 0.1, 0.25, 1.0]), np.array([0.1, 0.1, 0.1, 1.0])
# Sizes follow Student's law with these degrees of freedom, so that a few steps may be large.
_FREEDOM = 4
# Of columns of noise with more than a few levels, few get past this.
_FEW_LEVELS, _LEVELS_DOUBT = 12, 3.0
_JITTER = 1e-6  # which makes a covariance invertible, and moves no effect by a hundredth of a point


@dataclass(frozen=True, eq=False)
class Prior:
    basis: Floats  # effect, pattern
    kinds: Indices  # of each pattern
    variances: Floats  # of each kind
    own: Floats  # each pattern's multiple of that

    @classmethod
    def of(cls, patterns: Mapping[int, Stored]) -> Self:
        kinds = np.repeat([*patterns], [each.shape[1] for each in patterns.values()])
        return cls(np.hstack([*patterns.values()]), kinds, _USUAL, np.ones(len(kinds)))

    @classmethod
    def of_feature(cls, sizes: Floats, regular: int, ordered: bool) -> Self:
        """Describe bins with these weights, the regular ones first."""
        each = np.eye(len(sizes))
        if not ordered:
            return cls.of({LEVEL: each[:, :regular], OTHER: each[:, regular:]})
        steps = each[:, :regular] @ centred_steps(sizes[:regular])
        line = steps.sum(axis=1, keepdims=True) / np.sqrt(max(regular - 1, 1))
        return cls.of({LINE: line, STEP: steps, OTHER: each[:, regular:]})

    @cached_property
    def covariance(self) -> Floats:
        return (self.basis * self._each) @ self.basis.T + _JITTER * np.eye(len(self.basis))

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self.covariance).astype(np.float64, copy=False)

    @property
    def doubt(self) -> float:
        """The log Bayes factor to beat, since variances that are learnt flatter noise."""
        stretched = _FREEDOM / 2 * (1 / self.own + np.log(self.own) - 1).sum()  # less likely so
        many = np.count_nonzero(self.kinds == LEVEL) > _FEW_LEVELS
        return float(stretched + _LEVELS_DOUBT * many)

    def learn(self, effects: Floats, covariance: Floats) -> Self:
        """Update the variances from the posterior's mean and covariance."""
        reach = self.precision @ self.basis * self._each
        squares = (effects @ reach) ** 2
        # The share of each pattern's variance that the rows have removed.
        known = (reach * (self.basis - covariance @ reach / self._each)).sum(axis=0).clip(0, 1)
        total, count = (
            np.bincount(self.kinds, x, len(_USUAL)) for x in (squares / self.own, known)
        )
        variances = (total + _WEIGHT * _USUAL) / (count + _WEIGHT)
        expected = squares / variances[self.kinds] + self.own * (1 - known)
        return replace(self, variances=variances, own=(_FREEDOM + expected) / (_FREEDOM + 1))

    @cached_property
    def _each(self) -> Floats:
        return self.variances[self.kinds] * self.own


def centred_steps(sizes: Floats) -> Floats:
    """Make a step at each cut, whose mean over the rows is 0. Their variances add up to about 1."""
    steps = np.tri(len(sizes), max(len(sizes) - 1, 0), -1)
    steps -= sizes @ steps / (sizes.sum() or 1)
    return steps / np.sqrt(max(len(sizes) - 1, 1))  # type: ignore[no-any-return]
