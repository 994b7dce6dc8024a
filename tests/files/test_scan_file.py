"""`scan_file` gives the frame that a file stands for, or an error that names the option."""

import bz2
import datetime as dt
import gc
import gzip
import pickle
import tempfile
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import polars_chibin as cb

LOANS = cb.datasets.loans(3000).select("age", "amount", "housing", "month", "bad")
LOANS = LOANS.cast({"age": pl.Int64, "bad": pl.Int64, "housing": pl.String})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scan(text, **options):
    Path("a.csv").write_text(text, encoding="utf-8")
    return cb.scan_file("a.csv", **options)


@pytest.mark.parametrize("null", ["", "NA", "NaN"])
@pytest.mark.parametrize("quotes", ["necessary", "always"])
def test_text_gives_typed_columns(null, quotes):
    loans = LOANS.with_columns(pl.when(pl.int_range(3000) != 2900).then(pl.col("age", "amount")))
    rows = scan(loans.write_csv(null_value=null, quote_style=quotes))
    assert_frame_equal(rows.collect(), loans)
    assert cb.fit(rows, target="bad") == cb.fit(loans, target="bad")


def test_a_list_of_packed_and_plain_files():
    Path("a.csv.gz").write_bytes(gzip.compress(LOANS[:99].write_csv().encode()))
    LOANS[99:].write_csv("b.csv")
    assert_frame_equal(cb.scan_file([Path("a.csv.gz"), "b*.csv"]).collect(), LOANS)


@pytest.mark.parametrize(
    ("late", "value"), [("2.5", 2.5), ("1,234.5", 1234.5), (" 8", 8), ("?", None), ("NULL", None)]
)
def test_the_schema_allows_for_the_last_of_many_rows(late, value):
    rows = scan("x;y\nNA;1\n" + "7;1\n" * 1_200_000 + f"{late};1\n")
    assert rows.collect_schema()["x"] == (pl.Float64 if isinstance(value, float) else pl.Int64)
    assert rows.collect()["x"].gather([0, 1, -1]).to_list() == [None, 7, value]


def test_a_row_of_words_for_null_is_no_blank_line():
    assert scan("x,y\n1,2\n\nNA,NA\n3,4\n").collect()["x"].to_list() == [1, None, 3]


def test_a_day_that_does_not_exist_is_not_missing():
    with pytest.raises(cb.ChibinError, match=r"'day' .* has '2024-02-30'"):
        scan("day\n" + "2024-01-31\n" * 3000 + "2024-02-30\n")


def test_every_day_of_the_calendar_is_read():
    days = pl.date_range(dt.date(1896, 1, 1), dt.date(2104, 12, 31), eager=True).to_frame("day")
    assert_frame_equal(scan(days.write_csv()).collect(), days)


@pytest.mark.parametrize(
    ("cell", "advice", "options", "value"),
    [
        ("1,234", "decimal='.' or ','", {"decimal": ","}, 1.234),
        ("01/02/2024", "date_format='%d/%m/%Y'", {"date_format": "%d/%m/%Y"}, dt.date(2024, 2, 1)),
        ("{5}", "null='{5}'", {"null": "{5}"}, None),
        ("6+", "categorical='x'", {"categorical": "x"}, "6+"),
    ],
)
def test_ambiguity_names_the_option_at_once(cell, advice, options, value):
    text = f"x;y\n{cell};a\n" + "".join(f"{n};a\n" for n in range(9) if "/" not in cell)
    with pytest.raises(cb.ChibinError) as caught:
        scan(text)
    assert advice in str(caught.value)
    assert "--" not in str(caught.value)
    assert caught.value.option in {*options, "null"}
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert scan(text, **options).collect()["x"][0] == value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decimals": ","}, "did you mean 'decimal'"),
        ({"percent": "%"}, "one of"),
        ({"null": [-9]}, "special"),
    ],
)
def test_a_mistaken_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        scan("x\n1\n", **options)


