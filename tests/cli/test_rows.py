"""Each record of a file is one row: none is lost, shifted, merged or taken for the header."""

import re
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import polars_chibin as cb

FIT = "fit loans.csv --method equal-frequency --max-bins 2 -o bins.json"
COMMANDS = [
    FIT,
    "apply bins.json loans.csv -o out.csv --output cut",
    "stability bins.json loans.csv",
]
HEADER, ROW = "name,home,age\n", "Al,own,30\n"
ENDS = ["\n", "\r\n", "\r"]


def write(text, end="\n", name="loans.csv"):
    Path(name).write_bytes(text.replace("\n", end).encode())


def scored(chibin, arguments="loans.csv"):
    status, _, err = chibin(f"apply bins.json {arguments} -o out.arrow --output cut")
    assert status == 0
    assert all("every cell is empty" in line for line in err.splitlines())
    return pl.read_ipc("out.arrow")


@pytest.fixture
def fitted(chibin):
    write(HEADER + ROW * 50 + "Bo,rent,50\n" * 50)
    chibin(f"{FIT} --columns age").ok()


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("short", ['"B, b",50\n', '"B,,\n,b,",50\n', '"""B"",",50\n'])
def test_separators_in_quotes_do_not_hide_a_short_row(chibin, fitted, short, command, end):
    write(HEADER + ROW * 3000 + short + ROW, end)
    assert "line 3002 of loans.csv has 2 fields, not 3" in chibin(command).error()


def test_a_separator_at_the_end_does_not_hide_a_short_row(chibin):
    write((HEADER + ROW * 300 + "Bo,50\n").replace("\n", ",\n"))
    assert "line 302 of loans.csv has 3 fields, not 4" in chibin(FIT).error()


def test_a_short_row_in_a_wide_file_among_others(chibin):
    header, row = ",".join(f"x{i}" for i in range(1200)) + "\n", '"a, b"' + ",1" * 1199 + "\n"
    write(header + row * 3, name="a.csv")
    write(header + row + row[:-3] + "\n", name="b.csv")
    error = chibin("fit a.csv b.csv --columns x1 --method equal-width").error()
    assert "line 3 of b.csv has 1199 fields" in error


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "rows",
    [
        '"Big,own,30\n' + ROW * 10_000 + 'Al",own,30\n',
        '"Big,own,30\nAl",own,30\n',
        '"Big,own,30\n' + ROW + 'Al,own",30\n',
        'Al,own,"30\n' + ROW + 'Al,own,30"\n',
        '"Big,own,30\n"A, a",own,30\nAl",own,30\n',
        'Al,5" disk,30\n' + ROW + 'Al,3" disk,30\n',
    ],
    ids=["far", "near", "two columns", "numbers", "around quotes", "inches"],
)
def test_stray_quotes_are_an_error(chibin, fitted, rows, command, end):
    write(HEADER + ROW * 3000 + rows + ROW, end)
    assert re.search("line 3002 of loans.csv .*quote", chibin(f"{command} --pad-rows").error())


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("place", [0, 3000])
@pytest.mark.parametrize("cell", ["a\nb", "a\n\nb, c, d, e\n", "1 Main St, Flat 2\nLeeds, UK"])
def test_a_cell_of_several_lines_is_read(chibin, fitted, cell, place, end):
    write(HEADER + ROW * place + f'Bo,"{cell}",50\n' + ROW, end)
    assert scored(chibin)["home"].to_list() == ["own"] * place + [cell.replace("\n", end), "own"]


def test_in_one_column_a_cell_of_several_lines_needs_a_flag(chibin):
    write('home\nown\nrent\n"own\nrent"\n')
    assert re.search("line 4 .* line 5.*--multiline-cells", chibin(FIT).error())
    chibin(f"{FIT} --multiline-cells").ok()
    assert cb.load("bins.json").table()["count"].sum() == 3


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("empty", [",,\n", '"","",""\n', " , ,\n", ",,,,\n"])
def test_a_record_of_empty_cells_is_scored_but_not_fitted(chibin, fitted, empty, end):
    write(HEADER + empty + ROW + "\n" + empty + "  \nBo,rent,50\n" + empty + "\n", end)
    assert scored(chibin)["age"].to_list() == [None, "30", None, "50", None]
    assert scored(chibin)["age_bin"][::2].to_list() == ["missing"] * 3
    chibin(FIT).ok()
    assert cb.load("bins.json")["age"].table()["count"].sum() == 2
    write(HEADER + empty, end)
    assert scored(chibin)["age_bin"].to_list() == ["missing"]


