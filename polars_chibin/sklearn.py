"""An adapter for scikit-learn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from polars_chibin import ChibinError, Method, fit
from polars_chibin.errors import require_extra

require_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.utils import ClassifierTags, check_array, column_or_1d  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from polars_chibin.fitting.options import SpecialValues
    from polars_chibin.prebins.settings import Missing, Unseen

__all__ = ["WOEEncoder"]


class WOEEncoder(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replace each column by the WOE of its bins.

    It takes polars or pandas frames, or arrays, whose columns are then called `x0`, `x1` and so on.
    Null and NaN go to the missing bin, and new levels to the unseen bin. The parameters are those
    of `polars_chibin.fit`.

    Attributes
    ----------
    bins_ : Binning
        The fitted bins.

    Examples
    --------
    >>> from polars_chibin.sklearn import WOEEncoder
    >>> loans = cb.datasets.loans(20_000)
    >>> encoder = WOEEncoder().fit(loans.select("age", "region"), loans["bad"])
    >>> encoder.get_feature_names_out().tolist()
    ['age_woe', 'region_woe']
    """

    def __init__(
        self,
        method: Method | None = None,
        *,
        event: Any = None,
        overrides: Mapping[str, Method] | None = None,
        special: Sequence[Any] | Mapping[str, SpecialValues] | None = None,
        missing: Missing | Mapping[str, Missing] = "separate",
        unseen: Unseen | Mapping[str, Unseen] = "neutral",
        categorical: str | Iterable[str] | None = None,
        ordinal: Mapping[str, Sequence[Any]] | None = None,
        right_closed: bool = True,
    ) -> None:
        self.method = method
        self.event = event
        self.overrides = overrides
        self.special = special
        self.missing = missing
        self.unseen = unseen
        self.categorical = categorical
        self.ordinal = ordinal
        self.right_closed = right_closed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit bins to every column of `X`, for a two-class `y`."""
        if y is None:
            raise ValueError("WOEEncoder requires y to be passed, but the target y is None")
        frame = self._frame(X, reset=True)
        names = frame.columns
        longest = max(names, key=len)  # so that the added columns' names are free
        target, weight = f"{longest} y", None if sample_weight is None else f"{longest} weight"
        for name, given in ((target, y), (weight, sample_weight)):
            if name is not None:
                column = (
                    given
                    if isinstance(given, pl.Series)
                    else _series(column_or_1d(given, warn=True))
                )
                if len(column) != frame.height:
                    raise ValueError(
                        f"X has {frame.height} rows, but y or the weights {len(column)}"
                    )
                frame = frame.with_columns(column.alias(name))
        bins = fit(frame, names, target=target, weight=weight, **self.get_params(deep=False))
        if bins[names[0]].iv is None:
            raise ChibinError("Only binary classification is supported: WOE needs two classes")
        self.bins_ = bins
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Give the WOE of each column."""
        check_is_fitted(self, "bins_")
        frame = self._frame(X, reset=False)
        scored = self.bins_.transform(frame)
        return scored[list(self.get_feature_names_out())].to_numpy(writable=True)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Name the output columns `<feature>_woe`."""
        names = super().get_feature_names_out(input_features)
        return np.array([f"{name}_woe" for name in names], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pl.DataFrame:
        if isinstance(X, pl.LazyFrame):
            X = X.collect()
        if isinstance(X, pl.DataFrame):
            columns = X.get_columns()
        elif hasattr(X, "iloc") and X.ndim == 2:
            columns = [_from_pandas(column) for _, column in X.items()]
        else:
            X = check_array(
                np.array(X, object) if isinstance(X, list) else X,
                dtype=None,
                ensure_all_finite=False,
            )
            columns = [_series(column) for column in X.T]
        validate_data(self, X, reset=reset, skip_check_array=True)
        return pl.DataFrame(dict(zip(super().get_feature_names_out(), columns, strict=True)))


def _from_pandas(column: Any) -> pl.Series:
    # Pandas holds a column of nothing as floats, whatever it held in training.
    return (
        pl.Series([None] * len(column))
        if column.isna().all()
        else pl.Series(pl.from_pandas(column))
    )


def _series(values: Any) -> pl.Series:
    if values.dtype != object:
        return pl.Series(values)
    items = [None if isinstance(value, float) and np.isnan(value) else value for value in values]
    return pl.Series(items, strict=any(isinstance(item, str) for item in items))
