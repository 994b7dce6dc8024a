"""Weight of evidence and the measures built on it. Bins run along the last axis."""

from typing import Any

import numpy as np

from polars_chibin.arrays import Floats


def ratio(part: Any, whole: Any) -> Floats:
    """Divide, with NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.divide(part, whole))


def quotient(part: Any, whole: Any) -> Any:
    """Divide numbers or arrays, with 0 where there is nothing to divide."""
    return part / (whole + (whole == 0))


def shares(counts: Floats) -> Floats:
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def woe(goods: Floats, bads: Floats, rows: Any) -> Floats:
    """Compute WOE from each bin's share of the goods and of the bads.

    A bin that lacks a class gets `1 / rows` more of both. Where `rows` counts the rarer class, that
    is one row of it, and as many of the other as keep the overall proportion.
    """
    added = ((goods == 0) | (bads == 0)) / rows
    odds: Floats = (goods + added) / (bads + added)
    return np.log(odds)


def iv(goods: Floats, bads: Floats, rows: Any) -> Floats:
    """Compute each bin's part of the IV. Given two samples' shares, it is its part of the PSI."""
    return (goods - bads) * woe(goods, bads, rows)


def ranking_power(goods: Floats, bads: Floats, score: Floats) -> tuple[Floats, Floats]:
    """Compute the Gini coefficient and KS of a score for each bin that should rise with goods."""
    order = np.argsort(score)
    tiers = np.unique(score[order], return_index=True)[1]
    goods, bads = (np.add.reduceat(part[..., order], tiers, axis=-1) for part in (goods, bads))
    goods_below, bads_below = goods.cumsum(axis=-1), bads.cumsum(axis=-1)
    gini = (goods * bads_below - bads * goods_below).sum(axis=-1)
    return gini, np.abs(goods_below - bads_below).max(axis=-1)