@pytest.mark.parametrize("end", ENDS)
def test_in_one_column_a_blank_line_is_a_record(chibin, fitted, end):
    write("age\n\n30\n\n50\n\n", end)
    assert scored(chibin)["age"].to_list() == [None, "30", None, "50", None]


@pytest.mark.parametrize(
    ("name", "save"), [("new.xlsx", "write_excel"), ("new.ndjson", "write_ndjson")]
)
def test_empty_records_in_other_formats(chibin, fitted, name, save):
    getattr(pl.DataFrame({"age": [None, 30, None, 50], "x": [None, 1, None, 2]}), save)(name)
    assert scored(chibin, name)["age"].to_list() == [None, 30, None, 50]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("separator", [",", ";", " ", "   "])
@pytest.mark.parametrize("command", [*COMMANDS, f"{FIT} --target bad"])
def test_a_file_without_a_header_needs_names(chibin, fitted, command, separator, start):
    write(start + ("Cy,own,20\n" + ROW * 99).replace(",", separator))
    assert re.search("looks like data.*3 columns with --names", chibin(command).error())
    assert scored(chibin, "loans.csv --names name home age").row(0)[:3] == ("Cy", "own", "20")
    chibin(f"{FIT} --names name home age").ok()
    assert cb.load("bins.json")["age"].table()["count"].sum() == 100


@pytest.mark.parametrize(
    ("text", "names"),
    [("20\n30\n", "a"), ("own,yes\nrent,yes\nown,no\n", "a b"), ("1,1\n1,2\n", "a b")],
)
def test_other_rows_that_look_like_data(chibin, text, names):
    write(text)
    assert "looks like data" in chibin(FIT).error()
    chibin(f"{FIT} --names {names}").ok()
    assert cb.load("bins.json")["a"].table()["count"].sum() == text.count("\n")


def test_names_keep_a_sparse_first_row_and_skip_a_header(chibin, fitted):
    write(",,20\n" + ROW * 2)
    write(HEADER + ROW, name="more.csv")
    rows = scored(chibin, "loans.csv more.csv --names name home age")
    assert rows["age"].to_list() == ["20", "30", "30", "30"]


def test_a_workbook_without_a_header(chibin, fitted):
    with xlsxwriter.Workbook("new.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([("own", 20), ("rent", 50)]):
            sheet.write_row(place, 0, row)
    assert "--names" in chibin("apply bins.json new.xlsx -o out.csv --output cut").error()
    assert scored(chibin, "new.xlsx --names home age")["age"].to_list() == [20, 50]


def test_a_name_may_be_one_of_its_levels(chibin):
    write("home,bad\nown,good\nrent,bad\n")
    chibin(FIT).ok()
    assert list(cb.load("bins.json")) == ["home", "bad"]


def test_names_may_be_numbers(chibin):
    write("2023,2024\n1,2\n3,4\n")
    assert "--header" in chibin(FIT).error()
    chibin(f"{FIT} --header").ok()
    assert list(cb.load("bins.json")) == ["2023", "2024"]
    write("sales,2024\n1,2\n3,4\n")
    chibin(FIT).ok()
    assert list(cb.load("bins.json")) == ["sales", "2024"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("loan term\n36 months\n60 months\n", ["loan term"]),
        (
            "loan term,home type\n36 months,own flat\n60 months,own house\n",
            ["loan term", "home type"],
        ),
        ("age home bad\n20 own 0\n30 rent 1\n", ["age", "home", "bad"]),
        (" age home  bad\n  20  own    0\n  30 rent    1\n", ["age", "home", "bad"]),
        ("age  home type\n20   own\n30   with parents\n", ["age", "home type"]),
    ],
)
def test_spaces_part_columns_only_where_they_make_a_table(chibin, text, names):
    write(text)
    chibin(FIT).ok()
    assert list(cb.load("bins.json")) == names


@pytest.mark.parametrize("place", [1, 3000])
def test_a_gap_for_a_cell_does_not_shift_aligned_columns(chibin, fitted, place):
    write("name  age  sum\n" + "Al    30   900\n" * place + "Bo         900\n")
    assert f"line {place + 2} of loans.csv has 2 fields" in chibin(COMMANDS[1]).error()