def test_a_word_for_null_that_is_also_a_number():
    bins = cb.fit(LOANS, "amount", target="bad")
    rows = scan("amount\n1.5\ninf\n", null="inf", like=bins)
    assert rows.collect()["amount"].to_list() == [1.5, None]


def test_only_the_chosen_columns_are_converted():
    assert scan("id;x;y\n007;1,234;5\n", columns=["Y"]).collect().row(0) == ("007", "1,234", 5)


def test_like_reads_features_as_they_were_fitted():
    bins = cb.fit(LOANS, ["age", "housing"], target="bad")
    card = bins.scorecard([-1.0, -1.0], -2.0)
    clean = pl.DataFrame({"age": [30, None], "housing": ["rent", None]})
    for like in (bins, card):
        rows = scan("AGE,housing\n30,RENT\n,\n", like=like)
        assert_frame_equal(rows.select(card.score()).collect(), clean.select(card.score()))


def test_a_copy_lasts_as_long_as_a_frame_reads_it(monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    Path("a.csv").write_bytes(LOANS.write_csv().encode("utf-16"))
    ages = cb.scan_file("a.csv", encoding="utf-16").select("age")
    gc.collect()
    for _ in range(2):
        assert_frame_equal(ages.collect(), LOANS.select("age"))
    assert any(Path("scratch").iterdir())
    del ages
    gc.collect()
    assert not any(Path("scratch").iterdir())


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.dta", lambda table, name: table.to_stata(name, write_index=False)),
        ("a.dta", pyreadstat.write_dta),
        ("a.sav", pyreadstat.write_sav),
        ("a.zsav", lambda table, name: pyreadstat.write_sav(table, name, compress=True)),
        ("A.XPT", pyreadstat.write_xport),
    ],
)
def test_files_of_statistical_packages(name, write):
    loans = LOANS.select("amount", "housing", "bad", age=pl.when(pl.col("age") > 25).then("age"))
    write(loans.to_pandas().fillna({"housing": ""}), name)
    assert_frame_equal(cb.scan_file(name).collect(), loans, check_dtypes=False)


def test_dates_and_declared_missing_values_of_spss():
    table = pd.DataFrame({"day": [dt.date(1961, 2, 3)] * 2, "x": [5.0, -9.0]})
    pyreadstat.write_sav(table, "a.sav", missing_ranges={"x": [-9.0]})
    assert cb.scan_file("a.sav").collect().rows() == [(table.day[0], 5), (table.day[0], None)]


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", LOANS.write_csv())


@pytest.mark.parametrize(
    ("kind", "write"),
    [
        ("ZIP", zipped),
        ("workbook", LOANS.write_excel),
        ("Parquet", LOANS.write_parquet),
        ("pickle", lambda path: path.write_bytes(pickle.dumps(LOANS.rows()))),
        ("archive", lambda path: path.write_bytes(bz2.compress(LOANS.write_csv().encode()))),
        ("SPSS", lambda path: pyreadstat.write_sav(LOANS.to_pandas(), path)),
    ],
)
def test_other_binary_files_are_named_for_what_they_are(kind, write):
    write(Path("a.dat"))
    with pytest.raises(cb.ChibinError, match=f"a.dat is .*{kind}"):
        cb.scan_file("a.dat")


def test_a_division_by_zero_in_a_workbook_is_missing():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1.5, 0, 2.5])
        sheet.write_column(0, 1, ["y", 1, 2, 3])
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    assert cb.scan_file("a.xlsx").collect()["x"].to_list() == [1.5, None, 2.5]


def workbook(*rows):
    with xlsxwriter.Workbook("a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Loans")
        for place, row in enumerate(rows):
            sheet.write_row(2 + place, 1, row)
    return "a.xlsx"


