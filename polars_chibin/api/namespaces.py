"""The `.chibin` namespaces of polars expressions and frames."""

from functools import partial
from typing import Any, Generic, Unpack

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.api.feature_bins import FeatureBins
from polars_chibin.api.functions import fit, fit_joint_scorecard
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.bins.expressions import Output
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.fitting.in_query import fitted
from polars_chibin.fitting.options import Columns, FitOptions, QueryOptions
from polars_chibin.scan.by_value import counts
from polars_chibin.scan.frames import FrameT, Input
from polars_chibin.scan.outcomes import TargetInput


@pl.api.register_expr_namespace("chibin")
class ExprNamespace:
    """Binning on expressions, as `expr.chibin`. Results keep the names of their inputs."""

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def woe(self, bins: Binning | FeatureBins) -> pl.Expr:
        """Replace values by their bins' WOE, as Float64.

        A `Binning` applies to each column the feature of its name. A `FeatureBins` applies to any
        expression.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> bins = loans.chibin.fit(target="bad")
        >>> loans.select(pl.col("age", "region").chibin.woe(bins)).dtypes
        [Float64, Float64]
        """
        return _apply(self._expr, bins, "woe")

    def mean(self, bins: Binning | FeatureBins) -> pl.Expr:
        """Replace values by their bins' bad rate, mean or frequency, as Float64. See `woe`."""
        return _apply(self._expr, bins, "mean")

    def cut(self, bins: Binning | FeatureBins) -> pl.Expr:
        """Replace values by their bins' labels, as an Enum in bin order. See `woe`."""
        return _apply(self._expr, bins, "cut")

    def index(self, bins: Binning | FeatureBins) -> pl.Expr:
        """Replace values by their bins' `index` in the table, as UInt32. See `woe`."""
        return _apply(self._expr, bins, "index")

    def fit_woe(self, target: Input, **options: Unpack[QueryOptions]) -> pl.Expr:
        """Fit bins inside the query, for each group if there are groups, and give the Float64 WOE.

        A group with one class gives null. The options are those of `fit`.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> loans.select(pl.col("age").chibin.fit_woe("bad").over("region")).shape
        (20000, 1)
        """
        return fitted(self._expr, "woe", target, **options)

    def fit_mean(self, target: TargetInput, **options: Unpack[QueryOptions]) -> pl.Expr:
        """Fit bins inside the query, and give their bad rate, mean or frequency. See `fit_woe`."""
        return fitted(self._expr, "mean", target, **options)

    def fit_cut(
        self, target: TargetInput | None = None, **options: Unpack[QueryOptions]
    ) -> pl.Expr:
        """Fit bins inside the query, and give their labels as String. See `fit_woe`."""
        return fitted(self._expr, "cut", target, **options)

    def fit_iv(self, target: Input, **options: Unpack[QueryOptions]) -> pl.Expr:
        """Fit bins inside the query, and give their IV as one Float64. See `fit_woe`.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> loans.group_by("month").agg(pl.col("age", "income").chibin.fit_iv("bad")).shape
        (12, 3)
        """
        return fitted(self._expr, "iv", target, **options)


class _FrameNamespace(Generic[FrameT]):
    def __init__(self, frame: FrameT) -> None:
        self._frame: FrameT = frame

    def fit(
        self,
        columns: Columns = None,
        *,
        target: TargetInput | None = None,
        **options: Unpack[FitOptions],
    ) -> Binning:
        """Fit bins to columns of this frame. See `polars_chibin.fit` for the options."""
        return fit(self._frame, columns, target=target, **options)

    def fit_joint_scorecard(
        self, columns: Columns = None, *, target: TargetInput, **options: Any
    ) -> Scorecard:
        """Choose cuts and points together. See `polars_chibin.fit_joint_scorecard`."""
        return fit_joint_scorecard(self._frame, columns, target=target, **options)

    def transform(self, bins: Binning, output: Output | None = None) -> FrameT:
        """Add each feature's `"woe"`, `"mean"`, `"cut"` or `"index"`. See `Binning.transform`."""
        if not isinstance(bins, Binning):
            raise TypeError(f"expected a Binning, got {type(bins).__name__}")
        return bins.transform(self._frame, output)

    def counts(self, column: str, *, target: Input, **options: Any) -> pl.LazyFrame:
        """Count the goods and bads of each value, lazily. See `polars_chibin.counts`."""
        return counts(self._frame, column, target=target, **options)


@pl.api.register_dataframe_namespace("chibin")
class DataFrameNamespace(_FrameNamespace[pl.DataFrame]):
    """Binning on a DataFrame, as `frame.chibin`."""


@pl.api.register_lazyframe_namespace("chibin")
class LazyFrameNamespace(_FrameNamespace[pl.LazyFrame]):
    """Binning on a LazyFrame, as `frame.chibin`."""


def _apply(column: pl.Expr, bins: Binning | FeatureBins, output: Output) -> pl.Expr:
    if isinstance(bins, FeatureBins):
        return bins._apply(output, column)
    if not isinstance(bins, Binning):
        raise TypeError(f"expected a Binning or FeatureBins, got {type(bins).__name__}")
    return column.pipe_with_dtype(partial(_apply_by_name, bins, output))


def _apply_by_name(bins: Binning, output: Output, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    name = column.meta.output_name(raise_if_undetermined=False)
    if name is None:
        raise ChibinError(f"{column} has no column's name; pick its feature, as in bins['age']")
    require_names([name], bins, "feature")
    return bins[name]._apply(output, column)
