"""The public face of a set of features' bins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from polars_chibin import pickles
from polars_chibin.api.feature_bins import FeatureBins, evaluated
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.bins import edits, tables
from polars_chibin.bins.expressions import Output, output_name, outputs, transform
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError, require_extra, require_names, unknown_name
from polars_chibin.export import saved
from polars_chibin.export.sql import Writer
from polars_chibin.export.writing import FilePath
from polars_chibin.fitting import crossing, recutting, refit
from polars_chibin.fitting.options import RunOptions, SampleOptions, SpecialValues, source_of
from polars_chibin.methods.base import Method
from polars_chibin.methods.consistency import inconsistency
from polars_chibin.prebins.settings import Missing, Unseen
from polars_chibin.scan.frames import FrameT, Input, Rows
from polars_chibin.scan.group_sums import GroupSums
from polars_chibin.scan.outcomes import Repeats, TargetInput
from polars_chibin.scorecard import scaling, training
from polars_chibin.scorecard.joint.interactions import interactions
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.records import Term
from polars_chibin.validation import samples, screening
from polars_chibin.validation.groups import By
from polars_chibin.validation.recall import outcomes, with_fitted_weights
from polars_chibin.views import charts, display, report

if TYPE_CHECKING:
    import altair as alt

    from polars_chibin.views.editor.widget import Editor


class Binning(Mapping[str, FeatureBins]):
    """Fitted bins: a read-only mapping from column name to `FeatureBins`, which holds no rows.

    Null and NaN go to the missing bin, and a level not seen in training to the unseen bin.
    `bins | other` replaces or adds features.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> bins = loans.chibin.fit(["age", "region"], target="bad")
    >>> loans.select(bins.woe()).columns
    ['age_woe', 'region_woe']
    """

    def __init__(self, features: Iterable[FeatureBins] = ()) -> None:
        self._bins = {bins.name: bins for bins in features}
        self._features = {name: bins._feature for name, bins in self._bins.items()}

    @classmethod
    def _of(cls, features: Mapping[str, Feature]) -> Binning:
        return cls(map(FeatureBins, features.values()))

    def __getitem__(self, name: str) -> FeatureBins:
        if name not in self._bins:
            raise KeyError(unknown_name(name, self._bins, "feature"))
        return self._bins[name]

    def __contains__(self, name: object) -> bool:
        return name in self._bins

    def __iter__(self) -> Iterator[str]:
        return iter(self._bins)

    def __len__(self) -> int:
        return len(self._bins)

    def __or__(self, other: Binning) -> Binning:
        if not isinstance(other, Binning):
            return NotImplemented
        return Binning([*self.values(), *other.values()])

    def summary(self) -> pl.DataFrame:
        """List the features, strongest first.

        Returns
        -------
        DataFrame
            `feature`; `n_bins`, the regular ones; `iv`; `gini` and `ks` of the WOE as a score;
            `p_value`, the chance that noise gives bins this strong; `trend`;
            `missing_share`; and `notes`.
        """
        return tables.summary(self._features.values())

    def table(self) -> pl.DataFrame:
        """List every feature's bins, the regular ones first.

        Returns
        -------
        DataFrame
            `feature`, `index`, `bin` (the label), `kind`, `count` and `share`. With two classes
            also `good`, `bad`, `bad_rate`, `woe`, `iv`, `lift` and `ks`; with more, a count for
            each.
        """
        return tables.table(list(self._features.values()))

    def woe(self) -> list[pl.Expr]:
        """Make a Float64 expression `<feature>_woe` for each feature."""
        return self._expressions("woe")

    def mean(self) -> list[pl.Expr]:
        """Make a Float64 expression `<feature>_mean`: the bin's bad rate, mean or frequency."""
        return self._expressions("mean")

    def cut(self) -> list[pl.Expr]:
        """Make an expression `<feature>_bin` for each feature: an Enum of labels in bin order."""
        return self._expressions("cut")

    def index(self) -> list[pl.Expr]:
        """Make a UInt32 expression `<feature>_index` for each feature: the table's `index`."""
        return self._expressions("index")

    def transform(self, frame: FrameT, output: Output | None = None) -> FrameT:
        """Add the columns of `woe`, `mean`, `cut` or `index` to a frame: lazy in, lazy out.

        By default it adds the WOE, or the mean where the target is an amount or a frequency.

        Raises
        ------
        ChibinError
            If a feature is absent from the frame, or has a type that its bins do not apply to.
        """
        return transform(
            [f.rule for f in self._features.values()], frame, self._expressions(output)
        )

    def save(self, path: FilePath) -> None:
        """Write the bins as JSON, for `load`. The file is replaced only once it is whole."""
        saved.write(path, saved.encode(self._features.values()))

    def plot(self) -> alt.TopLevelMixin:
        """Chart the features' IVs, strongest first. Needs the extra `plot`."""
        return charts.chart(charts.ranking_spec(self._features))

    def report(
        self,
        path: FilePath,
        frame: Rows | Mapping[str, Rows] | None = None,
        target: TargetInput | None = None,
        by: Input | None = None,
        **options: Unpack[SampleOptions],
    ) -> None:
        """Write the verdicts, the summary, each feature and the edits. See `Scorecard.report`.

        Without `frame`, it shows the training counts alone.
        """
        report.of_bins(path, self._features, frame, target, by, options)

    def select(self, names: str | Iterable[str]) -> Binning:
        """Keep these features, in this order."""
        chosen = [names] if isinstance(names, str) else list(names)
        require_names(chosen, self, "feature")
        return Binning(self[name] for name in chosen)

    def merge(self, name: str, *indices: int, reason: str | None = None) -> Binning:
        """Join bins of one feature by their `index`, from the stored counts.

        They may be neighbouring intervals or any groups of levels, and special or missing bins.
        Like every edit, this gives new bins, and `edits` lists it with its `reason`.

        Examples
        --------
        >>> loans = cb.datasets.loans(1000)
        >>> bins = loans.chibin.fit("age", target="bad", method=cb.Fixed(cuts=[30, 50]))
        >>> bins.merge("age", 0, 1)["age"].cuts
        [50]
        """
        return self._with(edits.merge(self._feature(name), indices, reason))

    def separate(self, name: str, index: int, *, reason: str | None = None) -> Binning:
        """Give the special and missing values that were merged into a bin their own bins again."""
        return self._with(edits.separate(self._feature(name), index, reason))

    def split(
        self,
        frame: Rows,
        name: str,
        *,
        at: Any = None,
        index: int | None = None,
        reason: str | None = None,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> Binning:
        """Make two bins of one, and count the feature's rows again.

        Parameters
        ----------
        frame
            The rows that were fitted.
        at
            The new cut: a value, or an ordinal level. Another level, or a list of levels, gets a
            bin of its own.
        index
            Instead of `at`, a bin to cut where that gains most and leaves 5% of it on each side.
        target, **options
            As for `refit`.

        Examples
        --------
        >>> loans = cb.datasets.loans(1000)
        >>> bins = loans.chibin.fit("age", target="bad", method=cb.Fixed(cuts=[30, 50]))
        >>> bins.split(loans, "age", at=45, reason="policy band")["age"].cuts
        [30, 45, 50]
        """
        source, event = source_of(frame, target, options), options.get("event")
        return self._with(recutting.split(self._feature(name), source, event, at, index, reason))

    def move(
        self,
        frame: Rows,
        name: str,
        what: Any,
        *,
        to: Any,
        reason: str | None = None,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> Binning:
        """Move a cut `to` another value, or a level `to` the bin of that index.

        The other arguments are those of `split`.

        Examples
        --------
        >>> loans = cb.datasets.loans(1000)
        >>> bins = loans.chibin.fit("age", target="bad", method=cb.Fixed(cuts=[30, 50]))
        >>> bins.move(loans, "age", 30, to=32)["age"].cuts
        [32, 50]
        """
        source, event = source_of(frame, target, options), options.get("event")
        return self._with(recutting.move(self._feature(name), source, event, what, to, reason))

    def override(
        self,
        name: str,
        index: int,
        *,
        woe: float | EllipsisType | None = ...,
        mean: float | EllipsisType | None = ...,
        reason: str | None = None,
    ) -> Binning:
        """Set a bin's `woe` by hand; of an amount or a frequency, its `mean`. `None` undoes it.

        The counts, the IV and the `p_value` stay those of the rows.

        Examples
        --------
        >>> loans = cb.datasets.loans(1000)
        >>> bins = loans.chibin.fit("age", target="bad", method=cb.Fixed(cuts=[30, 50]))
        >>> bins.override("age", 1, woe=0.25).table()["woe"][1]
        0.25
        """
        given = {key: value for key, value in (("woe", woe), ("mean", mean)) if value is not ...}
        return self._with(edits.override(self._feature(name), index, given, reason))

    def refit(
        self,
        frame: Rows,
        methods: Mapping[str, Method] | None = None,
        *,
        special: Sequence[Any] | Mapping[str, SpecialValues] | None = None,
        missing: Missing | Mapping[str, Missing] | None = None,
        unseen: Unseen | Mapping[str, Unseen] | None = None,
        ordinal: Mapping[str, Sequence[Any]] | None = None,
        reason: str | None = None,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> Binning:
        """Bin the features that `methods` names again, or without it refresh every count.

        A feature without a method keeps every cut and group. Merged special and missing bins, and
        overrides, stay where their bin does; a warning names any that are dropped.

        Parameters
        ----------
        special, missing, unseen, ordinal
            As for `fit`: by name, or for all the features that are refitted. What is not given
            stays as it was.
        target, **options
            As for `evaluate`. The target, event and weights default to the fit's.
        """
        source, event = source_of(frame, target, options), options.get("event")
        values = {"special": special, "missing": missing, "unseen": unseen, "ordinal": ordinal}
        given = {option: value for option, value in values.items() if value is not None}
        refitted = refit.refit(self._features, source, methods, given, event, reason)
        return self | Binning._of(refitted)

    def edits(self) -> pl.DataFrame:
        """List each feature's edits and refits, in the order in which they were made.

        Returns
        -------
        DataFrame
            `feature`, `action`, `detail`, `reason`, `iv_before` and `iv_after`. An amount or a
            frequency has `explained_before` and `explained_after` instead.
        """
        return edits.table(self._features.values())

    def editor(
        self, frame: Rows, *, target: TargetInput | None = None, **options: Unpack[SampleOptions]
    ) -> Editor:
        """Open the bins for editing in Jupyter or marimo. Needs the extra `notebook`.

        The arguments are those of `split`. The editor's `bins` are the result, and its `code` is
        Python that makes the same edits. These bins stay as they are.
        """
        require_extra("anywidget", "notebook")
        from polars_chibin.views.editor.widget import Editor

        return Editor(self, frame, {**({} if target is None else {"target": target}), **options})

    def interactions(
        self, frame: Rows, *, target: TargetInput | None = None, **options: Unpack[SampleOptions]
    ) -> pl.DataFrame:
        """Say what each pair of features would add to a model that adds up their effects.

        Returns
        -------
        DataFrame
            `first`, `second`, the `gain` in twice the log-likelihood, and its `p_value`, the chance
            of so much from one pair that adds nothing; strongest first.
        """
        source = source_of(frame, target, options)
        return interactions(self._features, source, options.get("event"))

    def cross(
        self,
        frame: Rows,
        first: str,
        second: str,
        *,
        max_bins: int = 8,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> Binning:
        """Add the feature `first*second`, whose bins are groups of cells of the two features' bins.

        It holds its own copy of both, so later edits of theirs leave it as it is.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> bins = loans.chibin.fit(["age", "region"], target="bad")
        >>> list(bins.cross(loans, "age", "region"))
        ['age', 'region', 'age*region']
        """
        source, event = source_of(frame, target, options), options.get("event")
        return self._with(crossing.cross(self._features, (first, second), source, event, max_bins))

    def evaluate(
        self,
        frame: Rows,
        target: TargetInput | None = None,
        by: By = None,
        **options: Unpack[SampleOptions],
    ) -> pl.DataFrame:
        """Compute the columns of `table` on other rows, with the bins frozen, in one pass.

        Parameters
        ----------
        frame
            The rows, as for `fit`.
        target
            Their outcome, if known. Rows where it is null count towards `count` and `share` only.
        by
            Names or expressions to group by, such as the month.
        **options
            `event`, `weight`, `engine`, `executor` and `progress`, as for `fit`. `event` defaults
            to the fit's where the target is the same column.

        Returns
        -------
        DataFrame
            A row for each feature, group and bin, with `fitted_share` and `fitted_woe`.
        """
        return evaluated(self._features, frame, target, by, options).table()

    def stability(
        self,
        frame: Rows,
        target: TargetInput | None = None,
        by: By = None,
        **options: Unpack[SampleOptions],
    ) -> pl.DataFrame:
        """Measure how far other rows have moved from the fit. The arguments are `evaluate`'s.

        Returns
        -------
        DataFrame
            A row for each feature and group: `count`, and `psi` against the training shares. With a
            target, also `iv`, and the `ks` and `gini` of the fitted WOE; a negative `gini` means
            that the feature has reversed.
        """
        return evaluated(self._features, frame, target, by, options).stability()

    def inconsistency(
        self,
        frame: Rows,
        target: Input,
        *,
        weight: Input | Repeats | None = None,
        **options: Unpack[RunOptions],
    ) -> float:
        """Find the share of rows that disagree with most rows in the same bins of all features."""
        source = source_of(frame, target, {"weight": weight, **options})
        if any(feature.target.noun != "classes" for feature in self._features.values()):
            raise ChibinError("inconsistency needs bins that were fitted on classes")
        source = with_fitted_weights(outcomes(self._features), source)
        source.inspect()
        return inconsistency(samples.scan_bins(self._features, source, GroupSums).by_class()[1])

    def screen(
        self,
        frame: Rows,
        *,
        min_iv: float | None = 0.02,
        max_psi: float | None = 0.25,
        max_corr: float | None = 0.7,
        alpha: float | None = 0.05,
        weight: Input | Repeats | None = None,
        **options: Unpack[RunOptions],
    ) -> pl.DataFrame:
        """Judge features by their fitted IV and `p_value`, then by PSI and correlation on `frame`.

        Of two correlated features the stronger stays. `None` turns a limit off.

        Returns
        -------
        DataFrame
            `feature`, `keep` and, for those that go, the `reason`; strongest first.
        """
        if options.keys() & {"target", "event"}:
            raise TypeError("screen takes no target: it judges strength by the fit; leave it out")
        source = source_of(frame, None, {"weight": weight, **options})
        return screening.screen(self._features, source, min_iv, max_psi, max_corr, alpha)

    def fit_scorecard(
        self,
        frame: Rows,
        *,
        select: Literal["stepwise"] | None = "stepwise",
        keep: str | Iterable[str] = (),
        max_features: int | None = None,
        alpha: float = 0.05,
        max_vif: float = 5,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
        decimals: int = 0,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> Scorecard:
        """Select features, regress bad on their WOE, and scale the model into points.

        Parameters
        ----------
        frame
            The training rows, as for `fit`.
        select
            With `"stepwise"`, each feature of the card is more than noise, and has a negative
            coefficient, a p-value under `alpha` and a VIF of at most `max_vif`. No other could join
            without breaking one of these. `None` takes all but constant and collinear features.
        keep
            Features to take whatever their figures.
        max_features
            The most features that selection may take.
        points, odds, pdo, decimals
            The scale, as for `scorecard`.
        target, **options
            As for `evaluate`. The target, event and weights default to the fit's.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> bins = loans.chibin.fit(target="bad", special={"income": [-1]})
        >>> list(bins.fit_scorecard(loans, max_features=2).bins)
        ['utilization', 'late_payments']
        """
        scale = scaling.Scale.of(points, odds, pdo, decimals)
        criteria = training.Criteria(select, keep, max_features, alpha, max_vif)
        source, event = source_of(frame, target, options), options.get("event")
        trained = training.train(self._features, source, event, criteria, scale)
        return Scorecard(self.select(trained.points.rules), *trained)

    def scorecard(
        self,
        coefficients: Mapping[str, float] | ArrayLike,
        intercept: ArrayLike,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
        decimals: int = 0,
    ) -> Scorecard:
        """Scale a logistic regression of bad on the WOE columns that was fitted elsewhere.

        Parameters
        ----------
        coefficients
            One for each feature: in order, or by the name of the feature or of its WOE column. They
            should be negative: a positive one gets a warning, and all being positive is an error.
        intercept
            The regression's intercept. It is spread evenly over the features.
        points, odds
            The score at these odds of good to bad.
        pdo
            The points that double the odds.
        decimals
            To which each bin's points are rounded.
        """
        scale, betas = (
            scaling.Scale.of(points, odds, pdo, decimals),
            scaling.by_feature(self, coefficients),
        )
        constant = np.asarray(intercept, float).item()
        units = scale.spread(
            constant, {n: beta * self._features[n].woe for n, beta in betas.items()}
        )
        if min(betas.values()) >= 0 < max(betas.values()):
            raise ChibinError(
                "every coefficient is positive, so this model predicts good; fit it to predict "
                "bad, or change the sign of the coefficients and the intercept"
            )
        training.warn_of_signs(betas)
        rules = {name: feature.rule for name, feature in self._features.items()}
        return Scorecard(
            self, Points(rules, units, scale), tuple(map(Term, [constant, *betas.values()]))
        )

    def to_sql(
        self, dialect: str, output: Output | None = None, *, quote_names: bool = True
    ) -> dict[str, str]:
        """Map each output column's name to a CASE expression that gives what polars gives.

        `dialect` is bigquery, clickhouse, duckdb, mariadb, mysql, oracle, postgres, snowflake,
        spark, sqlite, teradata, trino or tsql. What it cannot express raises `ChibinError`.
        With `quote_names=False`, `age` also finds a column `AGE`. Under `unseen="error"`, a new
        level gives NULL.

        Examples
        --------
        >>> loans = cb.datasets.loans(1000)
        >>> bins = loans.chibin.fit("age", target="bad", method=cb.Fixed(cuts=[30]))
        >>> bins.to_sql("mysql", output="index", quote_names=False)
        {'age_index': 'CASE WHEN age IS NULL THEN 2 WHEN age <= 30 THEN 0 ELSE 1 END'}
        """
        writer, output = Writer(dialect, quote_names=quote_names), output or self._usual_output
        return {
            output_name(name, output): writer.case(
                writer.branches(feature.rule), outputs(feature, output).to_list()
            )
            for name, feature in self._features.items()
        }

    def _feature(self, name: str) -> Feature:
        require_names([name], self, "feature")
        return self._features[name]

    def _with(self, feature: Feature) -> Binning:
        return self | Binning([FeatureBins(feature)])

    @property
    def _usual_output(self) -> Output:
        return (
            "mean" if any(f.target.score_name == "mean" for f in self._features.values()) else "woe"
        )

    def _expressions(self, output: Output | None) -> list[pl.Expr]:
        output = output or self._usual_output
        return [bins._apply(output).alias(output_name(name, output)) for name, bins in self.items()]

    def __repr__(self) -> str:
        return display.text_table(self.summary())

    def _repr_html_(self) -> str:
        return display.html_table(self.summary())

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.restore, ("Binning", saved.encode(self._features.values()))

    @classmethod
    def _restore(cls, content: bytes) -> Binning:
        return saved.decode(content, lambda features, _: cls._of(features))
