"""What each command does. Each returns the text for standard output."""

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

import polars_chibin as cb
from polars_chibin.cli import flags
from polars_chibin.errors import ChibinError, listing, require_extra
from polars_chibin.files import formats, scored, values
from polars_chibin.files.layout import match_name
from polars_chibin.files.options import FileError, FileOptions
from polars_chibin.files.reader import Reader
from polars_chibin.views.display import MOST_LEVELS, sql_columns, text_table


def demo(args: Namespace) -> str:
    train, test = cb.datasets.loans(200_000).lazy(), cb.datasets.loans(50_000, seed=1).lazy()
    bins = cb.fit(train, target="bad", special={"income": [-1]})
    card = bins.fit_scorecard(train)
    rows = test.select("age", "income", card.score(), card.probability(), *card.reasons(2)).head(5)
    steps = {
        'bins = train.chibin.fit(target="bad", special={"income": [-1]})  # synthetic loans': bins,
        'bins["income"]': bins["income"],
        "card = bins.fit_scorecard(train); card.coefficients()": text_table(card.coefficients()),
        "test.with_columns(card.score(), card.probability(), *card.reasons(2))": text_table(
            rows.collect()
        ),
        "card.performance(test)  # loans that the fit has not seen": text_table(
            card.performance(test)
        ),
    }
    return "\n\n".join(f">>> {code}\n{result}" for code, result in steps.items())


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
        reader.decide([*names, *roles], codes=[code for code in codes if code in (*names, *roles)])
        rows, options = flags.with_outcome(reader, args)
        bins = cb.fit(
            rows,
            names if args.columns else pl.selectors.by_name(names),
            method=method,
            special=values.special_of(reader, args.special, rows.collect_schema(), names),
            missing=args.missing,
            unseen=args.unseen,
            categorical=codes,
            **options,
        )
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
    with _reader(args, paths, (), bins) as reader:
        scored.write(reader, args.output, args.out, progress=flags.shows_progress())
    return ""


def stability(args: Namespace) -> str:
    bins = _load(args.bins)
    with _reader(args, formats.expand(args.files), (), bins) as reader:
        by = [reader.name(name) for name in args.by]
        reader.decide([*by, *flags.outcome_columns(reader, args)], keys=by)
        rows, options = flags.with_outcome(reader, args, bins)
        return text_table(bins.stability(rows, by=by, **options))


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
    given: Any = {name: getattr(args, name, None) for name in FileOptions.__annotations__}
    given["latest_year"] = dict(args.latest_year)
    given["keep_empty_records"] = args.command is apply  # scores are joined to rows by position
    try:
        yield Reader(paths, wanted, bins, given)
    except FileError as error:
        raise ChibinError(error.worded(flags.flag)) from error
