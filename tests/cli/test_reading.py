"""A file as people save it gives the bins of a clean one, or a message that names the cause."""

import datetime as dt
import gzip
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import polars_chibin as cb

FIT = "--target status --event 'Charged Off' --method equal-frequency --max-bins 4 -o bins.json"
ROWS = 2600  # more than the reader looks at before it starts
DAYS = pl.Series(np.random.default_rng(0).integers(0, 28, ROWS))
CLEAN = cb.datasets.loans(ROWS).select(
    "age",
    pl.col("income").abs().round(2),
    used=(pl.col("utilization") * 100).round(1),
    balance=(pl.col("amount") - 9000).cast(pl.Int64),
    region=pl.col("region").replace({"north": "Zürich", "south": "São Paulo"}),
    housing="housing",
    opened=pl.col("month") + pl.duration(days=DAYS),
    late=pl.col("late_payments") > 0,
    status=pl.when(pl.col("bad") == 1).then(pl.lit("Charged Off")).otherwise(pl.lit("Paid")),
)
TEXT = CLEAN.write_csv()


def table_of(frame, **options):
    method = cb.EqualFrequency(4)
    return cb.fit(frame, target="status", event="Charged Off", method=method, **options).table()


def spelled(name, spell, **options):
    cells = [None if value is None else spell(value) for value in CLEAN[name]]
    return CLEAN.with_columns(pl.Series(name, cells)).write_csv(**options)


def with_cell(name, row, cell):
    return CLEAN.with_columns(CLEAN[name].cast(pl.String).scatter(row, cell)).write_csv()


def with_line(row, line):
    lines = TEXT.splitlines(keepends=True)
    return "".join([*lines[:row], line, *lines[row:]])


def aligned(pad):
    rows = [CLEAN.columns, *CLEAN.cast(pl.String).fill_null("NA").rows()]
    return "".join("".join(pad(cell, 14) for cell in row) + "\n" for row in rows)


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("notes").write("A1", "Exported in 2024")
        book.add_worksheet("loans").write("A1", "Loans")
        CLEAN.write_excel(book, "loans", position="B3")


SAME = {
    "clean": TEXT,
    "semicolons": CLEAN.write_csv(separator=";"),
    "tabs": CLEAN.write_csv(separator="\t"),
    "bars": CLEAN.write_csv(separator="|"),
    "single spaces": CLEAN.write_csv(separator=" "),
    "aligned left": aligned(str.ljust),
    "aligned right, CRLF": aligned(str.rjust).replace("\n", "\r\n"),
    "aligned under a title": "Loans, 2024\n\n" + aligned(str.ljust),
    "aligned with quotes": aligned(lambda cell, width: f'"{cell}"'.ljust(width - 5) + " "),
    "blank lines, CRLF": with_line(2400, "\n").replace("\n", "\r\n") + "\r\n",
    "decimal commas": CLEAN.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": CLEAN.write_csv(decimal_comma=True),
    "all quoted": CLEAN.write_csv(quote_style="always"),
    "BOM": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "title": "Loans, 2024\n\n" + TEXT,
    "padded title": "Loans,,,,,,,,\n,,,,,,,,\n" + TEXT,
    "empty rows": with_line(2400, "\n  \n").replace("\n", "\n\n", 2) + "\n\n",
    "separator at the end": TEXT.replace("\n", ",\n"),
    "spaces": TEXT.replace(",", " , "),
    "a late space": with_cell("age", -1, f"{CLEAN['age'][-1]} "),
    "NA": CLEAN.write_csv(null_value="NA"),
    "NULL": CLEAN.write_csv(null_value="NULL"),
    "percentages": spelled("used", "{:.2f}%".format),
    "dollars": spelled("income", "${:,.2f}".format),
    "euros": spelled("income", lambda v: f"{v:,.2f} €".translate({44: ".", 46: ","})),
    "spaced thousands": spelled("balance", lambda v: f"{v:,}".replace(",", "\u202f")),
    "brackets": spelled("balance", lambda v: f"({-v})" if v < 0 else str(v)),
    "unit": spelled("age", "{} years".format),
    "day first": spelled("opened", "{:%d/%m/%Y}".format),
    "month first": spelled("opened", "{:%m/%d/%Y}".format),
    "dotted dates": spelled("opened", "{:%d.%m.%Y}".format),
    "month names": spelled("opened", "{:%d-%b-%Y}".format),
    "TRUE": spelled("late", lambda v: str(v).upper()),
    "decomposed accents": TEXT.replace("ü", "u\u0308", 100),
    "target in capitals": TEXT.replace("status", "STATUS"),
    "labels in other cases": TEXT.replace("Charged Off", "CHARGED OFF", 9).replace(
        "Paid", "paid", 2000
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_bins_and_scores(chibin, form):
    Path("loans.csv").write_bytes(SAME[form].encode())
    chibin(f"fit loans.csv {FIT}").ok()
    bins = cb.load("bins.json")
    assert bins.table().equals(table_of(CLEAN))
    chibin("apply bins.json loans.csv -o out.parquet").ok()
    expected = CLEAN.select(bins.woe())
    assert pl.read_parquet("out.parquet", columns=expected.columns).equals(expected)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("loans.parquet", CLEAN.write_parquet),
        ("loans.arrow", CLEAN.write_ipc),
        ("loans.ndjson", CLEAN.write_ndjson),
        ("loans.xlsx", write_workbook),
        ("loans.TSV.gz", lambda path: Path(path).write_bytes(gzip.compress(SAME["tabs"].encode()))),
        ("lo[a]ns.csv", CLEAN.write_csv),
        (
            "part*.csv",
            lambda _: (CLEAN[:99].write_csv("part1.csv"), CLEAN[99:, ::-1].write_csv("part2.csv")),
        ),
    ],
)
def test_formats(chibin, name, write):
    write(name)
    chibin(f"fit {name} {FIT}").ok()
    assert cb.load("bins.json").table().equals(table_of(CLEAN))


