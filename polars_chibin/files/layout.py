"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from polars_chibin.errors import ChibinError, listing, require_names
from polars_chibin.files.cells import NON_VALUES, NULLS

_SEPARATORS = ",;\t|"
_GAPS = (r"[ \t]{2,}", r"[ \t]+")  # between aligned columns; the first keeps "Charged Off" whole
_ROWS_SEEN = 200
_WIDEST_PATTERN = 1000  # fields; a pattern for many more does not compile
_TOTAL = re.compile(r"(?i)^\W*((grand|sub) ?)?(totals?|sum)\W*$")

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class FileOptions:
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    pad_rows: bool = False
    names: Sequence[str] = ()
    header: bool = False
    multiline_cells: bool = False
    keep_empty_records: bool = False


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
    if options.names:
        if (fields := max(map(len, rows))) < len(options.names) or any(first[len(options.names) :]):
            raise ChibinError(
                f"{source} has {fields} columns, but --names has {len(options.names)}"
            )
        return all(has_any_name(first, [name]) for name in options.names)
    numbers, levels = [], []
    for name, *cells in zip_longest(first, *rows[1:], fillvalue=""):
        below = [cell.strip() for cell in cells if cell.strip()]
        is_above_numbers = 2 * sum(map(_is_word, below)) < len(below)
        is_wanted = has_any_name([name], wanted) and name not in below
        if options.header or (_is_word(name) and (is_above_numbers or is_wanted)):
            return True
        if re.search(r"\d", name) and not _is_word(name):
            numbers.append(name)
        elif name in below:
            levels.append(name)
    # One name among its column's levels proves nothing: "bad" may stand above "good" and "bad".
    if values := numbers or (levels if 2 * len(levels) > len(first) else []):
        raise ChibinError(
            f"the first row of {source} looks like data, as it has {listing(values, 3)}; name the "
            f"{len(first)} columns with --names, or pass --header if that row does name them"
        )
    return True


def check_last_row(cells: Sequence[object], source: Path) -> None:
    first = next((str(cell) for cell in cells if cell), "")
    if _TOTAL.match(first):
        raise ChibinError(f"the last row of {source}, {first!r}, is a total; remove it")


