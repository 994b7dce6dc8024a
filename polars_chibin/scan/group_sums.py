"""Counts of the combinations of several features' bins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Indices
from polars_chibin.errors import ChibinError
from polars_chibin.methods.consistency import group
from polars_chibin.scan.frames import Frame
from polars_chibin.scan.labels import Label, check_label_count, label_masks
from polars_chibin.scan.source import Advance, Source

MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Joint:
    """A count of rows by class and by the value of each of `indices`."""

    indices: Sequence[pl.Expr]

    def run(self, source: Source) -> tuple[Indices, Floats]:
        """Return a row of indices for each combination, and its counts by class in any order."""
        total: list[pl.DataFrame] = []
        for piece in source.map(self):
            total = self._sum(total + piece) if total else piece
        if not total:
            raise ChibinError("there are no rows with a target")
        *indices, label, weight = total[0].get_columns()
        groups, members = group([index.to_numpy() for index in indices])
        masks = label_masks(label, ())
        counts = [
            np.bincount(groups, weight.to_numpy() * masks[each].to_numpy())
            for each in sorted(masks)
        ]
        return pl.DataFrame(indices)[members].to_numpy(), np.column_stack(counts)

    def __call__(self, source: Source, frame: Frame, advance: Advance) -> list[pl.DataFrame]:
        pieces: list[pl.DataFrame] = []
        labels: set[Label] = set()
        for columns, target, weights in source.batches(frame, self.indices):
            assert target is not None
            labels.update(label_masks(target, labels))
            check_label_count(labels)
            rows: dict[str, Any] = {str(i): c.cast(pl.Int32) for i, c in enumerate(columns)}
            rows["label"] = target.fill_nan(None) if target.dtype.is_float() else target
            rows["weight"] = np.ones(len(target)) if weights is None else weights
            pieces.append(pl.DataFrame(rows).drop_nulls("label"))
            if sum(piece.height for piece in pieces[1:]) >= pieces[0].height:
                pieces = self._sum(pieces, len(labels))
            advance(len(target))
        return self._sum(pieces, len(labels))

    def _sum(self, pieces: list[pl.DataFrame], classes: int = 2) -> list[pl.DataFrame]:
        if not (pieces := [piece for piece in pieces if piece.height]):
            return []
        total = pl.concat(pieces).group_by(pieces[0].columns[:-1]).sum()
        if total.height * (len(self.indices) + classes) > MAX_CELLS:
            raise ChibinError(
                f"the {len(self.indices):,} features' bins occur in over {total.height - 1:,} "
                f"combinations, and combinations x (features + classes) may be at most "
                f"{MAX_CELLS:,}; use fewer features, pre-bins or rows"
            )
        return [total]
