"""The arguments of `chibin`, and how its results, warnings and errors reach the terminal."""

import argparse
import codecs
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn, get_args

import polars as pl

from polars_chibin.cli import commands
from polars_chibin.cli.flags import METHODS
from polars_chibin.errors import ChibinWarning, first_line
from polars_chibin.files.values import CHOICES


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ChibinWarning)
        usual = signal.signal(signal.SIGTERM, _terminate)
        try:
            text = args.command(args)
        except KeyboardInterrupt:
            _say("stopped")
            return 128 + signal.SIGINT
        except (
            ValueError,
            TypeError,
            OSError,
            ImportError,
            MemoryError,
            pl.exceptions.PolarsError,
        ) as error:
            _say(f"error: {_with_flag(error)}")
            return 1
        finally:
            signal.signal(signal.SIGTERM, usual)
    for message in dict.fromkeys(_with_flag(each.message) for each in caught):
        _say(f"warning: {message}")
    try:
        print(text, end="\n" if text else "", flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _terminate(number: int, _: object) -> NoReturn:
    """Leave by an exception, so that drafts and unpacked data are removed on the way out."""
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut that short
    raise SystemExit(128 + number)


def _with_flag(problem: object) -> str:
    """The library's messages name its options, which are flags here."""
    option = getattr(problem, "option", None)
    return first_line(Exception(problem)) + (f" (--{option.replace('_', '-')})" if option else "")


def _say(message: str) -> None:
    print(f"chibin: {message}", file=sys.stderr)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"chibin: error: {message}; see {self.prog} --help\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="chibin", description="Bin the columns of a file, and score with the bins."
    )
    parser.add_argument("--version", action="version", version=version("polars-chibin"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[argparse.Namespace], str], what: str, *, bins: bool
    ) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(run.__name__, help=what, description=what, allow_abbrev=False)
        sub.set_defaults(command=run)
        if bins:
            sub.add_argument(
                "bins", type=Path, help="a file that `chibin fit -o` or the library saved"
            )
        return sub

    command(commands.demo, "go from synthetic loans to a card and its held-out Gini", bins=False)

    fit = command(commands.fit, "fit bins to a file, and print them", bins=False)
    _add_outcome(fit)
    _add_list(fit, "--columns", "NAME", "the columns to bin (default: all)")
    _add_list(fit, "--exclude", "NAME", "columns to leave out")
    _add_list(fit, "--categorical", "NAME", "columns of numbers that are codes")
    _add_list(fit, "--special", "[NAME=]VALUE", "values that get bins of their own")
    fit.add_argument("--method", choices=METHODS, default="chimerge", type=str.lower)
    fit.add_argument("--max-bins", type=int, metavar="N", help="the most regular bins")
    fit.add_argument("--min-bin-size", type=float, metavar="SHARE", help="such as 0.05")
    fit.add_argument("--trend", choices=[*get_args(CHOICES["trend"]), "none"])
    fit.add_argument("--missing", choices=get_args(CHOICES["missing"]), default="separate")
    fit.add_argument("--unseen", choices=get_args(CHOICES["unseen"]), default="neutral")
    fit.add_argument("-o", "--out", type=Path, metavar="BINS.json", help="save the bins")
    fit.add_argument("--report", type=Path, metavar="BINS.html", help="write a page with charts")
    _add_files(fit)

    show = command(commands.show, "print saved bins", bins=True)
    show.add_argument("feature", nargs="?", help="print this feature only")

    apply = command(commands.apply, "add each feature's WOE, label or index to a file", bins=True)
    formats = "Parquet, CSV, TSV, Arrow or NDJSON"
    apply.add_argument("-o", "--out", type=Path, required=True, metavar="FILE", help=formats)
    _add_files(apply)

    stability = command(commands.stability, "compare a later file with the fit", bins=True)
    _add_outcome(stability)
    _add_list(stability, "--by", "NAME", "columns to group by, such as the month")
    _add_files(stability)

    sql = command(commands.sql, "print saved bins as the columns of a SELECT", bins=True)
    sql.add_argument("--dialect", required=True, help="such as postgres, duckdb or sqlite")
    for sub in (apply, sql):
        sub.add_argument(
            "--output",
            choices=get_args(CHOICES["output"]),
            default="woe",
            help="what each new column holds",
        )
    return parser


def _add_list(parser: argparse._ActionsContainer, flag: str, each: str, what: str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=each, help=what)


def _add_outcome(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="NAME", help="the column of the outcome")
    parser.add_argument("--event", metavar="LABEL", help="the label of a bad (default: 1 or true)")
    parser.add_argument("--weight", metavar="NAME", help="the column of the rows' weights")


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
