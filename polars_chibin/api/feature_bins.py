"""The public face of one feature's bins."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from polars_chibin import pickles
from polars_chibin.bins import tables
from polars_chibin.bins.expressions import Lookup, Output, outputs
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.notes import all_notes
from polars_chibin.bins.rule import Grid, Rule
from polars_chibin.export import saved
from polars_chibin.export.features import check_readings, dump_feature
from polars_chibin.fitting.options import SampleOptions, source_of
from polars_chibin.methods.consistency import inconsistency
from polars_chibin.notes import Note
from polars_chibin.scan.frames import Input, Rows
from polars_chibin.scan.outcomes import TargetInput
from polars_chibin.validation.groups import By
from polars_chibin.validation.samples import Evaluation, evaluate
from polars_chibin.views import charts, display
from polars_chibin.views.charts import Line

if TYPE_CHECKING:
    import altair as alt


class FeatureBins:
    """The bins of one feature: an immutable value, got by indexing a `Binning`.

    Examples
    --------
    >>> age = cb.datasets.loans(20_000).chibin.fit("age", target="bad")["age"]
    >>> age.table()["kind"].to_list()[-2:]
    ['regular', 'missing']
    """

    def __init__(self, feature: Feature) -> None:
        self._feature = feature
        self._lookups: dict[Output, Lookup] = {}

    @property
    def name(self) -> str:
        """The column that was fitted, or `first*second` for a crossed feature."""
        return self._feature.name

    @property
    def columns(self) -> list[str]:
        """The columns that the feature reads: one, or two if it is crossed."""
        return list(self._feature.rule.columns)

    @property
    def dtype(self) -> pl.DataType:
        """The column's type; String for all kinds of text, and a Struct for two columns."""
        types = {axis.column: axis.domain.dtype for axis in self._feature.rule.axes}
        return pl.Struct(types) if isinstance(self._feature.rule, Grid) else types[self.name]

    @property
    def cuts(self) -> list[Any] | None:
        """The inner cuts, in ascending order; `None` for categories and crossed features."""
        rule = self._feature.rule
        if isinstance(rule, Grid) or rule.categorical:
            return None
        return [rule.domain.public(cut) for cut in rule.cuts]

    @property
    def groups(self) -> list[list[Any]] | None:
        """The levels of each regular bin; `None` for intervals and crossed features."""
        rule = self._feature.rule
        return (
            [[*map(rule.domain.public, group)] for group in rule.groups]
            if isinstance(rule, Rule) and rule.categorical
            else None
        )

    @property
    def iv(self) -> float | None:
        """The information value, over all bins; `None` unless there are two classes."""
        return self._feature.gain if self._feature.target.gain_name == "iv" else None

    @property
    def explained(self) -> float | None:
        """The share of an amount's variance, or a frequency's deviance, that the bins explain."""
        return self._feature.gain if self._feature.target.gain_name == "explained" else None

    @property
    def inconsistency(self) -> float | None:
        """The share of rows that are not of their bin's largest class; `None` without classes."""
        counts = self._feature.bin_sums[: len(self._feature.target.classes)].T
        return inconsistency(counts) if counts.shape[1] > 1 else None

    @property
    def method(self) -> str | None:
        """The method that made the bins, with its options; `None` if their file does not say."""
        return self._feature.method

    @property
    def notes(self) -> list[Note]:
        """Why there is one bin, what a limit cost, and which bins are too thin to trust."""
        return all_notes(self._feature)

    @property
    def reading(self) -> dict[str, Any]:
        """How the fitted file spelled the column; empty if that is not known."""
        return dict(self._feature.reading or {})

    def with_reading(self, reading: Mapping[str, Any]) -> FeatureBins:
        """Give the same bins with another `reading`."""
        check_readings(feature := replace(self._feature, reading=dict(reading)))
        return FeatureBins(feature)

    def table(self) -> pl.DataFrame:
        """List the bins as `Binning.table` does, with `lower` and `upper`, or `levels`."""
        return tables.feature_table(self._feature)

    def history(self) -> pl.DataFrame:
        """List the method's merges in order.

        Returns
        -------
        DataFrame
            `n_bins` and `iv` after each merge, the pair's `chi2`, and the `reason`. It is empty for
            methods that do not merge.
        """
        return tables.history(self._feature)

    def plot(self, line: Line | None = None) -> alt.TopLevelMixin:
        """Chart the goods and bads as bars, and `"bad_rate"` or `"woe"` as a line.

        Of an amount or a frequency, it charts the rows as bars and the mean as a line. Of a
        crossed feature, it is a heat map of the cells. Bins without rows are left out.

        Special, missing and unseen bins are shaded and not on the line. Needs the extra `plot`.
        """
        return charts.chart(charts.feature_spec(self._feature, line))

    def plot_stability(
        self,
        frame: Rows,
        target: TargetInput | None = None,
        *,
        by: Input,
        **options: Unpack[SampleOptions],
    ) -> alt.TopLevelMixin:
        """Chart each bin's share and, with a target, its bad rate, by a column such as the month.

        The arguments are those of `Binning.evaluate`. Needs the extra `plot`.
        """
        sample = evaluated({self.name: self._feature}, frame, target, [by], options)
        return charts.chart(charts.drift_spec(sample.table()))

    def _apply(self, output: Output, column: pl.Expr | None = None) -> pl.Expr:
        if output not in self._lookups:
            self._lookups[output] = Lookup(self._feature.rule, outputs(self._feature, output))
        return self._lookups[output].on(column)

    def __repr__(self) -> str:
        return display.feature_text(self._feature)

    def _repr_html_(self) -> str:
        return display.feature_html(self._feature)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FeatureBins):
            return NotImplemented
        origins = dict.fromkeys(("reading", "method", "edits"))
        own, others = (dump_feature(each._feature) | origins for each in (self, other))
        return own == others

    def __hash__(self) -> int:
        return hash((self.name, *self._feature.rule.bins))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.restore, ("FeatureBins", saved.encode([self._feature]))

    @classmethod
    def _restore(cls, content: bytes) -> FeatureBins:
        return saved.decode(content, lambda features, _: cls(*features.values()))


def evaluated(
    features: Mapping[str, Feature], frame: Rows, target: TargetInput | None, by: By, options: Any
) -> Evaluation:
    return evaluate(features, source_of(frame, target, options), options.get("event"), by)
