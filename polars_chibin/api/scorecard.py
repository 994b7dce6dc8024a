"""The public face of a scorecard."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from polars_chibin import pickles
from polars_chibin.bins import tables
from polars_chibin.bins.expressions import Lookup, transform
from polars_chibin.bins.labels import labels_of
from polars_chibin.errors import ChibinError
from polars_chibin.export import pmml, saved
from polars_chibin.export.cards import dump_card, load_card
from polars_chibin.export.sql import Writer, query
from polars_chibin.export.writing import FilePath
from polars_chibin.fitting.options import SampleOptions, source_of
from polars_chibin.scan.frames import FrameT, Input, Rows
from polars_chibin.scan.outcomes import TargetInput
from polars_chibin.scorecard import checking, records
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.records import Term, Training, Verdict
from polars_chibin.validation import recall
from polars_chibin.validation.groups import By
from polars_chibin.validation.scores import Distribution, ScoreCounts
from polars_chibin.views import card_charts, charts, display, report

if TYPE_CHECKING:
    import altair as alt

    from polars_chibin.api.binning import Binning


@dataclass(frozen=True, repr=False, eq=False)
class Scorecard:
    """Points for every bin, made by `Binning.fit_scorecard`. A higher score means a safer loan.

    Points and scores are Int64, or Float64 if they have decimals. The methods that read rows take
    the options of `Binning.evaluate`, and by default the target and the weights of the training.

    Attributes
    ----------
    bins : Binning
        The bins of the card's features.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> card = loans.chibin.fit(["age", "region"], target="bad").fit_scorecard(loans)
    >>> loans.select(card.score(), card.probability(), *card.reasons(2)).columns
    ['score', 'probability', 'reason_1', 'reason_2']
    """

    bins: Binning
    _points: Points
    _terms: tuple[Term, ...]  # the intercept first
    _verdicts: tuple[Verdict, ...] = ()
    _training: Training | None = None

    def table(self) -> pl.DataFrame:
        """List every bin's points, special, missing and unseen bins included.

        Returns
        -------
        DataFrame
            `feature`, `index`, `bin`, `kind`, `woe`, `coefficient` and `points`.
        """
        features = self.bins._features
        coefficients = {
            name: term.coefficient for name, term in zip(features, self._terms[1:], strict=False)
        }
        return pl.DataFrame(tables.identity(features.values())).with_columns(
            woe=pl.concat(pl.Series(feature.woe) for feature in features.values()),
            coefficient=pl.col("feature").replace_strict(
                coefficients, default=None, return_dtype=pl.Float64
            ),
            points=pl.concat(lookup.results for lookup in self._points.lookups.values()),
        )

    def coefficients(self) -> pl.DataFrame:
        """List the regression's terms, `"(intercept)"` first.

        Returns
        -------
        DataFrame
            `feature`, `coefficient`, `std_error`, Wald's `z` and `p_value`, `vif` and `iv`.
        """
        return records.coefficient_table(self._terms, self.bins._features)

    def selection(self) -> pl.DataFrame:
        """List every candidate: `feature`, `keep`, and its `step` or the `reason` why not."""
        given = tuple(Verdict(name, 0, None) for name in self.bins)
        return records.selection_table(self._verdicts or given)

    def points(self) -> list[pl.Expr]:
        """Make an expression `<feature>_points` for each feature."""
        return [each.on().alias(f"{name}_points") for name, each in self._points.lookups.items()]

    def score(self) -> pl.Expr:
        """Make the expression `score`: exactly the sum of the points that `table` prints."""
        return self._points.score().alias("score")

    def probability(self) -> pl.Expr:
        """Make the expression `probability`: the chance of bad that the score stands for."""
        return self._points.probability().alias("probability")

    def reasons(self, count: int = 4) -> list[pl.Expr]:
        """Make expressions `reason_1` onwards: the features furthest below their best points.

        Ties go in the card's order. A reason is null once no more features are below their best.
        """
        return self._points.reasons(count)

    def transform(self, frame: FrameT, reasons: int = 4) -> FrameT:
        """Add the score, the probability and the reasons to a frame: lazy in, lazy out.

        For a DataFrame, a warning counts the rows with a level not seen in training.
        """
        return transform([*self._points.rules.values()], frame, self._results(reasons))

    def score_row(self, row: Mapping[str, Any], reasons: int = 4) -> dict[str, Any]:
        """Score one applicant. None is a missing value, and an absent key is an error.

        Returns
        -------
        dict
            `score` and `probability`; each feature's `points`, and the label of its bin in `bins`,
            which is "unseen" for a new level; and `reasons`, the worst feature first.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> card = loans.chibin.fit(["age", "region"], target="bad").fit_scorecard(loans)
        >>> card.score_row({"age": 80, "region": "moon"})["bins"]["region"]
        'unseen'
        """
        points, scale = self._points, self._points.scale
        names = {column: None for rule in points.rules.values() for column in rule.columns}
        if absent := [name for name in names if name not in row]:
            raise ChibinError(f"the row has no {absent[0]!r}; give None where a value is missing")
        frame = pl.DataFrame([pl.Series(name, [row[name]]) for name in names])
        indices, labels = self._indices
        found = transform([*points.rules.values()], frame, indices, warn_of_unseen=False)
        bins = dict(zip(points.rules, found.row(0)[-len(indices) :], strict=True))
        units = sum(points.units[name][index] for name, index in bins.items())
        short = {name: points.shortfalls(name)[index] for name, index in bins.items()}
        return {
            "score": scale.printed([units]).item(),
            "probability": float(scale.probability(units)),
            "points": {name: points.lookups[name].results[index] for name, index in bins.items()},
            "bins": {name: labels[name][index] for name, index in bins.items()},
            "reasons": sorted(filter(short.get, short), key=lambda name: -short[name])[:reasons],
        }

    def performance(
        self,
        frame: Rows,
        by: By = None,
        *,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> pl.DataFrame:
        """Measure how well the card orders and predicts these rows, in one pass.

        Returns
        -------
        DataFrame
            A row for each group: `count`, `bad_rate`, the `predicted` one, `auc`, `gini` and
            DeLong's `gini_se`, `ks`, `brier`, `psi` against the training scores, and
            `calibration_p`, the chance of so large a gap between the two rates. Without outcomes,
            `count`, `predicted` and `psi`. A group that lacks a class has no `auc`, `gini` or `ks`.
        """
        return self._count(frame, target, by, options).performance(self._baseline)

    def gains(
        self,
        frame: Rows,
        bands: int = 10,
        *,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> pl.DataFrame:
        """List bands of scores, the best first. They had equal shares of the training rows.

        Returns
        -------
        DataFrame
            `band`, its `lowest` and `highest` score, `count`, `share`, `good`, `bad`, `bad_rate`
            and `predicted`; and, for a cut-off at `lowest`, `approved_share`, `approved_bad_rate`
            and `ks`.
        """
        return self._count(frame, target, None, options).gains(self._baseline, bands)

    def stability(
        self, frame: Rows, by: By = None, **options: Unpack[SampleOptions]
    ) -> pl.DataFrame:
        """Say which features have moved since training, and what that does to the mean score.

        Returns
        -------
        DataFrame
            A row for each feature and group: `psi`; `points_shift`, which over the features sums to
            the change in the mean score; and `unseen_share`, of rows with a new level.
        """
        source = source_of(frame, None, options)
        return checking.stability(self._points, self.bins._features, self._training, source, by)

    def calibrate(
        self,
        frame: Rows,
        bad_rate: float | None = None,
        *,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> Scorecard:
        """Make a card whose mean probability on these rows is `bad_rate`, or else their own.

        Every score moves by the same number of points, so no two rows change places.
        """
        shift = self._count(frame, target, None, options).shift_to(bad_rate)
        (points, units), terms, training = self._points.shifted(shift), self._terms, self._training
        if terms:
            terms = (terms[0]._replace(coefficient=terms[0].coefficient + shift), *terms[1:])
        return replace(
            self, _points=points, _terms=terms, _training=training and training.shifted(units)
        )

    def plot(
        self, frame: Rows, *, target: TargetInput | None = None, **options: Unpack[SampleOptions]
    ) -> alt.TopLevelMixin:
        """Chart ROC, KS, calibration, and the scores of goods and bads. Needs the extra `plot`."""
        counts = self._count(frame, target, None, options)
        return charts.chart(card_charts.card_spec(counts, self._baseline))

    def report(
        self,
        path: FilePath,
        frame: Rows | Mapping[str, Rows] | None = None,
        by: Input | None = None,
        *,
        target: TargetInput | None = None,
        **options: Unpack[SampleOptions],
    ) -> None:
        """Write the model document: a page that works offline, or a workbook for a `.xlsx` path.

        Parameters
        ----------
        path
            The file. A page needs the extra `plot`, and a workbook the extra `excel`.
        frame
            The samples by name, such as `{"train": ..., "test": ..., "later": ...}`, or one sample.
        by
            A column to follow the samples along, such as the month.
        target, **options
            As for `performance`.
        """
        parts = (self._points, self._terms, self._verdicts, self._training)
        report.of_card(path, self.bins._features, parts, frame, target, by, options)

    def to_sql(self, dialect: str, *, quote_names: bool = True) -> dict[str, str]:
        """Map each `<feature>_points`, and `score`, to SQL. See `Binning.to_sql`."""
        writer, cases, terms = Writer(dialect, quote_names=quote_names), {}, []
        for name, lookup in self._points.lookups.items():
            branches = writer.branches(lookup.rule)
            cases[f"{name}_points"] = writer.case(branches, lookup.results.to_list())
            terms.append((branches, self._points.units[name]))
        return cases | {"score": writer.total(terms, self._points.scale.decimals)}

    def to_select(
        self,
        dialect: str,
        table: str,
        *,
        keep: str | Sequence[str] | None = None,
        reasons: int = 4,
        quote_names: bool = True,
    ) -> str:
        """Write one SQL query that gives a table's rows their score, probability and reasons.

        Parameters
        ----------
        dialect, quote_names
            As for `Binning.to_sql`.
        table
            The table or view, such as `"applicants"` or `"risk.applicants"`.
        keep
            The table's columns to show beside the scores, such as its key. By default, those that
            the card reads.
        reasons
            The number of reasons, which may be 0.

        Examples
        --------
        >>> loans = cb.datasets.loans(20_000)
        >>> card = loans.chibin.fit(["age", "region"], target="bad").fit_scorecard(loans)
        >>> card.to_select("postgres", "applicants", keep="id").split()[:2]
        ['WITH', 'chibin_points']
        """
        writer = Writer(dialect, quote_names=quote_names)
        kept = [keep] if isinstance(keep, str) else keep
        return query.select(writer, self._points, table, kept, self._outputs(reasons))

    def to_pmml(self, path: FilePath, reasons: int = 4) -> None:
        """Write a PMML 4.4 Scorecard with the outputs `score`, `probability` and `reason_1` on.

        What PMML cannot express raises `ChibinError`. Under `unseen="error"`, a new level gives an
        invalid result.
        """
        pmml.write(path, self._points, self._outputs(reasons))

    def save(self, path: FilePath) -> None:
        """Write the card, its statistics and its bins as JSON, for `load`."""
        saved.write(path, self._encode())

    def _results(self, reasons: int) -> list[pl.Expr]:
        return [self.score(), self.probability(), *(self.reasons(reasons) if reasons else ())]

    def _outputs(self, reasons: int) -> list[str]:
        return [each.meta.output_name() for each in self._results(reasons)]

    def _encode(self) -> bytes:
        return saved.encode(self.bins._features.values(), **self._dump())

    def _dump(self) -> dict[str, Any]:
        return dump_card((self._points, self._terms, self._verdicts, self._training))

    @classmethod
    def _load(cls, features: Any, document: dict[str, Any]) -> Scorecard:
        from polars_chibin.api.binning import Binning  # which makes cards, so imports this

        return cls(Binning._of(features), *load_card(features, document))

    @classmethod
    def _restore(cls, content: bytes) -> Scorecard:
        return saved.decode(content, cls._load)

    @property
    def _baseline(self) -> Distribution | None:
        return self._training and self._training.scores

    @cached_property
    def _indices(self) -> tuple[list[pl.Expr], dict[str, list[str]]]:
        """Each feature's bin index under a name that no column has, and its labels."""
        rules = self._points.rules
        lookups = (Lookup(rule, pl.Series(range(len(rule.kinds)))) for rule in rules.values())
        indices = [lookup.on().alias(f"\0{place}") for place, lookup in enumerate(lookups)]
        return indices, {name: labels_of(rule) for name, rule in rules.items()}

    def _count(self, frame: Rows, target: TargetInput | None, by: By, options: Any) -> ScoreCounts:
        fitted = (
            [self._training.outcome] if self._training else recall.outcomes(self.bins._features)
        )
        source = source_of(frame, target, options)
        return checking.count_scores(self._points, fitted, source, options.get("event"), by)

    def _sections(self) -> dict[str, pl.DataFrame]:
        sections = {"Coefficients": self.coefficients()} if self._terms else {}
        if self._training:
            sections["On the training rows"] = pl.DataFrame([dict(self._training.performance)])
        scale = self._points.scale
        title = (
            f"Points (a score of {scale.points:g} means {scale.odds:g} goods to one bad, "
            f"and {scale.pdo:g} more points double those odds)"
        )
        return sections | {title: self.table().drop("coefficient")}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scorecard):
            return NotImplemented
        return (self.bins, self._dump()) == (other.bins, other._dump())

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.restore, ("Scorecard", self._encode())

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{title}\n{display.text_table(t)}" for title, t in self._sections().items()
        )

    def _repr_html_(self) -> str:
        sections = self._sections().items()
        return "".join(
            f"<p><b>{escape(title)}</b></p>{display.html_table(t)}" for title, t in sections
        )
