"""The typed functions that make bins or a card."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar, Unpack, overload

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.export import saved
from polars_chibin.export.writing import FilePath
from polars_chibin.fitting.flow import fit_frame
from polars_chibin.fitting.options import (
    Columns,
    CountOptions,
    FitOptions,
    JointOptions,
    choose_columns,
    divide,
    source_of,
)
from polars_chibin.methods.limits import Trend
from polars_chibin.scan.frames import Frame, Rows, expression, require_frame
from polars_chibin.scan.labels import describe_weight
from polars_chibin.scan.outcomes import Repeats, Response, TargetInput
from polars_chibin.scan.source import Source
from polars_chibin.scorecard.joint import flow as joint
from polars_chibin.scorecard.joint.prebins import Prebins
from polars_chibin.scorecard.scaling import Scale

Saved = TypeVar("Saved", Binning, Scorecard)


def fit(
    frame: Rows,
    columns: Columns = None,
    *,
    target: TargetInput | None = None,
    **options: Unpack[FitOptions],
) -> Binning:
    """Fit bins to the columns of a frame.

    Null and NaN are missing. Rows whose target is null are left out, with a warning.

    Parameters
    ----------
    frame
        A DataFrame or LazyFrame, or a list of them that together hold the rows.
    columns
        A name, names or a selector. By default, every usable column but those that the target and
        the weights read.
    target
        A name or an expression: Boolean, 0/1 with 1 bad, two labels with `event`, or up to 100
        text labels, which give bins without WOE. Other numbers need `Continuous`, `Poisson` or
        `Classes` around them.
    event
        The label of a bad.
    weight
        A name or an expression of sampling weights, or `Repeats` for numbers of equal rows.
    method
        How to bin; `ChiMerge()` by default.
    overrides
        Another method for some columns.
    special
        Values that get bins of their own: a list for all columns that can hold them, or a mapping
        from column to a list, or to `{name: [values]}` for shared bins.
    missing
        `"separate"` (the default) for a bin of their own, `"nearest"` to join the regular bin
        closest in bad rate, or `"riskiest"` to score as the worst. It may be a mapping by column.
    unseen
        What a level not seen in training scores: `"neutral"` (WOE 0, the default), `"riskiest"` or
        `"error"`. It may be a mapping by column.
    categorical
        Number columns that hold codes.
    ordinal
        A mapping from column to its levels in order. Only neighbours merge, and `trend` applies.
    right_closed
        Make intervals `(a, b]`, as by default, or else `[a, b)`.
    engine
        Handed to polars.
    executor
        Counts each frame of the list on a worker. Only counts travel back.
    progress
        Show a progress bar; needs the extra `progress`.

    Returns
    -------
    Binning

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> bins = cb.fit(loans, target="bad", special={"income": [-1]})
    >>> bins["income"].table()["bin"].to_list()[-2:]
    ['-1', 'missing']
    """
    binning, rest = divide(options, FitOptions)
    return Binning._of(
        fit_frame(source_of(frame, target, rest), columns, binning, rest.get("event"))
    )


def fit_joint_scorecard(
    frame: Rows,
    columns: Columns = None,
    *,
    target: TargetInput,
    max_bins: int = 8,
    pairs: int = 0,
    trend: Trend | Mapping[str, Trend | None] | None = None,
    points: float = 600,
    odds: float = 50,
    pdo: float = 20,
    decimals: int = 0,
    **options: Unpack[JointOptions],
) -> Scorecard:
    """Fit a card whose cuts and points are chosen together.

    A bin's points are what it adds given the other features, so the card has no coefficients.
    Features that add nothing are left out. All features may have 5,000 pre-bins between them.

    Parameters
    ----------
    frame, columns, target, **options
        As for `fit`, without a method.
    max_bins
        The most regular bins of a feature.
    pairs
        The most crossed features that it may add.
    trend
        The shape that the risk must follow, as for `ChiMerge`: for all ordered features, or by
        name. With `"descending"`, points rise with the value. Such a feature joins no pair.
    points, odds, pdo, decimals
        The scale, as for `Binning.scorecard`.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> card = cb.fit_joint_scorecard(loans, ["age", "region"], target="bad", trend="monotonic")
    >>> list(card.bins)
    ['age', 'region']
    """
    binning, rest = divide(options, JointOptions, method=Prebins())
    scale, wishes = Scale.of(points, odds, pdo, decimals), joint.Wishes(max_bins, pairs, trend)
    source, event = source_of(frame, target, rest), rest.get("event")
    features, trained = joint.train(source, columns, binning, event, wishes, scale)
    return Scorecard(Binning._of(features), *trained)


def fit_counts(
    table: Frame,
    columns: Columns = None,
    *,
    good: str = "good",
    bad: str = "bad",
    **options: Unpack[CountOptions],
) -> Binning:
    """Fit bins to counts that were made elsewhere, such as by a GROUP BY in a database.

    The bins are those of the rows that were counted. A value may be listed more than once. Each
    count is taken for that many rows, so shares and percentages are refused.

    Parameters
    ----------
    table
        Values, with their numbers of goods and bads.
    columns
        The column or columns of values. By default, all but the counts.
    good, bad
        The columns of counts.
    **options
        As for `fit`.

    Returns
    -------
    Binning

    Examples
    --------
    >>> table = pl.DataFrame({"age": [25, 35, 45], "good": [700, 900, 905], "bad": [300, 100, 95]})
    >>> cb.fit_counts(table, "age")["age"].cuts
    [30]
    """
    schema = require_frame(table).collect_schema()
    require_names([good, bad], schema)
    names = choose_columns(columns, schema, [good, bad])
    if len({*names, good, bad}) < len(names) + 2:
        raise ValueError("the values, good and bad must be different columns")
    if not all(describe_weight(name, schema)[0].is_integer() for name in (good, bad)):
        _check_not_shares(table, expression(good).cast(float), expression(bad).cast(float))
    dtype = pl.Int64 if schema[good].is_integer() and schema[bad].is_integer() else pl.Float64
    # Each row becomes two weighted ones. The column `bad` turns into their target.
    halves = [
        table.with_columns(expression(name).cast(dtype).alias(good), pl.lit(name == bad).alias(bad))
        for name in (good, bad)
    ]
    rows = pl.concat(halves)  # type: ignore[type-var]
    binning, run = divide(options, CountOptions)
    features = fit_frame(Source([rows], Response(bad), Repeats(good), **run), names, binning)
    # The rows that were counted had no such columns.
    plain: dict[str, Any] = {"column": None, "weighted": False, "weight_column": None}
    return Binning._of(
        {n: replace(f, outcome=f.outcome._replace(**plain)) for n, f in features.items()}
    )


def _check_not_shares(table: Frame, good: pl.Expr, bad: pl.Expr) -> None:
    """Refuse fractions that add up to 1 or 100: in all, in each class or in each row."""
    both = good + bad
    rates = ((both - 1).abs() < 0.02) | ((both - 100).abs() < 0.2)  # they may have been rounded
    fractions = ((good % 1 > 0) | (bad % 1 > 0)).any()
    if table.lazy().select(fractions & ((both.sum() < 202) | rates.all())).collect().item():
        raise ChibinError(
            "the counts look like shares or percentages, from which no test can tell how many rows "
            "there were; give the numbers of goods and bads"
        )


@overload
def load(path: FilePath) -> Binning | Any: ...
@overload
def load(path: FilePath, kind: type[Saved]) -> Saved: ...
def load(path: FilePath, kind: type[Any] | None = None) -> Binning | Scorecard:
    """Read what `Binning.save` or `Scorecard.save` wrote. No code is run.

    Parameters
    ----------
    path
        The file.
    kind
        `Binning` or `Scorecard`, to insist on one.

    Raises
    ------
    ChibinError
        If the file is damaged, or from a newer release.

    Examples
    --------
    >>> bins = cb.datasets.loans(20_000).chibin.fit(target="bad")
    >>> bins.save("bins.json")
    >>> cb.load("bins.json") == bins
    True
    """
    loaded = saved.read(path, _build)
    if kind is not None and not isinstance(loaded, kind):
        raise ChibinError(f"{path} holds a {type(loaded).__name__}, not a {kind.__name__}")
    return loaded


def _build(features: dict[str, Feature], document: dict[str, Any]) -> Binning | Scorecard:
    return Scorecard._load(features, document) if "scorecard" in document else Binning._of(features)
