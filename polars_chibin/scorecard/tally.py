"""Scoring rows that are bin indices already."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Stored, sums_by_code
from polars_chibin.scan.blocks import Block
from polars_chibin.scan.group_sums import GroupSums
from polars_chibin.scan.passes import Accumulator

_PACK_CELLS = 4096  # so many units stay in the processor's nearest cache


class Tally(Accumulator):
    """Sums for each score, and the weight in each bin, from a column of indices for each feature.

    Looking up and counting cost the same for any small table. So features go in packs, each with
    one code for every combination of its bins.
    """

    def __init__(self, units: Sequence[Sequence[int]]) -> None:
        dtype = np.min_scalar_type(-sum(np.abs(each).max() for each in units) - 1)
        self.packs: list[Stored] = []  # the units of each combination
        for own in (np.array(each, dtype) for each in units):
            if self.packs and self.packs[-1].size * len(own) <= _PACK_CELLS:
                own = np.add.outer(self.packs.pop(), own)
            self.packs.append(own)
        self.scores, self.weights = GroupSums(), [np.zeros(pack.size) for pack in self.packs]

    def add(self, block: Block) -> None:
        total, columns = np.zeros(block.rows, self.packs[0].dtype), iter(block.columns)
        for pack, weights in zip(self.packs, self.weights, strict=True):
            codes = next(columns).to_numpy().astype(np.min_scalar_type(pack.size))
            for size in pack.shape[1:]:
                codes = codes * size + next(columns).to_numpy()
            codes = codes.astype(np.intp)
            total += pack.take(codes, mode="wrap")
            weights += sums_by_code(codes, block.addends[:1], pack.size)[0]
        self.scores.add(Block([pl.Series(total)], block.labels, block.addends))

    def merge(self, other: Self) -> None:
        self.scores.merge(other.scores)
        self.weights = [a + b for a, b in zip(self.weights, other.weights, strict=True)]

    def result(self) -> tuple[pl.DataFrame, list[Floats]]:
        by_bin = [
            np.moveaxis(weights.reshape(pack.shape), axis, 0).reshape(size, -1).sum(axis=1)
            for pack, weights in zip(self.packs, self.weights, strict=True)
            for axis, size in enumerate(pack.shape)
        ]
        return self.scores.result(), by_bin
