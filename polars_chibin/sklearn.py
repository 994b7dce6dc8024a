"""An adapter for scikit-learn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from polars_chibin import ChibinError, Classes, Method, Repeats, fit
from polars_chibin.errors import require_extra, require_names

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
        options = self.get_params(deep=False)
        codes = [self.categorical] if isinstance(self.categorical, str) else self.categorical or ()
        by_column = [
            name for given in options.values() if isinstance(given, Mapping) for name in given
        ]
        require_names([*by_column, *codes], names)
        dtypes = getattr(X, "dtypes", ())  # polars turns a pandas category of numbers into numbers
        categories = [
            n
            for n, dtype in zip(names, dtypes, strict=False)
            if hasattr(dtype, "ordered") and frame[n].dtype.is_numeric()
        ]
        options["categorical"] = [*codes, *categories]
        target = _column("y", y, frame)
        frame = frame.with_columns(target)
        if sample_weight is not None:
            weight = _column("sample_weight", sample_weight, frame)
            # Weights that are shares would stand for less than a row, so they are scaled up.
            mean: Any = weight.filter(weight > 0).mean() or 1
            frame = frame.with_columns(weight / mean if mean < 1 else weight)
            options["weight"] = Repeats(weight.name)
        bins = fit(frame, names, target=Classes(target.name), **options)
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
            columns = [_converted(name, _from_pandas, column) for name, column in X.items()]
        else:
            X = check_array(
                np.array(X, object) if isinstance(X, list) else X,
                dtype=None,
                ensure_all_finite=False,
            )
            columns = [_converted(f"x{i}", _series, column) for i, column in enumerate(X.T)]
        validate_data(self, X, reset=reset, skip_check_array=True)
        return pl.DataFrame(dict(zip(super().get_feature_names_out(), columns, strict=True)))


def _column(name: str, given: Any, frame: pl.DataFrame) -> pl.Series:
    """Make the target or the weights a column, under a name that `frame` does not have."""
    if not isinstance(given, pl.Series):
        given = _converted(name, _series, column_or_1d(given, warn=True))
    if len(given) != frame.height:
        raise ValueError(f"X has {frame.height} rows, but {name} has {len(given)}")
    while name in frame.columns:
        name += "_"
    return pl.Series(name, given)


def _converted(name: str, convert: Callable[[Any], pl.Series], values: Any) -> pl.Series:
    try:
        return convert(values)
    except (TypeError, ValueError) as error:
        kinds = ", ".join(sorted({type(value).__name__ for value in values}))
        raise ChibinError(
            f"column {name!r} has values of the types {kinds}; convert it to numbers or to text"
        ) from error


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
