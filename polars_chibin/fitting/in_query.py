"""Fitting inside a query: once for the whole column, or for each group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import polars as pl

from polars_chibin.bins.expressions import Lookup, outputs
from polars_chibin.fitting.flow import fit_columns
from polars_chibin.fitting.options import Options
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.frames import Input, column_name, expression
from polars_chibin.scan.labels import Label, TooFewClassesError
from polars_chibin.scan.outcomes import Repeats, Response, TargetInput, response_of
from polars_chibin.scan.source import Source

Result = Literal["woe", "mean", "cut", "iv"]


def fitted(
    column: pl.Expr,
    result: Result,
    target: TargetInput | None,
    *,
    event: Label = None,
    weight: Input | Repeats | None = None,
    **options: Any,
) -> pl.Expr:
    if target is None and result != "cut":
        raise TypeError(f"fit_{result} needs a target")
    query = _Query(result, response_of(target), weight, event, Options(options))
    # Each column that `column` expands to is planned by itself.
    return column.pipe_with_dtype(query.plan)


@dataclass(frozen=True)
class _Query:
    result: Result
    target: Response | None
    weight: Input | Repeats | None
    event: Label
    options: Options

    @property
    def _dtype(self) -> pl.DataType:
        return pl.String() if self.result == "cut" else pl.Float64()

    def plan(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        output, named = column.meta.output_name(), self.options.named_columns()
        # After an alias, options may speak of the column by either of its names.
        roots = column.meta.root_names()
        name = roots[0] if output not in named and len(roots) == 1 and roots[0] in named else output
        weight = self.weight.column if isinstance(self.weight, Repeats) else self.weight
        given = {**(self.target.inputs if self.target else {}), "weight": weight}
        inputs: dict[str, pl.Expr] = {}
        for each in (each for each in given.values() if each is not None):
            label = column_name(each) or str(each)  # errors speak of it by this
            while label == name or label in inputs:
                label += " "
            inputs[label] = expression(each)
        fit = pl.map_batches(
            [column, *inputs.values()],
            partial(self._run, self.options.settings(name, dtype), [name, *inputs]),
            return_dtype=self._dtype,
            returns_scalar=self.result == "iv",
        ).alias(output)
        # Resolving the columns that options name turns a misspelt one into an error.
        others = (expression(other) for other in named if other != name)
        return pl.pipe_with_dtype([fit, *others], _first)

    def _run(self, settings: Settings, names: list[str], given: Sequence[pl.Series]) -> pl.Series:
        name, rows = settings.name, len(given[0])
        columns = (each.new_from_index(0, rows) if len(each) == 1 else each for each in given)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        target = self.target and replace(
            self.target, **dict(zip(self.target.inputs, names[1:], strict=False))
        )
        weight = Repeats(names[-1]) if isinstance(self.weight, Repeats) else names[-1]
        source = Source([frame], target, None if self.weight is None else weight, threaded=False)
        try:
            feature = fit_columns(source, [settings], self.event)[name]
        except TooFewClassesError:
            return pl.Series(dtype=self._dtype).clear(1 if self.result == "iv" else rows)
        results = outputs(feature, "woe" if self.result == "iv" else self.result).cast(self._dtype)
        if self.result == "iv":
            return pl.Series([feature.gain])
        return frame.select(Lookup(feature.rule, results).on()).to_series()


def _first(inputs: list[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
    return inputs[0][0]
