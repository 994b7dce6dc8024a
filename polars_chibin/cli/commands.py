"""What each command does. Each returns the text for standard output."""

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

import polars_chibin as cb
from polars_chibin.cli import flags
from polars_chibin.errors import ChibinError, listing, require_extra
from polars_chibin.files import formats, scored, values
from polars_chibin.files.cells import NULLS
from polars_chibin.files.inference import Column, Hints
from polars_chibin.files.layout import FileOptions, match_name
from polars_chibin.files.reader import Reader
from polars_chibin.views.display import MOST_LEVELS, sql_columns, text_table


def demo(args: Namespace) -> str:
    loans = cb.datasets.loans(200_000).lazy()
    bins = cb.fit(loans, target="bad", special={"income": [-1]})
    two = bins.select(["income", "region"])
    rows = loans.select(*two, *two.woe()).head(5).collect()
    return (
        'bins = loans.chibin.fit(target="bad", special={"income": [-1]})'
        f"  # 200,000 synthetic loans\n\n{bins}\n\n{bins['income']}\n\n"
        f"loans.with_columns(bins.woe())\n\n{text_table(rows)}"
    )


def fit(args: Namespace) -> str:
    method, paths = flags.method_of(args), formats.expand(args.files)
    if args.target is None and method.supervised:
        raise ChibinError(f"--method {args.method} needs --target, the column of the outcome")
    scored.check_destinations([args.out, args.report], paths)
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
                special=values.special_of(reader, args.special, rows.collect_schema(), names),
                missing=args.missing,
                unseen=args.unseen,
                categorical=codes,
                **options,
            )

        bins = reader.run(columns, job)
        for name, feature in bins.items():
            reader.check_levels(name, [level for group in feature.groups or () for level in group])
    values.check_classes(bins)
    if args.out:
        cb.Binning(bins[name].with_reading(reader.saved(name)) for name in bins).save(args.out)
    if args.report:
        bins.report(args.report)
    return _shown(bins)


def show(args: Namespace) -> str:
    bins = _load(args.bins)
    if args.feature is None:
        return _shown(bins)
    name = match_name(args.feature, bins, "feature")
    # Labels list the first levels only.
    many = [(i, each) for i, each in enumerate(bins[name].groups or ()) if len(each) > MOST_LEVELS]
    levels = [f"Levels of bin {i}: {listing(group, len(group))}" for i, group in many]
    return "\n".join([str(bins[name]), *levels])


def apply(args: Namespace) -> str:
    bins, paths = _load(args.bins), formats.expand(args.files)
    scored.check_format(args.out)
    scored.check_destinations([args.out], [*paths, args.bins])
    with _reader(args, paths, bins, bins) as reader:
        scored.write(reader, bins, args.output, args.out, progress=flags.shows_progress())
    return ""


def stability(args: Namespace) -> str:
    bins = _load(args.bins)
    with _reader(args, formats.expand(args.files), bins, bins) as reader:
        by = [reader.name(name) for name in args.by]

        def job() -> pl.DataFrame:
            rows, options = flags.with_outcome(reader, args, bins)
            rows = rows.with_columns(
                pl.selectors.by_name(reader.name(name)).alias(name) for name in bins
            )
            return bins.stability(rows, by=by, **options)

        others = [
            Column(name, is_key=name in by) for name in (*by, *flags.outcome_columns(reader, args))
        ]
        return text_table(reader.run([*others, *reader.as_fitted(bins)], job))


def sql(args: Namespace) -> str:
    saved = cb.load(args.bins)
    is_card = isinstance(saved, cb.Scorecard)
    cases = saved.to_sql(args.dialect) if is_card else saved.to_sql(args.dialect, args.output)
    return sql_columns(cases, args.dialect)


def _shown(bins: cb.Binning) -> str:
    return "\n\n".join([str(bins), *(str(bins[name]) for name in bins.summary()["feature"])])


def _load(path: Path) -> cb.Binning:
    """Load bins, or those of a scorecard."""
    saved = cb.load(path)
    if not (bins := saved.bins if isinstance(saved, cb.Scorecard) else saved):
        raise ChibinError(f"{path} has no features")
    return bins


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
    readings = [f.reading for f in bins.values() if f.reading] if bins else []
    usual = [null for reading in readings for null in reading["nulls"]] if readings else NULLS
    nulls = dict.fromkeys([*args.null, *(() if args.no_default_nulls else usual)])
    with formats.opened(paths, wanted, options) as opened:
        hints = Hints(args.decimal, args.date_format, args.percent, dict(args.latest_year))
        yield Reader(opened, hints, list(nulls))
