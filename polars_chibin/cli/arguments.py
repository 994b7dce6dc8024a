"""The commands and flags of `chibin`."""

import argparse
import codecs
import re
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn, get_args

from polars_chibin.cli import commands
from polars_chibin.cli.flags import CARD_OUTPUTS, KINDS, METHODS
from polars_chibin.files.values import CHOICES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"chibin: error: {message}; see {self.prog} --help\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="chibin", description="Make bins and scorecards from a file, and use them.")
    top.add_argument("--version", action="version", version=version("polars-chibin"))
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[argparse.Namespace], str], what: str, *, saved: bool = False
    ) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(run.__name__, help=what, description=what, allow_abbrev=False)
        sub.set_defaults(command=run)
        if saved:
            what = "bins or a card, saved by `chibin` or the library"
            sub.add_argument("bins", type=Path, metavar="SAVED.json", help=what)
        return sub

    command(commands.demo, "go from synthetic loans to a card and its held-out Gini")

    fit = command(commands.fit, "fit bins to a file, and print them")
    _add_destinations(fit, "BINS")
    _add_outcome(fit)
    _add_binning(fit)
    _add_files(fit)

    scorecard = command(commands.scorecard, "make a scorecard from a file, and validate it")
    _add_destinations(scorecard, "CARD")
    _add_outcome(scorecard, kinds=False)
    _add_model(scorecard)
    _add_binning(scorecard)
    _add_files(scorecard)

    show = command(commands.show, "print saved bins or a card", saved=True)
    show.add_argument("feature", nargs="?", help="print this feature only")

    apply = command(commands.apply, "add a card's score, or each feature's WOE", saved=True)
    formats = "Parquet, CSV, TSV, Arrow or NDJSON"
    apply.add_argument("-o", "--out", type=Path, required=True, metavar="FILE", help=formats)
    apply.add_argument("--prefix", default="", help="text to put before the new columns' names")
    _add_files(apply)

    stability = command(commands.stability, "compare a later file with the fit", saved=True)
    _add_outcome(stability)
    _add_list(stability, "--by", "NAME", "columns to group by, such as the month")
    _add_files(stability)

    sql = command(commands.sql, "print saved bins or a card as SQL", saved=True)
    sql.add_argument("--dialect", required=True, help="such as postgres, duckdb or sqlite")
    sql.add_argument("--no-quotes", action="store_true", help="let the name age find a column AGE")
    sql.add_argument("--table", metavar="NAME", help="print a card as a whole query on this table")
    _add_list(sql, "--keep", "NAME", "the table's columns to show (default: those of the card)")

    pmml = command(commands.pmml, "write a card as PMML")
    pmml.add_argument("card", type=Path, metavar="CARD.json", help="a saved card")
    pmml.add_argument("-o", "--out", type=Path, required=True, metavar="CARD.pmml")

    for sub in (apply, sql):
        sub.add_argument(
            "--output",
            choices=[*CARD_OUTPUTS, *get_args(CHOICES["output"])],
            help="what the new columns hold (default: a card's score, or else woe, mean or cut)",
        )
    for sub in (apply, sql, pmml):
        sub.add_argument("--reasons", type=int, metavar="N", help="of a low score (default: 4)")
    return top


def _add_list(parser: argparse._ActionsContainer, flag: str, each: str, what: str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=each, help=what)


def _add_destinations(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar=f"{name}.json", help="save the result")
    report = "write a page with charts, or a workbook if the name ends in .xlsx"
    parser.add_argument("--report", type=Path, metavar=f"{name}.html", help=report)


def _add_outcome(parser: argparse.ArgumentParser, *, kinds: bool = True) -> None:
    group = parser.add_argument_group("the outcome")
    group.add_argument("--target", metavar="NAME", help="the column of the outcome")
    group.add_argument("--event", metavar="LABEL", help="the label of a bad (default: 1 or true)")
    parser.set_defaults(kind=None, exposure=None)
    if kinds:
        what = "of a target that is not good or bad: an amount, a count of events, or classes"
        group.add_argument("--kind", choices=KINDS, type=str.lower, help=what)
        group.add_argument("--exposure", metavar="NAME", help="for counts of events, such as years")
    weights = group.add_mutually_exclusive_group()
    weights.add_argument("--weight", metavar="NAME", help="the column of sampling weights")
    weights.add_argument("--repeats", metavar="NAME", help="how many equal rows each stands for")


