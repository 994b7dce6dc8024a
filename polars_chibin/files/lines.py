"""Checking that each record of a text file is a whole row, which polars does not."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import polars as pl

from polars_chibin.errors import ChibinError
from polars_chibin.files.layout import Layout, check_last_row, is_word, with_tabs
from polars_chibin.files.options import FileError, FileOptions

_SHAPES = {  # narrowest first
    pl.Int64(): "-?[0-9]{1,18}",
    pl.Float64(): r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?",
    pl.Date(): "[0-9]{4}-[0-9][0-9]-[0-9][0-9]",
}
_WIDEST_PATTERN = 1000  # fields; a pattern for many more does not compile
_CELLS_A_BATCH = 2**21


class Proof(NamedTuple):
    """What holds for every line of a file."""

    plain: dict[str, tuple[pl.DataType, str]]  # columns with one shape, and one word for null
    has_blank_lines: bool = False


def prove(path: Path, source: Path, layout: Layout, nulls: Sequence[str]) -> Proof | None:
    """Match each line with one pattern, which widens as it meets lines that do not fit.

    Give `None` unless each line is empty, or a whole row with some value in it.
    """
    proof, last, mark = Proof({}), "", layout.separator
    rows: list[list[str]] = []
    lines = pl.scan_lines(path, name="line", glob=False).slice(layout.lines_before)
    for batch in lines.collect_batches(chunk_size=_CELLS_A_BATCH // layout.width):
        last = next((line for line in reversed(batch["line"].tail(99)) if line), last)
        odd = batch if rows else batch.head(200)
        while not rows or len(odd := batch.lazy().filter(~_fits(layout, proof)).collect()):
            before = proof if rows else None
            rows += csv.reader(odd["line"].head(200), delimiter=mark)
            columns = zip(layout.names, zip_longest(*rows, fillvalue=""), strict=False)
            shapes = {
                name: _shape(cells, nulls)
                for name, cells in columns
                if layout.width <= _WIDEST_PATTERN
            }
            proof = Proof(
                {n: s for n, s in shapes.items() if s}, [] in rows and len(layout.names) > 1
            )
            if proof == before:
                return None
    check_last_row(last.split(mark), source)
    return proof


def records(
    lines: Iterable[str], source: Path, layout: Layout, options: FileOptions
) -> Iterator[str]:
    """Give the text of each row. Refuse those that polars would pad, or merge with others."""
    line, columns, last = layout.lines_before, len(layout.names), [""]
    own: list[str] = []  # the lines of the row being read

    def noted() -> Iterator[str]:
        for text in islice(lines, layout.lines_before, None):
            own.append(with_tabs(text, layout.gap))
            yield own[-1]

    try:
        for row in csv.reader(noted(), delimiter=layout.separator, strict=True):
            if (text := "".join(own)).count('"') % 2:
                raise csv.Error("one stands alone")
            if len(own) > 1 and not options.get("multiline_cells") and _look_like_rows(own, layout):
                raise FileError(
                    f"a quote on line {line + 1} of {source} closes only on line {line + len(own)}",
                    ", and these lines look like rows; remove the stray quotes, or pass "
                    "{multiline_cells} if they do hold one cell",
                    multiline_cells=[True],
                )
            if columns == 1 or "".join(row).strip():
                fields, last = len(row) or 1, row or last
                # Where rows end in a separator, a row that does so needs a field more.
                fewest = layout.width if row and not row[-1].strip() else columns
                is_long = fields > layout.width or "".join(row[columns:]).strip()
                if is_long or (fields < fewest and not options.get("pad_rows")):
                    problem = f"line {line + 1} of {source} has {fields} fields, not {fewest}; "
                    if is_long:
                        raise ChibinError(f"{problem}a cell that holds the separator needs quotes")
                    remedy = "mend the line, or pass {pad_rows} if its last cells are empty"
                    raise FileError(
                        f"{problem}the file may be cut short; ", remedy, pad_rows=[True]
                    )
                yield text
            elif len(row) > 1 and options.get("keep_empty_records"):
                yield layout.separator * (layout.width - 1) + layout.line_end
            line += len(own)
            own.clear()
    except csv.Error as error:
        raise ChibinError(
            f"line {line + 1} of {source} has a broken quote ({error}); a cell that holds a quote "
            "must be in quotes, with that one doubled"
        ) from None
    check_last_row(last, source)


def _shape(cells: Sequence[str], nulls: Sequence[str]) -> tuple[pl.DataType, str] | None:
    null = next((cell for cell in cells if cell in nulls), "")
    values = {*cells} - {"", null}
    return next(
        ((t, null) for t, p in _SHAPES.items() if all(map(re.compile(p).fullmatch, values))), None
    )


def _fits(layout: Layout, proof: Proof) -> pl.Expr:
    line, mark = pl.col("line"), rf"\x{ord(layout.separator):02x}"
    if layout.width > _WIDEST_PATTERN:
        bare = line.str.replace_all('"[^"]*"', "")
        whole = (bare.str.count_matches(mark) == layout.width - 1) & ~bare.str.contains('"')
    else:
        text = rf'"(?:[^"]|"")*"|[^"{mark}]*(?:[^"{mark}]"[^"{mark}]*"[^"{mark}]*)*'
        plain = {
            n: f"(?:{_SHAPES[t]}|{pl.escape_regex(null)})?" for n, (t, null) in proof.plain.items()
        }
        fields = (
            f'(?:{plain[n]}|"{plain[n]}")' if n in plain else f"(?:{text})" for n in layout.names
        )
        spare = rf"{mark}\s*" * (layout.width - len(layout.names))
        whole = line.str.contains(f"^{mark.join(fields)}{spare}$")
    if len(layout.names) > 1:
        whole &= line.str.contains(rf'[^\s"{mark}]')
    return whole | (line == "") if proof.has_blank_lines else whole


def _look_like_rows(lines: Sequence[str], layout: Layout) -> bool:
    """Tell lines that two stray quotes have joined from a cell of several lines."""
    mark, filled = re.escape(layout.separator), [line for line in lines if line.strip()]
    split = (re.sub(rf'(?<![^{mark}])"[^"]*"', "", line).split(layout.separator) for line in filled)
    rows = sum(
        len(layout.names) <= len(cells) <= layout.width
        and not any(is_word(cells[i]) for i in layout.numeric if i < len(cells))
        for cells in split
    )
    return 2 * rows > len(filled)
