"""The rules for the labels of a target, and for weights."""

from collections.abc import Collection
from functools import reduce
from operator import or_
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.errors import ChibinError, listing
from polars_chibin.scan.frames import Input, describe
from polars_chibin.targets.classes import MAX_CLASSES

Label: TypeAlias = Any

KINDS_OF_TARGET = (
    "say which kind it is: cb.Continuous for amounts, cb.Poisson for counts of events or "
    "cb.Classes for classes; or make it Boolean, such as pl.col(...) > limit"
)


class TooFewClassesError(ChibinError):
    """The target has fewer than two classes."""


def describe_weight(weight: Input, schema: pl.Schema) -> tuple[pl.DataType, list[str]]:
    dtype, reads = describe("weight", weight, schema)
    if not (dtype.is_numeric() or dtype == pl.Boolean):
        raise ChibinError(
            f"the weights in {listing(reads)} have type {dtype}; they must be numbers"
        )
    return dtype, reads


def in_class_order(
    found: Collection[Label], event: Label, title: str = "the target"
) -> list[Label]:
    """Sort the labels found in a target; of two, the bad one comes last."""
    labels = sorted(found)
    if len(labels) < 2:
        has = (
            f"one class, {listing(labels)}" if labels else "no label in a row of weight above zero"
        )
        raise TooFewClassesError(
            f"{title} has {has}; binning needs rows of at least two classes, "
            "so check the column and any filter"
        )
    if len(labels) > 2 and event is None:
        return labels
    return labels if labels[1] == bad_label(labels, event) else labels[::-1]


def bad_label(found: Collection[Label], event: Label, *, known: bool = False) -> Label:
    """Find which label is bad in a two-class target, of which a sample may show one class only.

    `known` vouches that `event` is a real label even if the sample lacks it.
    """
    labels = sorted(found)
    flags = all(label in (0, 1) for label in labels)
    if len(labels) > 2:
        raise ChibinError(
            f"goods and bads need a target with two labels, but it has {listing(labels)}; "
            "filter the rows, or make the target Boolean, such as pl.col(...).is_in([...])"
        )
    if event is None:
        if flags:
            return 1
        raise ChibinError(
            f"the target has the labels {listing(labels)}; name the bad one as event",
            option="event",
        )
    if event not in labels and not (len(labels) < 2 and (known or (flags and event in (0, 1)))):
        raise ChibinError(f"event {event!r} is not among the target's labels, {listing(labels)}")
    return event


def check_label_count(labels: Collection[Label]) -> None:
    if len(labels) > MAX_CLASSES:
        raise ChibinError(
            f"the target has more than {MAX_CLASSES} labels, among them "
            f"{listing(sorted(labels)[:5])}; {KINDS_OF_TARGET}",
            option="kind",
        )


def label_masks(target: pl.Series) -> dict[Label, pl.Series]:
    """Mark the rows of each label present. Null and NaN are no labels."""
    if target.dtype == pl.Boolean:
        masks: dict[Label, pl.Series] = {False: ~target, True: target}
    else:
        if target.dtype.is_float():
            target = target.fill_nan(None)
        masks = {}
        found = [0, 1] if target.dtype.is_integer() else _labels(target.head(1000))
        while True:  # comparing with a few known labels is far quicker than hashing every row
            check_label_count({*masks, *found})
            masks |= {label: target == label for label in found}
            if sum(mask.sum() for mask in masks.values()) == target.count():
                break
            rest = target.filter(~reduce(or_, masks.values())) if masks else target.drop_nulls()
            found = _labels(rest.head(100_000))
            if masks.keys() >= {*found}:  # Python's values have lost digits, such as nanoseconds
                raise ChibinError(
                    f"the target's labels, of type {target.dtype}, cannot be told apart; "
                    "convert them to integers or text"
                )
    return {label: mask for label, mask in masks.items() if mask.any()}


def _labels(target: pl.Series) -> list[Label]:
    return [label for label in target.unique().head(MAX_CLASSES + 2).to_list() if label is not None]


def checked_weights(weight: pl.Series) -> Floats:
    weights: Floats = weight.cast(pl.Float64).to_numpy()
    if len(weights) and not (weights.min() >= 0 and weights.max() < np.inf):
        wrong = weight.filter(~((weights >= 0) & (weights < np.inf)))[0]
        raise ChibinError(
            f"weights and counts must be finite and not negative or null, got {wrong}; "
            "mend or filter those rows"
        )
    return weights