def _add_binning(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the bins")
    _add_list(group, "--columns", "NAME", "the columns to bin (default: all)")
    _add_list(group, "--exclude", "NAME", "columns to leave out")
    _add_list(group, "--categorical", "NAME", "columns of numbers that are codes")
    _add_list(group, "--special", "[NAME=]VALUE", "values that get bins of their own")
    group.add_argument("--method", choices=METHODS, type=str.lower, help="(default: chimerge)")
    group.add_argument("--max-bins", type=int, metavar="N", help="the most regular bins")
    group.add_argument("--min-bin-size", type=float, metavar="SHARE", help="such as 0.05")
    group.add_argument("--trend", choices=[*get_args(CHOICES["trend"]), "none"])
    for name, default in (("missing", "separate"), ("unseen", "neutral")):
        group.add_argument(
            f"--{name}", choices=get_args(CHOICES[name]), help=f"(default: {default})"
        )


def _add_model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("validation")
    _add_list(group, "--test", "FILE", "rows with outcomes that the fit does not see")
    _add_list(group, "--later", "FILE", "rows of a later time, with or without outcomes")
    group.add_argument("--by", metavar="NAME", help="a column for the report, such as the month")
    group = parser.add_argument_group("the features")
    group.add_argument("--bins", type=Path, metavar="BINS.json", help="start from saved bins")
    group.add_argument("--select", choices=["stepwise", "none"], help="(default: stepwise)")
    _add_list(group, "--keep", "NAME", "features to take whatever their figures")
    group.add_argument("--max-features", type=int, metavar="N")
    group.add_argument("--alpha", type=float, help="a feature's highest p-value (default: 0.05)")
    group.add_argument("--max-vif", type=float, metavar="VIF", help="(default: 5)")
    group.add_argument("--joint", action="store_true", help="choose all cuts and points together")
    group.add_argument("--pairs", type=int, metavar="N", help="the most crosses that --joint adds")
    group = parser.add_argument_group("the scale")
    group.add_argument("--points", type=float, help="the score at --odds (default: 600)")
    group.add_argument("--odds", type=float, help="goods to one bad (default: 50)")
    group.add_argument("--pdo", type=float, help="the points that double the odds (default: 20)")
    group.add_argument("--decimals", type=int, metavar="N", help="of the points (default: 0)")


def _add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="Parquet, text (gzipped too), Arrow, NDJSON, xlsx, SAS, SPSS or Stata; or a pattern",
    )
    group = parser.add_argument_group("where a file is ambiguous")
    group.add_argument("--encoding", type=_encoding, help="such as cp1252 or gbk (default: UTF-8)")
    group.add_argument("--separator", type=_separator, help="one character, tab or space")
    first_row = group.add_mutually_exclusive_group()
    _add_list(first_row, "--names", "NAME", "the columns of a file that has no header")
    first_row.add_argument("--header", action="store_true", help="the first row has the names")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    group.add_argument(
        "--date-format", action="append", default=[], metavar="FORMAT", help="such as %%d/%%m/%%Y"
    )
    group.add_argument(
        "--latest-year",
        action="append",
        default=[],
        type=_latest_year,
        metavar="NAME=YEAR",
        help="the latest year that a column's two-digit years can mean",
    )
    group.add_argument(
        "--percent", choices=["points", "fraction"], help="50%% is 50 (default), or 0.5"
    )
    group.add_argument(
        "--null",
        nargs="+",
        action="extend",
        default=[],
        type=_null,
        metavar="TEXT",
        help="more cells that mean missing",
    )
    group.add_argument(
        "--no-default-nulls", action="store_true", help="keep NA, NULL and the like as text"
    )
    group.add_argument(
        "--pad-rows", action="store_true", help="take a short row's last cells as empty"
    )
    group.add_argument(
        "--multiline-cells", action="store_true", help="a quoted cell may hold what look like rows"
    )
    group.add_argument("--sheet", help="the sheet of a workbook")


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}") from None


def _latest_year(text: str) -> tuple[str, int]:
    if not (parts := re.fullmatch(r"(.+)=([12]\d{3})", text)):
        raise argparse.ArgumentTypeError(
            f"expected a column and a year, such as born=2010, got {text!r}"
        )
    return parts[1], int(parts[2])


def _null(text: str) -> str:
    # A special value is part of the bins, so it also holds in SQL, Python and typed files.
    if re.fullmatch(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text} is a number; give it a bin with --special")
    return text


def _separator(text: str) -> str:
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if not re.fullmatch(r'[\x01-\x7f](?<!["\r\n])', separator):
        raise argparse.ArgumentTypeError(f"expected one ASCII character, got {text!r}")
    return separator