DAY = dt.date(2024, 1, 31)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["None", 2, None], {"categorical": ["x"]}, ["None", "2", None]),
        (["NA", 2], {"categorical": ["x"], "no_default_nulls": True}, ["NA", "2"]),
        (["None", 2, "NA"], {}, [None, 2, None]),
        ([1.125, "-", 2, 1e-11, 1 / 3], {}, [1.125, None, 2, 1e-11, 1 / 3]),
        ([1.125, "-"], {}, [1.125, None]),
        ([1.125, "1,5", "1.250"], {"decimal": ","}, [1.125, 1.5, 1250]),
        ([DAY, "-", "2024-02-01"], {}, [DAY, None, dt.date(2024, 2, 1)]),
        ([dt.datetime(2024, 1, 1, 9), "?"], {}, [dt.datetime(2024, 1, 1, 9), None]),
    ],
)
def test_a_workbooks_cells_keep_their_values_beside_text(cells, options, expected):
    path = workbook(["id", "x"], *enumerate(cells))
    assert cb.scan_file(path, **options).collect()["x"].to_list() == expected


@pytest.mark.parametrize("row", [(1.234, "1,5", 1), (2.5, "-", "12.500")])
def test_a_workbooks_numbers_show_nothing_of_the_decimal_mark_in_its_text(row):
    path = workbook(["id", "x", "y"], [1, row[0], row[2]], [2, row[1], "950"])
    with pytest.raises(cb.ChibinError, match="pass decimal="):
        cb.scan_file(path)


def test_a_workbooks_titles_may_be_dates():
    path = workbook(["id", DAY, dt.date(2024, 2, 29)], [1, 5, 6])
    rows = cb.scan_file(path, header=True).collect()
    assert rows.to_dicts() == [{"id": 1, "2024-01-31": 5, "2024-02-29": 6}]


def test_one_row_of_a_workbook_is_read_as_it_was_fitted():
    times = pl.datetime_range(DAY, dt.date(2024, 2, 1), "6h", eager=True)
    fitted = pl.DataFrame({"at": times, "owns": ["true", "no", "true", "unsure", "no"]})
    methods = {"at": cb.EqualWidth(2), "owns": cb.Fixed(groups=[["no", "unsure"], ["true"]])}
    bins = cb.fit(fitted, overrides=methods)
    rows = cb.scan_file(workbook(["at", "owns"], [dt.date(2024, 2, 1), True]), like=bins)
    assert rows.select(bins.index()).collect().rows() == [(1, 1)]


@pytest.mark.parametrize(("usual", "odd"), [("{}", "45 k"), ("{} CR", "45")])
def test_a_word_is_a_unit_only_if_every_number_has_it(usual, odd):
    cells = [usual.format(30_000 + i) for i in range(3000)] + [odd]
    with pytest.raises(cb.ChibinError, match=f"but has '{odd}'"):
        scan("id,x\n" + "".join(f"1,{cell}\n" for cell in cells))


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ("%d%m%Y", "31012024", DAY),
        ("%Y%m%d", "20240131", DAY),
        ("%m.%Y", "01.2024", dt.date(2024, 1, 1)),
        ("%m/%d/%Y %I:%M %p", "01/31/2024 11:30 PM", dt.datetime(2024, 1, 31, 23, 30)),
        ("%d/%m/%Y %T", "31/01/2024 23:30:00", dt.datetime(2024, 1, 31, 23, 30)),
    ],
)
def test_a_date_format_is_obeyed_and_leaves_other_numbers_alone(form, cell, expected):
    rows = scan(f"at;amount\n{cell};202411\n", date_format=form)
    assert rows.collect().rows() == [(expected, 202411)]


def test_a_number_among_dates_of_digits_alone_is_refused():
    cells = [f"{day}012024" for day in range(10, 20)] + ["1112024"]
    with pytest.raises(cb.ChibinError, match="but has '1112024'"):
        scan("id,at\n" + "".join(f"1,{cell}\n" for cell in cells), date_format="%d%m%Y")


def test_the_point_in_a_month_shows_no_decimal_mark():
    with pytest.raises(cb.ChibinError, match=r"'12\.500' can be read two ways"):
        scan("month;amount\n01.2024;12.500\n02.2024;950\n")
