"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from polars_chibin.errors import ChibinError, listing, require_names
from polars_chibin.files.cells import NON_VALUES, NULLS
from polars_chibin.files.options import FileError, FileOptions

_GAPS = (r"[ \t]{2,}", r"[ \t]+")  # between aligned columns; the first keeps "Charged Off" whole
_ROWS_SEEN = 200
_TOTAL = re.compile(r"(?i)^\W*((grand|sub) ?)?(totals?|sum)\W*$")

csv.field_size_limit(2**31 - 1)


class Layout(NamedTuple):
    source: Path  # the file as the user knows it
    separator: str
    gap: str  # in a file of aligned columns, a pattern for the spaces that `separator` replaces
    line_end: str
    names: list[str]
    width: int  # of a row: the names, and any empty fields after them
    lines_before: int  # the titles and the header
    late_quotes: bool  # a space comes between a separator and a quote
    numeric: list[int]  # the places of the columns that begin without any words


def match_name(given: str, known: Collection[str], noun: str = "column") -> str:
    """Find a name in any letter case."""
    folded = given.strip().casefold()
    matches = [given] if given in known else [name for name in known if name.casefold() == folded]
    require_names([name := matches[0] if len(matches) == 1 else given], known, noun)
    return name


def has_any_name(row: Sequence[str], wanted: Collection[str]) -> bool:
    folded = {name.casefold() for name in wanted if name}
    return any(cell.strip().casefold() in folded for cell in row)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int | None:
    """Find the row of names: the first with a name that is wanted, or else the first full one."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = statistics.mode(list(filter(None, filled)) or [0])
    full = [place for place, count in enumerate(filled) if 2 * count > usual]
    return next(chain((place for place in full if has_any_name(rows[place], wanted)), full), None)


def column_names(header: Sequence[str], source: Path) -> list[str]:
    names = [cell.strip() for cell in header]
    if names.count("") > 1:
        names = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ChibinError(f"{source} has more than one column named {listing(repeated)}")
    return names


def has_header(
    rows: Sequence[Sequence[str]], wanted: Collection[str], options: FileOptions, source: Path
) -> bool:
    """Tell whether the first row names the columns. Data must not pass for names."""
    first = [cell.strip() for cell in rows[0]]
    if names := options["names"]:
        if (fields := max(map(len, rows))) < len(names) or any(first[len(names) :]):
            problem = f"{source} has {fields} columns, but "
            raise FileError(problem, f"{{names}} has {len(names)}", names=[])
        return all(has_any_name(first, [name]) for name in names)
    numbers, levels = [], []
    for name, *cells in zip_longest(first, *rows[1:], fillvalue=""):
        below = [cell.strip() for cell in cells if cell.strip()]
        is_above_numbers = 2 * sum(map(is_word, below)) < len(below)
        is_wanted = has_any_name([name], wanted) and name not in below
        if options.get("header") or (is_word(name) and (is_above_numbers or is_wanted)):
            return True
        if re.search(r"\d", name) and not is_word(name):
            numbers.append(name)
        elif name in below:
            levels.append(name)
    # One name among its column's levels proves nothing: "bad" may stand above "good" and "bad".
    if values := numbers or (levels if 2 * len(levels) > len(first) else []):
        problem = f"the first row of {source} looks like data, as it has {listing(values, 3)}"
        remedy = f"; name the {len(first)} columns with {{names}}, or confirm it with {{header}}"
        raise FileError(problem, remedy, names=[], header=[True])
    return True


def check_last_row(cells: Sequence[object], source: Path) -> None:
    if _TOTAL.match(first := str(next(filter(None, cells), ""))):
        raise ChibinError(f"the last row of {source}, {first!r}, is a total; remove it")


def layout_of(
    text: Iterable[str], source: Path, wanted: Collection[str], options: FileOptions
) -> Layout:
    lines = list(islice(text, 5 * _ROWS_SEEN))
    if any("\0" in line for line in lines[:1]):
        raise UnicodeError  # UTF-16 without a mark decodes as UTF-8
    marks = options.get("separator") or ",;\t| "
    ways = [(mark, "") for mark in marks] + [("\t", gap) for gap in _GAPS if " " in marks]
    found = [(each, *way) for way in ways if (each := _try(lines, *way, wanted, options))]
    if not found:
        raise ChibinError(f"{source} is empty")
    (_, rows), mark, gap = max(found, key=lambda each: each[0][0])
    lines_before, header = 0, list(options["names"])
    if has_header([row for _, row in rows], wanted, options, source):
        (lines_before, own), *rows = rows
        header = header or own
    # In a file of one column, a blank line is a row.
    if not rows and not any(len(header) == 1 or mark in line for line in lines[lines_before:]):
        raise ChibinError(f"{source} has a header but no rows")
    columns = [*zip_longest(*(row for _, row in rows), fillvalue="")]
    filled = [place for place, cells in enumerate(columns) if "".join(cells).strip()]
    while not header[-1].strip() and len(header) > max(filled, default=-1) + 1:
        header = header[:-1]
    first = rows[0][1] if rows else []
    width = max(len(header), 0 if "".join(first[len(header) :]).strip() else len(first))
    names, end = column_names(header, source), "\r" if lines[0][-1] == "\r" and not gap else "\n"
    late_quotes = any(f'{mark} "' in lines[line - 1] for line, _ in rows[:1])
    numeric = [place for place in filled if not any(map(is_word, columns[place]))]
    return Layout(source, mark, gap, end, names, width, lines_before, late_quotes, numeric)


def _try(
    lines: list[str], separator: str, gap: str, wanted: Collection[str], options: FileOptions
) -> tuple[tuple[float, ...], list[tuple[int, list[str]]]] | None:
    """Score a separator, and give the rows from the header on, each with its last line's number."""
    tabbed = (with_tabs(line, gap) for line in lines)
    reader = csv.reader(tabbed, delimiter=separator, skipinitialspace=separator != " ")
    numbered = [(reader.line_num, row) for row in islice(reader, _ROWS_SEEN)]
    if (place := find_header([row for _, row in numbered], wanted)) is None:
        return None
    place = 0 if options["names"] else place
    rows = [(line, row) for line, row in numbered[place:] if "".join(row).strip()]
    header, *data = (row for _, row in rows)
    named = len(header) == len(options["names"]) or has_any_name(header, wanted)
    spaced = bool(gap) or separator == " "
    is_even = [abs(len(row) - len(header)) <= (not spaced) for row in data]
    even = round(sum(is_even) / len(data), 1) if data else 1
    if spaced and not options.get("separator"):
        # Spaces also part the words of one cell, such as "36 months" under "loan term".
        is_aligned = any("  " in line for line in lines)
        is_table = even == 1 and not place and (len(header) > 2 or is_aligned)
        if re.search("[,;|]", "".join(header)) or not (named or is_table):
            return None
    names = sum(has_any_name([cell], wanted) for cell in header)
    score = (named, len(header) > 1, even - place / 100, not spaced, not spaced or all(header))
    return (*score, names, len(header)), rows


def with_tabs(line: str, gap: str) -> str:
    """Put a tab for each gap outside quotes."""
    if gap:
        parts = re.sub(r"^[ \t]+", "", line.rstrip()).split('"')
        line = '"'.join(p if i % 2 else re.sub(gap, "\t", p) for i, p in enumerate(parts)) + "\n"
    return line


def is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and cell.strip() not in (*NULLS, *NON_VALUES)
