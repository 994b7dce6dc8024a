"""An adapter for scikit-learn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import polars as pl

from polars_chibin import (
    Binning,
    ChibinError,
    ChiMerge,
    Classes,
    Method,
    NothingToSelectError,
    Repeats,
    Scorecard,
    fit,
)
from polars_chibin.errors import require_extra, require_names, warn

require_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.utils import ClassifierTags, assert_all_finite, check_array, column_or_1d  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from polars_chibin.fitting.options import SpecialValues
    from polars_chibin.prebins.settings import Missing, Unseen

__all__ = ["ScorecardClassifier", "WOEEncoder"]


class _Binner(BaseEstimator):  # type: ignore[misc]
    """What both estimators do: read X and y, and fit bins."""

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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """List the parameters; if `deep`, also the method's, such as `method__max_bins`."""
        own = fields(self.method) if deep and isinstance(self.method, Method) else ()  # type: ignore[arg-type]
        nested = {f"method__{each.name}": getattr(self.method, each.name) for each in own}
        return dict(super().get_params(deep), **nested)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the method make a new method, as methods cannot be changed."""
        nested = {
            k.removeprefix("method__"): params.pop(k) for k in [*params] if k.startswith("method__")
        }
        super().set_params(**params)
        method: Any = ChiMerge() if self.method is None else self.method
        if any(getattr(method, option, self) is not value for option, value in nested.items()):
            require_names(nested, [each.name for each in fields(method)], "option of the method")
            self.method = replace(method, **nested)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _fit_bins(
        self, X: Any, y: Any, sample_weight: Any, event: Any
    ) -> tuple[Binning, pl.DataFrame]:
        """Give the bins, and the rows with their target and weights."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        frame = self._frame(X, reset=True)
        names = frame.columns
        options = {name: getattr(self, name) for name in _Binner().get_params(deep=False)} | {
            "event": event
        }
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
        return bins, frame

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
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(columns))])
        return pl.DataFrame(dict(zip(names, columns, strict=True)))


class WOEEncoder(OneToOneFeatureMixin, TransformerMixin, _Binner):  # type: ignore[misc]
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit bins to every column of `X`, for a two-class `y`."""
        self.bins_ = self._fit_bins(X, y, sample_weight, self.event)[0]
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


class ScorecardClassifier(ClassifierMixin, _Binner):  # type: ignore[misc]
    """Bin each column, select features, and predict by a scorecard.

    The parameters are those of `WOEEncoder` and of `Binning.fit_scorecard`. Where no feature is
    worth selecting, it warns and predicts the overall rate.

    Attributes
    ----------
    card_ : Scorecard
        The fitted card. Unless the labels are 0 and 1, it needs `event` to say which is bad.
    classes_ : ndarray
        The labels, in the order of `predict_proba`.

    Examples
    --------
    >>> from polars_chibin.sklearn import ScorecardClassifier
    >>> loans = cb.datasets.loans(20_000)
    >>> model = ScorecardClassifier().fit(loans.select("age", "region"), loans["bad"])
    >>> list(model.card_.bins)
    ['age', 'region']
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
        select: Literal["stepwise"] | None = "stepwise",
        keep: str | Iterable[str] = (),
        max_features: int | None = None,
        alpha: float = 0.05,
        max_vif: float = 5,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
        decimals: int = 0,
    ) -> None:
        super().__init__(
            method,
            event=event,
            overrides=overrides,
            special=special,
            missing=missing,
            unseen=unseen,
            categorical=categorical,
            ordinal=ordinal,
            right_closed=right_closed,
        )
        self.select, self.keep, self.max_features = select, keep, max_features
        self.alpha, self.max_vif = alpha, max_vif
        self.points, self.odds, self.pdo, self.decimals = points, odds, pdo, decimals

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit bins and a card to `X`, for a two-class `y`."""
        if y is not None:
            assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            if len(self.classes_) > 2:
                raise ChibinError("Only binary classification is supported: WOE needs two classes")
        # The probabilities are the same whichever label is taken for bad. Only the card is not.
        labels = [] if y is None else self.classes_.tolist()
        bad = self.event if self.event is not None or not labels else labels[-1]
        bins, frame = self._fit_bins(X, y, sample_weight, bad)
        names = set(self.get_params(deep=False)) - set(_Binner().get_params(deep=False))
        self._bad, self._card = labels.index(bad), None
        self._rate = np.average(
            y == bad, weights=None if sample_weight is None else np.asarray(sample_weight)
        )
        try:
            self._card = bins.fit_scorecard(frame, **{name: getattr(self, name) for name in names})
        except NothingToSelectError as error:
            warn(f"{error}, so every row gets the overall rate")
        return self

    @property
    def card_(self) -> Scorecard:
        check_is_fitted(self, "classes_")
        if self._card is None:
            raise _NoCardError("there is no card, as no feature was worth selecting")
        if self.event is None and self.classes_.tolist() != [0, 1]:
            raise _NoCardError(
                f"the labels are {self.classes_.tolist()}; name the bad one as event"
            )
        return self._card

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give the chance of each of `classes_` that each row's score stands for."""
        check_is_fitted(self, "classes_")
        frame = self._frame(X, reset=False)
        bad = np.full(frame.height, self._rate)
        if self._card is not None:
            bad = self._card.transform(frame, reasons=0)["probability"].to_numpy()
        return np.column_stack([1 - bad, bad] if self._bad else [bad, 1 - bad])

    def predict(self, X: Any) -> Any:
        """Give each row's likelier label."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _NoCardError(ChibinError, AttributeError):
    """Tools that list an estimator's attributes pass over it."""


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