@pytest.mark.parametrize(
    ("start", "rest"),
    [
        (7, 1.5),
        (None, 1.5),
        (None, "a"),
        (7, None),
        (7, 10**20),
        (dt.date(2024, 1, 2), dt.date(2024, 1, 31)),
    ],
)
def test_a_column_that_shows_its_kind_late(chibin, start, rest):
    values = [start] * 2500 + [rest] * 100
    dtype = pl.Int128 if rest == 10**20 else None
    frame = CLEAN.select(x=pl.Series(values, dtype=dtype, strict=False), status="status")
    cells = [
        f"{v:%d/%m/%Y}" if isinstance(v, dt.date) else "NA" if v is None else str(v) for v in values
    ]
    frame.with_columns(x=pl.Series(cells)).write_csv("loans.csv")
    chibin(f"fit loans.csv {FIT}").ok()
    assert cb.load("bins.json").table().equals(table_of(frame))


@pytest.mark.parametrize(
    ("cells", "message", "flag", "values"),
    [
        (["1,234", "2,500"], "'1,234'.*--decimal", "--decimal .", [1234, 2500]),
        (["1.234", "950"], "'1.234'.*--decimal", "--decimal ,", [1234, 950]),
        (
            ["01/02/2024", "02/01/2024"],
            "--date-format '%d/%m/%Y' or",
            "--date-format %m/%d/%Y",
            [dt.date(2024, 1, 2), dt.date(2024, 2, 1)],
        ),
        (
            ["01/02/24", "13/02/24"],
            "--date-format",
            "--date-format %d/%m/%y",
            [dt.date(2024, 2, 1), dt.date(2024, 2, 13)],
        ),
        (
            ["Dec-11", "Jan-99"],
            "--date-format '%b-%y'",
            "--date-format %b-%y",
            [dt.date(2011, 12, 1), dt.date(1999, 1, 1)],
        ),
        ([*"12345", "unknown"], "--null 'unknown'", "--null unknown", [1, 2, 3, 4, 5, None]),
        ([*"12345", "6+"], "--categorical 'x'", "--categorical x", [*"12345", "6+"]),
    ],
)
def test_ambiguity_names_the_flag_that_settles_it(chibin, cells, message, flag, values):
    def frame(x):
        return CLEAN.head(600).select(x=pl.Series(x * (600 // len(x))), status="status")

    frame(cells).write_csv("loans.csv")
    assert re.search(message, chibin(f"fit loans.csv {FIT}").error())
    chibin(f"fit loans.csv {FIT} {flag}").ok()
    codes = ["x"] * ("categorical" in flag)
    assert cb.load("bins.json").table().equals(table_of(frame(values), categorical=codes))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_another_encoding_has_to_be_named(chibin, encoding):
    Path("loans.csv").write_bytes(TEXT.encode(encoding))
    assert "--encoding" in chibin(f"fit loans.csv {FIT}").error()
    chibin(f"fit loans.csv {FIT} --encoding {encoding}").ok()
    assert cb.load("bins.json").table().equals(table_of(CLEAN))


DAMAGED = {
    "is empty": b"",
    "no rows": TEXT.partition("\n")[0].encode(),
    "line 2601 .* has 3 fields.*cut short": TEXT.rsplit(",", 6)[0].encode(),
    "line 2501 .* has 8 fields": with_line(
        2500, "30,1.5,2.5,east,own,2024-01-01,true,Paid\n"
    ).encode(),
    "line 2501 .* has 10 fields": with_line(
        2500, "30,1.5,2.5,7,a,b,2024-01-01,true,Paid,Paid\n"
    ).encode(),
    "broken quote": with_line(2500, '30,1.5,2.5,7,"east,own,2024-01-01,true,Paid\n').encode(),
    "line 2501 .* broken quote": with_line(
        2500, '30,1.5,2.5,7,5" disk,own,2024-01-01,true,Paid\n'
    ).encode(),
    "is a total": (TEXT + "Total,9,9,9,,,,,\n").encode(),
    "more than one column named 'age'": TEXT.replace("income", "age").encode(),
    "'age'.*has '4O'": with_cell("age", 2550, "4O").encode(),
    "'opened'.*has '01/02/2024'": with_cell("opened", 2550, "01/02/2024").encode(),
    "'used'.*has '0.5'": spelled("used", "{}%".format).rsplit("\n", 2)[0].encode()
    + b"\n30,1.5,0.5,7,a,b,2024-01-01,true,Paid\n",
    "not UTF-8": TEXT.encode() + b"30,1.5,2.5,7,\xe9,own,2024-01-01,true,Paid\n",
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damage_is_named(chibin, message):
    Path("loans.csv").write_bytes(DAMAGED[message])
    assert re.search(message, chibin(f"fit loans.csv {FIT}").error())
    assert not Path("bins.json").exists()


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "xlsx", "csv.gz", "ndjson"])
def test_a_file_cut_short_is_named(chibin, suffix):
    path = Path(f"loans.{suffix}")
    writers = {
        "parquet": CLEAN.write_parquet,
        "arrow": CLEAN.write_ipc,
        "xlsx": CLEAN.write_excel,
        "ndjson": CLEAN.write_ndjson,
    }
    writers.get(suffix, lambda p: p.write_bytes(gzip.compress(TEXT.encode())))(path)
    path.write_bytes(path.read_bytes()[:-40])
    assert f"{path} cannot be read" in chibin(f"fit {path} {FIT}").error()


@pytest.mark.parametrize(
    ("name", "flags", "numbers", "rows"),
    [
        ("LoanStats3a.csv", "--target loan_status --event 'Charged Off'", 9, 3000),
        ("bank-full.csv", "--target y --event yes", 7, 3000),
        ("cs-training.csv", "--target SeriousDlqin2yrs --event 1", 11, 3000),
        ("hmeq.csv", "--target BAD --event 1", 10, 5960),
    ],
)
def test_files_as_published(chibin, shared, name, flags, numbers, rows):
    assert chibin(f"fit {shared / 'data/raw' / name} {flags} -o bins.json").status == 0
    bins = cb.load("bins.json")
    assert sum(feature.dtype.is_numeric() for feature in bins.values()) == numbers
    assert {feature.table()["count"].sum() for feature in bins.values()} == {rows}
