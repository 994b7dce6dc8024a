"""How the results, warnings and errors of `chibin` reach the terminal."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import polars as pl

from polars_chibin.cli.arguments import parser
from polars_chibin.cli.flags import KINDS, flag
from polars_chibin.errors import ChibinWarning, first_line
from polars_chibin.files.options import FileError


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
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
    try:
        print(text, end="\n" if text else "", flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    # After the results, so that a long table does not push them out of sight.
    for message in dict.fromkeys(_with_flag(each.message) for each in caught):
        _say(f"warning: {message}")
    return 0


def _terminate(number: int, _: object) -> NoReturn:
    """Leave by an exception, so that drafts and unpacked data are removed on the way out."""
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut that short
    raise SystemExit(128 + number)


def _with_flag(problem: object) -> str:
    """The library's messages name its options, which are flags here."""
    if isinstance(problem, FileError):
        return problem.worded(flag)
    option = getattr(problem, "option", None)
    hint = option and flag(option, [*KINDS] if option == "kind" else [])
    return first_line(Exception(problem)) + (f" ({hint})" if hint else "")


def _say(message: str) -> None:
    print(f"chibin: {message}", file=sys.stderr)
