"""Checking that each record of a text file is a whole row, which polars does not."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from polars_chibin.errors import ChibinError
from polars_chibin.files.layout import Layout, check_last_row, is_word, with_tabs
from polars_chibin.files.options import FileError, FileOptions

_SHAPES = {  # narrowest first
    pl.Int64(): "-?[0-9]{1,18}",
    pl.Float64(): r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?",
    pl.Date(): "[0-9]{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    "|(?:0[13578]|1[02])-31)|(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|2000)-02-29",
}
_WIDEST_PATTERN = 1000  # fields; a pattern for many more does not compile
_CELLS_A_BATCH = 2**21
Shapes = dict[str, tuple[pl.DataType, str]]  # columns of bare values: the type, and a word for null


def prove(path: Path, layout: Layout, nulls: Sequence[str]) -> tuple[Shapes, bool] | None:
    """Match each line with one pattern, which widens as it meets lines that do not fit.

    If each is blank or a whole row with a value, give the shapes, and whether some are blank.
    """
    rows, proof, last = list[list[str]](), None, ""
    lines = pl.scan_lines(path, name="line", glob=False).slice(layout.lines_before)
    for batch in lines.collect_batches(chunk_size=_CELLS_A_BATCH // layout.width):
        last, odd = next(filter(None, batch["line"].tail(99).reverse()), last), batch
        while not proof or len(odd := odd.lazy().filter(~_fits(layout, *proof)).collect()):
            rows += csv.reader(odd["line"].head(200), delimiter=layout.separator)
            wider = _shapes(layout.names, rows, nulls), [] in rows and len(layout.names) > 1
            if wider == proof:
                return None
            proof = wider
    check_last_row(last.split(layout.separator), layout.source)
    return proof


def records(lines: Iterable[str], layout: Layout, options: FileOptions) -> Iterator[str]:
    """Give the text of each row. Refuse those that polars would pad, or merge with others."""
    source, line, columns, last = layout.source, layout.lines_before, len(layout.names), [""]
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
                problem = f"line {line + 1} of {source} opens a quote that closes on line "
                problem += f"{line + len(own)}, and these lines look like rows; remove the stray"
                remedy = " quotes, or pass {multiline_cells} if they do hold one cell"
                raise FileError(problem, remedy, multiline_cells=[True])
            if columns == 1 or "".join(row).strip():
                fields, last = len(row) or 1, row or last
                # Where rows end in a separator, a row that does so needs a field more.
                fewest = layout.width if row and not row[-1].strip() else columns
                is_long = fields > layout.width or "".join(row[columns:]).strip()
                if is_long or (fields < fewest and not options.get("pad_rows")):
                    problem = f"line {line + 1} of {source} has {fields} fields, not {fewest}"
                    if is_long:
                        raise ChibinError(f"{problem}; a cell with the separator needs quotes")
                    remedy = "; it may be cut short; pass {pad_rows} if its last cells are empty"
                    raise FileError(problem, remedy, pad_rows=[True])
                yield text
            elif len(row) > 1 and options.get("keep_empty_records"):
                yield layout.separator * (layout.width - 1) + layout.line_end
            line += len(own)
            own.clear()
    except csv.Error as error:
        problem = f"line {line + 1} of {source} has a broken quote ({error}); a cell that holds a"
        raise ChibinError(f"{problem} quote must be in quotes, with that one doubled") from None
    check_last_row(last, source)


def _shapes(names: Sequence[str], rows: Sequence[Sequence[str]], nulls: Sequence[str]) -> Shapes:
    shapes: Shapes = {}
    for name, cells in zip(names, zip_longest(*rows, fillvalue=""), strict=False):
        null = next((cell for cell in cells if cell in nulls and "inf" not in cell.lower()), "")
        for dtype, pattern in _SHAPES.items():
            if all(map(re.compile(pattern).fullmatch, {*cells} - {"", null})):
                shapes.setdefault(name, (dtype, null))
    return shapes if len(names) <= _WIDEST_PATTERN else {}


def _fits(layout: Layout, shapes: Shapes, has_blank_lines: bool) -> pl.Expr:
    line, mark = pl.col("line"), rf"\x{ord(layout.separator):02x}"
    text = rf'"(?:[^"]|"")*"|[^"{mark}]*(?:[^"{mark}]"[^"{mark}]*"[^"{mark}]*)*'
    fields = dict.fromkeys(layout.names, f"(?:{text})")
    for name, (dtype, null) in shapes.items():
        fields[name] = '(?:{0}|"{0}")'.format(f"(?:{_SHAPES[dtype]}|{pl.escape_regex(null)})?")
    spare = rf"{mark}\s*" * (layout.width - len(fields))
    whole = line.str.contains(f"^{mark.join(fields.values())}{spare}$")
    if len(fields) > _WIDEST_PATTERN:
        bare = line.str.replace_all('"[^"]*"', "")
        whole = (bare.str.count_matches(mark) == layout.width - 1) & ~bare.str.contains('"')
    whole = whole & ~line.str.contains(rf'^[\s"{mark}]*$') if len(fields) > 1 else whole
    return whole | (line == "") if has_blank_lines else whole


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