def layout_of(path: Path, source: Path, wanted: Collection[str], options: FileOptions) -> Layout:
    """Read the start of `path`, a UTF-8 copy of the user's `source` or that file itself."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, 5 * _ROWS_SEEN))
    if any("\0" in line for line in lines[:1]):
        raise UnicodeError  # UTF-16 without a mark decodes as UTF-8
    marks = options.separator or _SEPARATORS + " "
    ways = [(mark, "") for mark in marks] + [("\t", gap) for gap in _GAPS if " " in marks]
    found = [(each, *way) for way in ways if (each := _try(lines, *way, wanted, options))]
    if not found:
        raise ChibinError(f"{source} is empty")
    (_, rows), mark, gap = max(found, key=lambda each: each[0][0])
    lines_before, header = 0, list(options.names)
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
    columns = zip_longest(*(row for _, row in rows), fillvalue="")
    return Layout(
        separator=mark,
        gap=gap,
        line_end="\r" if lines[0].endswith("\r") and not gap else "\n",
        names=column_names(header, source),
        width=_width(header, rows[0][1] if rows else []),
        lines_before=lines_before,
        late_quotes=any(f'{mark} "' in lines[line - 1] for line, _ in rows[:1]),
        numeric=[
            i for i, cells in enumerate(columns) if any(cells) and not any(map(_is_word, cells))
        ],
    )


def is_one_row_a_line(path: Path, layout: Layout) -> bool:
    """Check quickly that each line is empty or a whole row with some value in it."""
    if layout.gap or layout.line_end != "\n":
        return False
    line, mark, marks = pl.col("line"), rf"\x{ord(layout.separator):02x}", layout.width - 1
    field = rf'(?:"(?:[^"]|"")*"|[^"{mark}]*(?:[^"{mark}]"[^"{mark}]*"[^"{mark}]*)*)'
    if layout.width <= _WIDEST_PATTERN:
        end = rf"(?:{mark}\s*){{{layout.width - len(layout.names)}}}"
        whole = line.str.contains(rf"^{field}(?:{mark}{field}){{{len(layout.names) - 1}}}{end}$")
    else:
        bare = line.str.replace_all('"[^"]*"', "")
        whole = (bare.str.count_matches(mark) == marks) & ~bare.str.contains('"')
    if len(layout.names) > 1:
        whole = (line == "") | (whole & line.str.contains(rf'[^\s"{mark}]'))
    lines = pl.scan_lines(path, name="line", glob=False).slice(layout.lines_before)
    return bool(lines.select(whole.all()).collect().item())


def records(path: Path, source: Path, layout: Layout, options: FileOptions) -> Iterator[str]:
    """Give the text of each row. Refuse those that polars would pad, or merge with others."""
    line, columns = layout.lines_before, len(layout.names)
    lines: list[str] = []  # of the row being read

    def noted() -> Iterator[str]:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for text in islice(file, layout.lines_before, None):
                lines.append(_with_tabs(text, layout.gap))
                yield lines[-1]

    try:
        for row in csv.reader(noted(), delimiter=layout.separator, strict=True):
            text = "".join(lines)
            if text.count('"') % 2:
                raise csv.Error("one stands alone")
            if len(lines) > 1 and not options.multiline_cells and _look_like_rows(lines, layout):
                raise ChibinError(
                    f"a quote on line {line + 1} of {source} closes only on line "
                    f"{line + len(lines)}, and these lines look like rows; remove the stray "
                    "quotes, or pass --multiline-cells if they do hold one cell"
                )
            if columns == 1 or "".join(row).strip():
                fields = len(row) or 1
                # Where rows end in a separator, a row that does so needs a field more.
                fewest = layout.width if row and not row[-1].strip() else columns
                is_short = fields < fewest and not options.pad_rows
                if is_short or fields > layout.width or "".join(row[columns:]).strip():
                    raise _ragged(source, line + 1, fields, fewest)
                yield text
            elif len(row) > 1 and options.keep_empty_records:
                yield layout.separator * (layout.width - 1) + layout.line_end
            line += len(lines)
            lines.clear()
    except csv.Error as error:
        raise ChibinError(
            f"line {line + 1} of {source} has a broken quote ({error}); a cell that holds a quote "
            "must be in quotes, with that one doubled"
        ) from None


def last_row(path: Path, separator: str) -> list[str]:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2**16, 0))
        lines = file.read().decode(errors="replace").splitlines()
    return next(
        (line.split(separator) for line in reversed(lines) if line.strip(f" {separator}")), []
    )


def _try(
    lines: list[str], separator: str, gap: str, wanted: Collection[str], options: FileOptions
) -> tuple[tuple[float, ...], list[tuple[int, list[str]]]] | None:
    """Score a separator, and give the rows from the header on, each with its last line's number."""
    tabbed = (_with_tabs(line, gap) for line in lines)
    reader = csv.reader(tabbed, delimiter=separator, skipinitialspace=separator != " ")
    numbered = [(reader.line_num, row) for row in islice(reader, _ROWS_SEEN)]
    if (place := find_header([row for _, row in numbered], wanted)) is None:
        return None
    place = 0 if options.names else place
    rows = [(line, row) for line, row in numbered[place:] if "".join(row).strip()]
    header, *data = (row for _, row in rows)
    named = len(header) == len(options.names) or has_any_name(header, wanted)
    spaced = bool(gap) or separator == " "
    is_even = [abs(len(row) - len(header)) <= (not spaced) for row in data]
    even = round(sum(is_even) / len(data), 1) if data else 1
    if spaced and not options.separator:
        # Spaces also part the words of one cell, such as "36 months" under "loan term".
        is_aligned = any("  " in line for line in lines)
        is_table = even == 1 and not place and (len(header) > 2 or is_aligned)
        if re.search("[,;|]", "".join(header)) or not (named or is_table):
            return None
    names = sum(has_any_name([cell], wanted) for cell in header)
    score = (named, len(header) > 1, even - place / 100, not spaced, not spaced or all(header))
    return (*score, names, len(header)), rows


def _with_tabs(line: str, gap: str) -> str:
    """Put a tab for each gap outside quotes."""
    if not gap:
        return line
    parts = re.sub(r"^[ \t]+", "", line.rstrip()).split('"')
    parts[::2] = [re.sub(gap, "\t", part) for part in parts[::2]]
    return '"'.join(parts) + "\n"


def _width(header: Sequence[str], first: Sequence[str]) -> int:
    """Count the fields of a row. Those past the names must be empty."""
    return len(header) if "".join(first[len(header) :]).strip() else max(len(header), len(first))


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and cell.strip() not in (*NULLS, *NON_VALUES)


def _look_like_rows(lines: Sequence[str], layout: Layout) -> bool:
    """Tell lines that two stray quotes have joined from a cell of several lines."""
    mark, filled = re.escape(layout.separator), [line for line in lines if line.strip()]
    split = (re.sub(rf'(?<![^{mark}])"[^"]*"', "", line).split(layout.separator) for line in filled)
    rows = sum(
        len(layout.names) <= len(cells) <= layout.width
        and not any(_is_word(cells[i]) for i in layout.numeric if i < len(cells))
        for cells in split
    )
    return 2 * rows > len(filled)


def _ragged(source: Path, line: int, fields: int, columns: int) -> ChibinError:
    remedy = (
        "the file may be cut short; mend the line, or pass --pad-rows if its last cells are empty"
        if fields < columns
        else "a cell that holds the separator needs quotes"
    )
    return ChibinError(f"line {line} of {source} has {fields} fields, not {columns}; {remedy}")
