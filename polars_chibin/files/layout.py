"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from polars_chibin.errors import ChibinError, listing, require_names
from polars_chibin.files.cells import NON_VALUES, NULLS
from polars_chibin.files.options import FileError, FileOptions

_SEPARATORS = ",;\t|"
_GAPS = (r"[ \t]{2,}", r"[ \t]+")  # between aligned columns; the first keeps "Charged Off" whole
_ROWS_SEEN = 200
_TOTAL = re.compile(r"(?i)^\W*((grand|sub) ?)?(totals?|sum)\W*$")

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Layout:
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
    if given not in known:
        matches = [name for name in known if name.casefold() == given.strip().casefold()]
        if len(matches) == 1:
            return matches[0]
    require_names([given], known, noun)
    return given


def has_any_name(row: Sequence[str], wanted: Collection[str]) -> bool:
    folded = {name.casefold() for name in wanted if name}
    return any(cell.strip().casefold() in folded for cell in row)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int | None:
    """Find the row of names: the first with a name that is wanted, or else the first full one."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    full = [place for place, count in enumerate(filled) if 2 * count > usual]
    named = (place for place in full if has_any_name(rows[place], wanted))
    return next(named, full[0])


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
        remedy = "with {names}, or pass {header} if that row does name them"
        raise FileError(
            f"{problem}; name the {len(first)} columns ", remedy, names=[], header=[True]
        )
    return True


def check_last_row(cells: Sequence[object], source: Path) -> None:
    first = next((str(cell) for cell in cells if cell), "")
    if _TOTAL.match(first):
        raise ChibinError(f"the last row of {source}, {first!r}, is a total; remove it")


def layout_of(
    text: Iterable[str], source: Path, wanted: Collection[str], options: FileOptions
) -> Layout:
    lines = list(islice(text, 5 * _ROWS_SEEN))
    if any("\0" in line for line in lines[:1]):
        raise UnicodeError  # UTF-16 without a mark decodes as UTF-8
    marks = options.get("separator") or _SEPARATORS + " "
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
    while not header[-1].strip() and not any(
        "".join(r[len(header) - 1 :]).strip() for _, r in rows
    ):
        header = header[:-1]
    columns = enumerate(zip_longest(*(row for _, row in rows), fillvalue=""))
    first = rows[0][1] if rows else []
    return Layout(
        separator=mark,
        gap=gap,
        line_end="\r" if lines[0].endswith("\r") and not gap else "\n",
        names=column_names(header, source),
        width=len(header)
        if "".join(first[len(header) :]).strip()
        else max(len(header), len(first)),
        lines_before=lines_before,
        late_quotes=any(f'{mark} "' in lines[line - 1] for line, _ in rows[:1]),
        numeric=[i for i, cells in columns if any(cells) and not any(map(is_word, cells))],
    )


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
    if not gap:
        return line
    parts = re.sub(r"^[ \t]+", "", line.rstrip()).split('"')
    parts[::2] = [re.sub(gap, "\t", part) for part in parts[::2]]
    return '"'.join(parts) + "\n"


def is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and cell.strip() not in (*NULLS, *NON_VALUES)
