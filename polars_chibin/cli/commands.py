"""What each command does. Each returns the text for standard output."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

import polars_chibin as cb
from polars_chibin.bins.expressions import (
    Lookup,
    check_columns,
    check_levels,
    output_name,
    outputs,
)
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import MOST_LEVELS
from polars_chibin.cli import files, flags
from polars_chibin.cli.cells import NULLS
from polars_chibin.cli.inference import Column, Hints
from polars_chibin.cli.layout import FileOptions, match_name
from polars_chibin.cli.outputs import SEPARATORS, check_destinations, check_format, inert, sink
from polars_chibin.cli.reader import Reader
from polars_chibin.errors import ChibinError, listing, require_extra, warn
from polars_chibin.export import saved as storage
from polars_chibin.export.json_types import typed, typed_list
from polars_chibin.export.sql import Writer
from polars_chibin.export.writing import replacing
from polars_chibin.scan.frames import expression
from polars_chibin.views.display import text_table


def demo(args: Namespace) -> str:
    loans = cb.datasets.loans(200_000).lazy()
    bins = cb.fit(loans, target="bad", special={"income": [-1]})
    two = bins.select(["income", "region"])
    scored = loans.select(*two, *two.woe()).head(5).collect()
    return (
        'bins = loans.chibin.fit(target="bad", special={"income": [-1]})'
        f"  # 200,000 synthetic loans\n\n{bins}\n\n{bins['income']}\n\n"
        f"loans.with_columns(bins.woe())\n\n{text_table(scored)}"
    )


def fit(args: Namespace) -> str:
    method, paths = flags.method_of(args), files.expand(args.files)
    if args.target is None and method.supervised:
        raise ChibinError(f"--method {args.method} needs --target, the column of the outcome")
    check_destinations([args.out, args.report], paths)
    if args.report:
        require_extra("vl_convert", "plot")
    with _reader(args, paths, [args.target or "", *(args.columns or ())]) as reader:
        roles = flags.outcome_columns(reader, args)
        left_out = {*roles, *map(reader.name, args.exclude)}
        names = [n for n in map(reader.name, args.columns or reader.schema) if n not in left_out]
        codes = [reader.name(name) for name in args.categorical]
        columns = [Column(n, pl.String() if n in codes else None) for n in [*names, *roles]]

        def job() -> cb.Binning:
            rows, options = flags.with_outcome(reader, args)
            return cb.fit(
                rows,
                names if args.columns else pl.selectors.by_name(names),
                method=method,
                special=flags.special_of(reader, args.special, rows.collect_schema(), names),
                missing=args.missing,
                unseen=args.unseen,
                categorical=codes,
                **options,
            )

        bins = reader.run(columns, job)
        for name, feature in bins._features.items():
            reader.check_levels(name, [level for group in feature.rule.groups for level in group])
    if len(classes := next(iter(bins._features.values())).target.classes) > 2:
        warn(f"the target has the classes {listing(classes)}, so the bins have no WOE")
    if args.out:
        features = bins._features.values()
        storage.write(
            args.out, storage.encode(replace(f, reading=reader.saved(f.name)) for f in features)
        )
    if args.report:
        bins.report(args.report)
    return _shown(bins)


def show(args: Namespace) -> str:
    bins = _load(args.bins)
    if args.feature is None:
        return _shown(bins)
    name = match_name(args.feature, bins, "feature")
    # Labels list the first levels only.
    many = [
        (i, group) for i, group in enumerate(bins[name].groups or ()) if len(group) > MOST_LEVELS
    ]
    levels = [f"Levels of bin {i}: {listing(group, len(group))}" for i, group in many]
    return "\n".join([str(bins[name]), *levels])


def apply(args: Namespace) -> str:
    bins, paths = _load(args.bins), files.expand(args.files)
    check_format(args.out)
    check_destinations([args.out], [*paths, args.bins])
    results = {name: outputs(feature, args.output) for name, feature in bins._features.items()}
    if args.output == "cut" and args.out.suffix.lower() in SEPARATORS:
        results = {name: pl.Series(map(inert, labels)) for name, labels in results.items()}
    with _reader(args, paths, bins, bins) as reader, replacing(args.out) as draft:
        if taken := [n for name in bins if (n := output_name(name, args.output)) in reader.schema]:
            raise ChibinError(
                f"{paths[0]} already has the columns {listing(taken)}; drop them first"
            )

        def job() -> None:
            values = {name: reader.value(reader.name(name)).alias(name) for name in bins}
            features = reader.raw().select(values.values())
            check_columns(rules := [f.rule for f in bins._features.values()], features)
            check_levels(rules, features)
            # Each output column first holds the parsed values, so that they are parsed once.
            names = {name: output_name(name, args.output) for name in bins}
            rows = reader.raw().with_columns(values[name].alias(names[name]) for name in bins)
            scores = (
                Lookup(feature.rule, results[name]).on(expression(names[name]))
                for name, feature in bins._features.items()
            )
            sink(
                rows.with_columns(scores),
                draft,
                args.out.suffix.lower(),
                progress=flags.shows_progress(),
            )

        reader.run(_as_fitted(reader, bins), job)
    return ""


def stability(args: Namespace) -> str:
    bins = _load(args.bins)
    with _reader(args, files.expand(args.files), bins, bins) as reader:
        by = [reader.name(name) for name in args.by]
        fitted = next(iter(bins._features.values())).outcome
        if (
            args.event is None
            and (args.target or "").casefold() == (fitted.column or "\0").casefold()
        ):
            args.event = None if fitted.event is None else str(fitted.event)

        def job() -> pl.DataFrame:
            rows, options = flags.with_outcome(reader, args, fitted.event)
            rows = rows.with_columns(expression(reader.name(name)).alias(name) for name in bins)
            return bins.stability(rows, by=by, **options)

        others = [
            Column(name, is_key=name in by) for name in (*by, *flags.outcome_columns(reader, args))
        ]
        return text_table(reader.run([*others, *_as_fitted(reader, bins)], job))


def sql(args: Namespace) -> str:
    writer, saved = Writer(args.dialect), cb.load(args.bins)
    is_card = isinstance(saved, cb.Scorecard)
    cases = saved.to_sql(args.dialect) if is_card else saved.to_sql(args.dialect, args.output)
    return ",\n".join(f"{case} AS {writer.name(name)}" for name, case in cases.items())


def _shown(bins: cb.Binning) -> str:
    return "\n\n".join([str(bins), *(str(bins[name]) for name in bins.summary()["feature"])])


def _load(path: Path) -> cb.Binning:
    """Load bins, or those of a scorecard, and check what they say of the file that was fitted."""

    def build(features: dict[str, Feature], document: dict[str, Any]) -> cb.Binning:
        for reading in filter(None, (feature.reading for feature in features.values())):
            typed_list(reading["nulls"], str)
            for key in ("date", "decimal", "unit"):
                typed(reading.get(key, ""), str)
            typed(reading.get("latest_year", 0), int)
        if not features:
            raise ChibinError(f"{path} has no features")
        return cb.Binning._of(features)

    return storage.read(path, build)


@contextmanager
def _reader(
    args: Namespace, paths: Sequence[Path], wanted: Collection[str], bins: cb.Binning | None = None
) -> Iterator[Reader]:
    options = FileOptions(
        args.encoding,
        args.separator,
        args.sheet,
        args.pad_rows,
        args.names,
        args.header,
        args.multiline_cells,
        keep_empty_records=args.command is apply,  # scores are joined to their input by position
    )
    readings = [f.reading for f in bins._features.values() if f.reading] if bins else []
    usual = [null for reading in readings for null in reading["nulls"]] if readings else NULLS
    nulls = dict.fromkeys([*args.null, *(() if args.no_default_nulls else usual)])
    with files.opened(paths, wanted, options) as opened:
        hints = Hints(args.decimal, args.date_format, args.percent, dict(args.latest_year))
        yield Reader(opened, hints, list(nulls))


def _as_fitted(reader: Reader, bins: cb.Binning) -> list[Column]:
    return [
        Column(
            reader.name(name),
            feature.rule.domain.dtype,
            feature.reading or {},
            list(feature.rule.listed) if feature.rule.domain.dtype == pl.String else (),
        )
        for name, feature in bins._features.items()
    ]
