"""What each command does. Each returns the text for standard output."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

import polars_chibin as cb
from polars_chibin.cli import flags, samples
from polars_chibin.errors import ChibinError, listing, require_extra
from polars_chibin.files import formats, scored, values
from polars_chibin.files.layout import match_name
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
        raise ChibinError("this method needs --target, the column of the outcome")
    _check_destinations(args, paths)
    sample = samples.to_fit(args, paths)
    bins = _as_read(cb.fit(sample.rows, method=method, **_fit_options(args, sample)), sample)
    if args.kind is None:
        values.check_classes(bins)
    if args.out:
        bins.save(args.out)
    if args.report:
        bins.report(args.report)
    return f"{samples.opening(sample, bins, fitted=True)}\n\n{_shown(bins)}"


def scorecard(args: Namespace) -> str:
    flags.check_scorecard(args)
    given = {"train": args.files, "test": args.test, "later": args.later}
    paths = {name: formats.expand(files) for name, files in given.items() if files}
    _check_destinations(args, [*chain(*paths.values()), *filter(None, [args.bins])])
    by = [args.by] if args.by else []
    train, card = _train(args, paths.pop("train"), by)
    by = [train.reader.name(name) for name in by]
    # The other files may lack the outcome, so they get only what the card remembers of it.
    recalled = Namespace(**vars(args) | dict.fromkeys([*flags.ROLES, "event"]))
    parts = {"train": train} | {
        name: samples.to_check(recalled, own, card, by, recall_target=True)
        for name, own in paths.items()
    }
    if "test" in parts and "target" not in parts["test"].outcome:
        raise ChibinError("the --test files lack the target; give rows without it as --later")
    figures = pl.concat(
        (
            card.performance(each.rows, **each.outcome).select(
                pl.lit(name).alias("sample"), pl.all()
            )
            for name, each in parts.items()
        ),
        how="diagonal_relaxed",
    )
    openings = [
        f"{name}: {samples.opening(each, card.bins, fitted=each is train and not args.bins)}"
        for name, each in parts.items()
    ]
    if args.out:
        card.save(args.out)
    if args.report:
        frames = {name: each.rows for name, each in parts.items()}
        card.report(args.report, frames, by=by[0] if by else None)
    return "\n\n".join(["\n".join(openings), _shown(card), _titled("Performance", figures)])


def show(args: Namespace) -> str:
    saved, bins = _load(args.bins)
    if args.feature is None:
        return _shown(saved)
    name = match_name(args.feature, bins, "feature")
    # Labels list the first levels only.
    many = [(i, each) for i, each in enumerate(bins[name].groups or ()) if len(each) > MOST_LEVELS]
    lines = [str(bins[name])]
    lines += [f"Levels of bin {i}: {listing(group, len(group))}" for i, group in many]
    if isinstance(saved, cb.Scorecard):
        points = saved.table().filter(feature=name).select("index", "bin", "points")
        lines += ["", text_table(points)]
    return "\n".join(lines)


def apply(args: Namespace) -> str:
    (saved, bins), paths = _load(args.bins), formats.expand(args.files)
    scored.check_format(args.out)
    scored.check_destinations([args.out], [*paths, args.bins])
    output = flags.output_of(args, saved)
    # Scores are joined to rows by position, so no record may be dropped.
    reader = samples.open_files(args, paths, (), bins, keep_empty_records=True)
    columns = scored.columns(saved, output, args.reasons, args.out)
    height = scored.write(reader, columns, args.prefix, args.out, progress=flags.shows_progress())
    return samples.rows_read(height, reader, reader.features)


def stability(args: Namespace) -> str:
    saved, bins = _load(args.bins)
    paths, is_card = formats.expand(args.files), isinstance(saved, cb.Scorecard)
    sample = samples.to_check(args, paths, saved, args.by, recall_target=is_card)
    rows, outcome, by = sample.rows, sample.outcome, [*map(sample.reader.name, args.by)]
    if isinstance(saved, cb.Scorecard):
        counting = {name: outcome[name] for name in outcome.keys() - {"target", "event"}}
        tables = [
            _titled("The score", saved.performance(rows, by=by, **outcome)),
            _titled("The features", saved.stability(rows, by=by, **counting)),
        ]
    else:
        tables = [text_table(bins.stability(rows, by=by, **outcome))]
    return "\n\n".join([samples.opening(sample, bins), *tables])


def sql(args: Namespace) -> str:
    saved, bins = _load(args.bins)
    output = flags.output_of(args, saved)
    quoting: dict[str, Any] = {"quote_names": not args.no_quotes}
    is_card = isinstance(saved, cb.Scorecard) and output in flags.CARD_OUTPUTS
    if args.table is None and (args.keep or args.reasons is not None):
        raise ChibinError("--keep and --reasons are for a whole query; name its --table")
    if args.table is None:
        cases = (
            saved.to_sql(args.dialect, **quoting)
            if is_card
            else bins.to_sql(args.dialect, output, **quoting)
        )
        return sql_columns(cases, args.dialect, **quoting)
    if output != "score":
        raise ChibinError("--table is for the score of a card; without it, you get the columns")
    options = flags.given(args, "keep", "reasons")
    return cb.load(args.bins, cb.Scorecard).to_select(
        args.dialect, args.table, **options, **quoting
    )


def pmml(args: Namespace) -> str:
    card = cb.load(args.card, cb.Scorecard)
    scored.check_destinations([args.out], [args.card])
    card.to_pmml(args.out, **flags.given(args, "reasons"))
    return ""


def _train(
    args: Namespace, paths: Sequence[Path], by: Sequence[str]
) -> tuple[samples.Sample, cb.Scorecard]:
    options = flags.given(args, *flags.SCALE, *flags.SELECTION)
    if args.joint:
        sample = samples.to_fit(args, paths, by)
        options |= flags.given(args, "max_bins", "pairs", "trend") | _fit_options(args, sample)
        card = cb.fit_joint_scorecard(sample.rows, **options)
        return sample, replace(card, bins=_as_read(card.bins, sample))
    if args.bins:
        bins = _load(args.bins)[1]
        sample = samples.to_check(args, paths, bins, by, recall_target=True)
    else:
        method, sample = flags.method_of(args), samples.to_fit(args, paths, by)
        bins = _as_read(cb.fit(sample.rows, method=method, **_fit_options(args, sample)), sample)
    options["keep"] = [match_name(name, bins, "feature") for name in args.keep]
    return sample, bins.fit_scorecard(sample.rows, **options, **sample.outcome)


def _fit_options(args: Namespace, sample: samples.Sample) -> dict[str, Any]:
    reader, names = sample.reader, sample.columns
    return {
        "columns": names if args.columns else pl.selectors.by_name(names),
        "special": values.special_of(reader, args.special, sample.rows.collect_schema(), names),
        "categorical": [*map(reader.name, args.categorical)],
        **flags.given(args, "missing", "unseen"),
        **sample.outcome,
    }


def _as_read(bins: cb.Binning, sample: samples.Sample) -> cb.Binning:
    """Check the levels that the fit found, and note in the bins how the files spell each column."""
    reader, features = sample.reader, []
    for name, feature in bins.items():
        readings = {column: reader.saved(column) for column in feature.columns}
        features.append(feature.with_reading(readings.get(name, readings)))
        reader.check_levels(name, [level for group in feature.groups or () for level in group])
    return cb.Binning(features)


def _check_destinations(args: Namespace, inputs: Sequence[Path]) -> None:
    scored.check_destinations([args.out, args.report], inputs)
    if args.report and args.report.suffix.lower() == ".xlsx":
        require_extra("xlsxwriter", "excel")
    elif args.report:
        require_extra("vl_convert", "plot")


def _shown(saved: cb.Binning | cb.Scorecard) -> str:
    """Put the summary last, where a terminal still shows it."""
    if isinstance(saved, cb.Binning):
        return "\n\n".join([*(str(saved[name]) for name in saved.summary()["feature"]), str(saved)])
    left_out = saved.selection().filter(~pl.col("keep")).select("feature", "reason")
    return "\n\n".join([str(saved), *([_titled("Left out", left_out)] if len(left_out) else [])])


def _titled(title: str, table: pl.DataFrame) -> str:
    return f"{title}\n{text_table(table)}"


def _load(path: Path) -> tuple[cb.Binning | cb.Scorecard, cb.Binning]:
    """Load bins or a card, and give it with its bins."""
    saved = cb.load(path)
    if not (bins := saved.bins if isinstance(saved, cb.Scorecard) else saved):
        raise ChibinError(f"{path} has no features")
    return saved, bins
