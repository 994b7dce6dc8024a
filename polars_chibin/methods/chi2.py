"""The Chi2 family: ChiMerge on all features at once, until the data would lose its consistency."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from polars_chibin.arrays import Floats, Indices
from polars_chibin.methods import checks, consistency
from polars_chibin.methods.base import Choice, JointMethod, Prebins, Table
from polars_chibin.methods.chain import Chain, replay
from polars_chibin.methods.consistency import Cells
from polars_chibin.notes import Note
from polars_chibin.targets.base import Sums, Target, Test
from polars_chibin.targets.chi_square import critical_value

# The papers start at 0.5 and leave the rest open.
_LEVELS = (0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.01, 0.005, 0.001, 1e-4, 1e-5)


def _threshold(level: int, freedom: int) -> float:
    """Find the chi-square threshold of a level. Past the last it grows by half each time."""
    beyond = max(level - len(_LEVELS) + 1, 0)
    return critical_value(_LEVELS[level - beyond], freedom) * 1.5**beyond


class _Chi2Family(JointMethod):
    prebins: Prebins
    _measure_name: ClassVar[str]

    def __post_init__(self) -> None:
        checks.prebins(self)

    def choose_all(self, tables: Sequence[Table], cells: Indices, counts: Floats) -> list[Choice]:
        data, target = Cells(cells, counts), tables[0].target
        measure = self._measure(data.counts)
        limit, notes = self._limit(measure(data.counts))
        levels = math.inf
        if measure(data.counts.sum(axis=0, keepdims=True)) <= limit + 1e-12:
            # This limit would let every feature go, however strong, so significance has to stop it.
            levels = len(_LEVELS)
            notes += (Note("idle_limit", measure=self._measure_name, alpha=_LEVELS[-1]),)
        features = [Chain(table.bins()) for table in tables]

        def breaks(merged: Cells) -> bool:
            return measure(merged.counts) > limit + 1e-12

        def safe_part(data: Cells, i: int, gone: list[int]) -> tuple[list[int], Cells]:
            """Undo the merge that breaks the limit, and those after it."""
            data = data.without({i: []})  # in the order that makes each try quick
            safe, unsafe = 0, len(gone)
            while unsafe - safe > 1:
                middle = (safe + unsafe + 1) // 2
                if breaks(merged := data.without({i: gone[safe:middle]})):
                    unsafe = middle
                else:
                    safe, data = middle, merged
            return gone[:safe], data

        # Phase 1: one significance level for all features, lowered while the data stays consistent.
        level = 0
        while level < levels and any(len(feature) > 1 for feature in features):
            due = {i: self._due(feature, target, level) for i, feature in enumerate(features)}
            merged = data.without({i: gone for i, gone in due.items() if gone})
            if breaks(merged):
                break
            data, level = merged, level + 1
            for i, gone in due.items():
                features[i].merge_all(gone, "phase 1")

        # Phase 2: each feature in turn goes a level further, until one of its merges breaks it.
        mergeable = [i for i, feature in enumerate(features) if len(feature) > 1]
        for own_level in itertools.count(level):
            if not mergeable or own_level >= levels:
                break
            for i in list(mergeable):
                gone = self._due(features[i], target, own_level)
                merged = data.without({i: gone} if gone else {})
                if broken := breaks(merged):
                    gone, merged = safe_part(data, i, gone)
                data = merged
                features[i].merge_all(gone, "phase 2")
                if broken or len(features[i]) == 1:
                    mergeable.remove(i)

        return [
            Choice(
                feature.starts()[1:],
                history=partial(replay, table, feature.merges, partial(self._test, target)),
                notes=notes,
                why_one_bin=Note("deselected", measure=self._measure_name),
            )
            for feature, table in zip(features, tables, strict=True)
        ]

    def _due(self, feature: Chain, target: Target, level: int) -> list[int]:
        """List the boundaries that ChiMerge removes at this level, in order."""
        chain, starts = Chain(feature.bins()), feature.starts()
        for margin, boundary in chain.weakest(self._margin(level, target)):
            if margin > 0:
                break
            chain.merge(boundary, "")
        return [starts[boundary] for boundary, _ in chain.merges]

    def _limit(self, start: float) -> tuple[float, tuple[Note, ...]]:
        return start, ()

    def _test(self, target: Target) -> Test:
        return target.test()

    @abstractmethod
    def _margin(self, level: int, target: Target) -> Test:
        """Measure how far a pair is above the threshold; the lowest merges first."""

    @abstractmethod
    def _measure(self, start: Floats) -> Callable[[Floats], float]:
        """Choose the measure of inconsistency. It takes the classes of each group of equal rows."""


@dataclass(frozen=True)
class Chi2(_Chi2Family):
    """Merge all features jointly while their inconsistency rate allows (Liu and Setiono 1995).

    A feature that ends with one bin has been deselected.

    Parameters
    ----------
    max_inconsistency
        The highest share of rows that may disagree with the majority of rows in the same bins.
    prebins
        The starting bins, as for `ChiMerge`.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": range(30), "noise": [0, 1] * 15, "kind": sorted("abc" * 10)})
    >>> bins = frame.chibin.fit(target="kind", method=cb.Chi2())
    >>> bins["x"].cuts, bins["noise"].cuts
    ([9, 19], [])
    """

    max_inconsistency: float = 0.05
    prebins: Prebins = 1000
    _measure_name: ClassVar[str] = "inconsistency limit"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.share(self, "max_inconsistency")

    def _test(self, target: Target) -> Test:
        # The paper expects 0.1 in both cells of a class that neither bin has.
        test, classes = target.test(), len(target.classes)
        return lambda left, right: test(left, right) + 0.2 * _absent(classes, left, right)

    def _margin(self, level: int, target: Target) -> Test:
        test, threshold = self._test(target), _threshold(level, target.freedom)
        return lambda left, right: test(left, right) - threshold

    def _measure(self, start: Floats) -> Callable[[Floats], float]:
        return consistency.inconsistency

    def _limit(self, start: float) -> tuple[float, tuple[Note, ...]]:
        if start <= self.max_inconsistency:
            return self.max_inconsistency, ()
        return start, (Note("already_inconsistent", share=round(start, 6)),)


@dataclass(frozen=True)
class ModifiedChi2(_Chi2Family):
    """Merge all features jointly while their level of consistency holds (Tay and Shen 2002).

    `prebins` is as for `ChiMerge`.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": range(30), "kind": sorted("abc" * 10)})
    >>> frame.chibin.fit(target="kind", method=cb.ModifiedChi2())["x"].cuts
    [9, 19]
    """

    prebins: Prebins = 1000
    _measure_name: ClassVar[str] = "level of consistency"

    def _margin(self, level: int, target: Target) -> Test:
        test, classes = target.test(), len(target.classes)

        def margin(left: Sums, right: Sums) -> float:
            freedom = max(classes - _absent(classes, left, right) - 1, 1)
            return (test(left, right) - _threshold(level, freedom)) / self._spread(freedom)

        return margin

    def _spread(self, freedom: int) -> float:
        return 1

    def _measure(self, start: Floats) -> Callable[[Floats], float]:
        return consistency.impure_share


@dataclass(frozen=True)
class ExtendedChi2(ModifiedChi2):
    """Merge all features jointly while their misclassification bound holds (Su and Hsu 2005).

    `prebins` is as for `ChiMerge`.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": range(30), "kind": sorted("abbbcc" * 5)})
    >>> frame.chibin.fit(target="kind", method=cb.ExtendedChi2())["x"].cuts
    [4, 19]
    """

    _measure_name: ClassVar[str] = "misclassification bound"

    def _spread(self, freedom: int) -> float:
        return math.sqrt(2 * freedom)

    def _measure(self, start: Floats) -> Callable[[Floats], float]:
        # A merge that leaves even odds has lost the most, unless the data had such groups already.
        none_yet = consistency.error_bound(start, halves=True) < 0.5 - 1e-12
        return partial(consistency.error_bound, halves=none_yet)


def _absent(classes: int, left: Sums, right: Sums) -> int:
    """Count the classes that neither bin has."""
    return sum(1 for k in range(classes) if not (left[k] or right[k]))
