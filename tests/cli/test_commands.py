import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import polars_chibin as cb
from polars_chibin.cli.flags import METHODS
from tests import databases
from tests.helpers import fit_x, rows_of


@pytest.fixture
def fitted(chibin, loans):
    loans.write_csv("loans.csv")
    return chibin("fit loans.csv --target bad --special income=-1 -o bins.json").ok()


def test_fit_is_the_librarys_and_show_prints_it_whole(chibin, fitted, bins, loans):
    assert cb.load("bins.json").table().equals(bins.table())
    opening, shown = fitted.split("\n\n", 1)
    assert chibin("show bins.json").ok() == shown
    assert shown.endswith(f"\n\n{bins}\n")
    assert opening == (
        f"Read 20,000 rows, with a bad rate of {loans['bad'].mean():.2%}. "
        "Columns: 5 of numbers, 1 of dates, 2 of text."
    )
    assert all(label in fitted for label in bins.table()["bin"])
    assert chibin("show bins.json Income").ok() == f"{bins['income']}\n"


def test_options_reach_the_library(chibin, loans):
    loans.write_parquet("loans.parquet")
    chibin(
        "fit loans.parquet --target bad --event 0 --weight age --exclude month amount "
        "--method optimal --max-bins 3 --trend none --min-bin-size 0.1 --special -1 rent "
        "--missing nearest --categorical late_payments -o bins.json --report bins.html"
    ).ok()
    expected = loans.drop("month", "amount").chibin.fit(
        **{"target": "bad", "event": 0, "weight": "age", "special": [-1, "rent"]},
        **{"missing": "nearest", "categorical": "late_payments"},
        method=cb.Optimal(max_bins=3, trend=None, min_bin_size=0.1),
    )
    assert cb.load("bins.json") == expected
    assert "<svg" in Path("bins.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", METHODS)
def test_every_method(chibin, loans, method):
    loans.head(1000).write_csv("loans.csv")
    chibin(f"fit loans.csv --target bad --columns age --method {method} -o bins.json").ok()
    expected = loans.head(1000).chibin.fit("age", target="bad", method=METHODS[method]())
    assert cb.load("bins.json") == expected


def test_warnings_go_to_standard_error_one_line_each(chibin, loans):
    loans.with_columns(bad=pl.when(pl.col("age") != 30).then("bad")).write_csv("loans.csv")
    status, out, err = chibin("fit loans.csv --target bad --special income=-1")
    assert (status, "warning" in out) == (0, False)
    assert (
        err == f"chibin: warning: left out {(loans['age'] == 30).sum()} rows whose target is null\n"
    )


def test_one_row_scores_like_a_batch_and_other_columns_pass_through(chibin):
    header = "id;sum;day;code;note;bad\n"
    rows = ["007;1,234;01/02/2024;01; NA ;0\n", "008;7,5;13/01/2024;X1;;1\n", "009;;;;1,0;0\n"]
    Path("loans.csv").write_text(header + "".join(rows) * 40 + "1;7,5;13/01/2024;X1;;0\n")
    fit = "fit loans.csv --target bad --columns sum day code --method equal-frequency -o bins.json"
    assert chibin(fit).status == 0
    chibin("apply bins.json loans.csv -o all.csv --output cut").ok()
    batch = pl.read_csv("all.csv", infer_schema=False)
    assert batch.row(0)[:6] == ("007", "1,234", "01/02/2024", "01", " NA ", "0")
    assert batch.row(0)[6:] == ("[-inf, 4]", "(2024-01-13, inf)", "01")
    for place, row in enumerate(rows):
        Path("one.csv").write_text(header + row)
        chibin("apply bins.json one.csv -o one-out.csv --output cut").ok()
        assert pl.read_csv("one-out.csv", infer_schema=False).row(0) == batch.row(place)


def test_levels_fitted_in_the_library_are_matched_as_they_are(chibin):
    frame = rows_of(("NA", 90, 10), (" a", 60, 40), ("a", 30, 70), (None, 5, 5))
    (bins := fit_x(frame)).save("bins.json")
    frame.write_csv("loans.csv")
    chibin("apply bins.json loans.csv -o out.arrow").ok()
    assert pl.read_ipc("out.arrow").equals(bins.transform(frame.cast(pl.String)))


def test_percent_signs_that_come_or_go_need_a_flag(chibin):
    frame = rows_of((0.25, 90, 10), (0.75, 50, 50))
    (bins := fit_x(frame)).save("bins.json")
    frame.with_columns(pl.format("{}%", pl.col("x") * 100)).write_csv("loans.csv")
    assert "--percent" in chibin("apply bins.json loans.csv -o out.ndjson").error()
    chibin("apply bins.json loans.csv -o out.ndjson --percent fraction").ok()
    assert pl.read_ndjson("out.ndjson")["x_woe"].equals(bins.transform(frame)["x_woe"])
    chibin("fit loans.csv --target bad -o bins.json").ok()
    frame.write_csv("plain.csv")
    frame.write_excel("plain.xlsx")
    cb.load("bins.json").merge("x", 0, 2).refit(frame.with_columns(pl.col("x") * 100)).save(
        "bins.json"
    )
    for name in ("plain.csv", "plain.xlsx"):
        assert "50% being 50" in chibin(f"apply bins.json {name} -o out.csv").error()
    assert (
        "--percent points"
        in chibin("apply bins.json loans.csv -o out.csv --percent fraction").error()
    )


@pytest.mark.parametrize("scale", ["points", "fraction"])
def test_percentages_score_the_same_from_a_workbook(chibin, scale):
    points = [n / 100 for n in range(1, 9999, 7)] + [7.0, 14.0, 28.0, 55.0, 57.0]
    pl.DataFrame({"x": [f"{n:.2f}%" for n in points]}).write_csv("loans.csv")
    fractions = pl.DataFrame({"x": [n / 100 for n in points]})
    fractions.write_excel("loans.xlsx", column_formats={"x": "0.00%"})
    method = "--method equal-frequency --max-bins 100"
    chibin(f"fit loans.csv {method} --percent {scale} -o bins.json").ok()
    chibin("apply bins.json loans.csv -o text.csv --output index").ok()
    line = "apply bins.json loans.xlsx -o book.csv --output index"
    advice = re.search(r"workbook.*?(--percent \w+)", chibin(line).error())[1]
    chibin(f"{line} {advice}").ok()
    assert pl.read_csv("book.csv")["x_index"].equals(pl.read_csv("text.csv")["x_index"])


@pytest.mark.parametrize(
    ("fitted", "scored", "outcome"),
    [
        (["01/02/2024", "13/05/2024"], ["09/01/2024", "09/25/2024"], "--date-format"),
        (["3 months", "90 months"] + [f"{n} months" for n in range(4, 20)], ["8 years"], "'years'"),
        (["$3", "$90"], ["¥90"], "fitted in '\\$'"),
        (["3", "90"], ["5 k"], "without a unit"),
        (["900", "900", "5.000", "1.200.000"], ["950.000"], [1]),
        (["1", "X"], ["1.0", "01", "X", "2"], [0, 0, 1, 3]),
        (
            ["own", "rent"],
            ["OWN", "Rent.", "\uff4f\uff57\uff4e", "own\0", "owner"],
            [0, 1, 0, 0, 3],
        ),
        (["AB", "ab"], ["ab", "AB", "Ab"], [1, 0, 3]),
    ],
)
def test_apply_keeps_to_the_fitted_spelling(chibin, fitted, scored, outcome):
    pl.DataFrame({"x": fitted}).write_csv("loans.csv")
    pl.DataFrame({"x": scored}).write_csv("new.csv")
    chibin("fit loans.csv --method equal-frequency --max-bins 2 -o bins.json").ok()
    result = chibin("apply bins.json new.csv -o out.csv --output index")
    if isinstance(outcome, str):
        assert re.search(outcome, result.error())
    else:
        assert pl.read_csv("out.csv")["x_index"].to_list() == outcome


def test_codes_fitted_as_text_score_from_typed_files(chibin):
    frame = rows_of((7, 90, 10), (9, 50, 50))
    frame.write_csv("loans.csv")
    chibin("fit loans.csv --target bad --categorical x -o bins.json").ok()
    pl.DataFrame({"x": [9.0, None, 7.0]}).write_parquet("new.parquet")
    chibin("apply bins.json new.parquet -o out.csv --output cut").ok()
    assert pl.read_csv("out.csv")["x_bin"].to_list() == ["9", "missing", "7"]
    assert chibin("stability bins.json new.parquet").ok().splitlines()[3].split()[:2] == ["x", "3"]


def test_groups_that_only_look_like_one_number_stay_apart(chibin, fitted, later):
    later.with_columns(period=pl.col("month").dt.to_string("%Y.%-m")).write_csv("new.csv")
    assert len(chibin("stability bins.json new.csv --by period").ok().splitlines()) == 3 + 8 * 12


def test_files_that_may_be_spelled_differently_are_not_mixed(chibin, fitted, later):
    later.write_csv("new.csv", separator=";", decimal_comma=True)
    assert "different separators" in chibin("apply bins.json loans.csv new.csv -o out.csv").error()
    assert "ambiguous" in chibin("fit new.csv --target bad --special income=-9,9").error()


def test_labels_in_a_csv_are_not_formulas(chibin):
    frame = rows_of(("=1+1", 90, 10), ("@x", 60, 40), ("-2", 30, 70), ("+3", 10, 90))
    fit_x(frame).save("bins.json")
    frame.unique("x", maintain_order=True).write_parquet("loans.parquet")
    chibin("apply bins.json loans.parquet -o out.tsv --output cut").ok()
    assert pl.read_csv("out.tsv", separator="\t")["x_bin"].to_list() == [
        "'=1+1",
        "'@x",
        "'-2",
        "'+3",
    ]


@pytest.mark.parametrize("last", ["old,1,1,1,1,east,own,2024-01-01,0", "30,1,1,1,1,east,own"])
def test_a_failed_apply_leaves_the_old_output(chibin, fitted, last):
    Path("new.csv").write_text(Path("loans.csv").read_text() + last)
    Path("out.csv").write_text("old")
    before = sorted(Path().iterdir())
    chibin("apply bins.json new.csv -o out.csv").error()
    assert (Path("out.csv").read_text(), sorted(Path().iterdir())) == ("old", before)


def test_stability_is_the_librarys(chibin, fitted, bins, later):
    later.write_csv("new.csv", separator=";", decimal_comma=True)
    lines = chibin("stability bins.json new.csv --target BAD --by month").ok().splitlines()[2:]
    expected = bins.stability(later, "bad", by="month")
    assert [line.split()[3] for line in lines[1:]] == [f"{psi:.4f}" for psi in expected["psi"]]
    assert lines[0].split() == expected.columns


def test_sql_runs(chibin, fitted, bins, later):
    columns = chibin("sql bins.json --dialect duckdb").ok()
    assert columns.rstrip().endswith('AS "month_woe"')
    assert databases.run("duckdb", later, [columns]) == later.select(bins.woe()).rows()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit loans.csv --target bda", "did you mean 'bad'"),
        ("fit loans.csv --target bad --columns incom", "did you mean 'income'"),
        ("fit loans.csv --target region --event north", "two labels"),
        ("fit loans.csv --target bad --null -999", "--special"),
        ("fit loans.csv --target bad --columns region --special -1", "--special NAME=-1"),
        ("fit loans.csv --target bad --latest-year 1999", "such as born=2010"),
        ("fit loans.csv --target bad --latest-year mont=1999", "did you mean 'month'"),
        ("fit loans.csv --target bad --names a bad", "has 9 columns, but --names has 2"),
        ("fit loans.csv", "needs --target"),
        ("fit nothing.csv --target bad", "no file nothing.csv"),
        ("fit . --target bad", "is a folder"),
        ("fit loans.csv --target bad --max-bins 0", "at least 1"),
        ("fit loans.csv --target bad --max-bins few", "invalid int"),
        ("fit loans.csv --target bad --method chi2 --max-bins 3", "has no --max-bins"),
        ("fit loans.csv --target bad -o loans.csv", "would overwrite"),
        ("fit loans.csv --target bad -o no/bins.json", "folder that exists"),
        ("apply bins.json '*.csv' -o ./loans.csv", "would overwrite"),
        ("apply bins.json loans.csv -o out.docx", "must end in"),
        ("apply loans.csv bins.json -o out.csv", "loans.csv is damaged"),
        ("show bins.json agee", "did you mean 'age'"),
        ("show newer.json", "upgrade"),
        ("show absent.json", "absent.json"),
        ("sql bins.json --dialect postgress", "postgres"),
        ("", "required"),
    ],
)
def test_a_mistake_gets_one_line(chibin, fitted, line, message):
    Path("newer.json").write_text(json.dumps({"format": "polars_chibin", "version": 99}))
    assert message in chibin(line).error()


def test_a_terminal_gets_a_progress_bar(chibin, fitted, monkeypatch):
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    assert "counting" in chibin("fit loans.csv --target bad").err
    assert "scoring" in chibin("apply bins.json loans.csv -o out.csv").err


def test_as_a_module_on_one_thread(chibin, fitted, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "1")
    command = [sys.executable, "-m", "polars_chibin", "fit", "loans.csv", "--target", "bad"]
    done = subprocess.run(
        [*command, "--special", "income=-1"], capture_output=True, check=True, timeout=120
    )
    assert done.stdout.decode() == fitted


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
@pytest.mark.parametrize(
    ("line", "awaited", "number"),
    [
        ("apply bins.json big.csv.gz -o out/scored.csv", "out/.*", signal.SIGTERM),
        ("apply bins.json big.csv.gz -o out/scored.csv", "out/.*", signal.SIGINT),
        (
            "fit big.csv.gz --encoding cp1252 --target bad -o out/bins.json",
            "scratch/*/*",
            signal.SIGTERM,
        ),
    ],
)
def test_a_stopped_command_leaves_nothing_behind(chibin, fitted, line, awaited, number):
    header, rows = Path("loans.csv").read_bytes().split(b"\n", 1)
    packed = gzip.compress(rows) * (60_000_000 // len(rows))
    Path("big.csv.gz").write_bytes(gzip.compress(header + b"\n") + packed)
    for folder in ("out", "scratch"):
        Path(folder).mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "polars_chibin", *line.split()],
        env={**os.environ, "TMPDIR": str(Path("scratch").resolve())},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(Path().glob(awaited)):
            time.sleep(0.002)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert [*Path("out").iterdir(), *Path("scratch").iterdir()] == []


def test_thousands_of_files(chibin, fitted, loans):
    for place, part in enumerate(loans.head(4000).iter_slices(2)):
        part[:, :: (-1) ** place].write_csv(f"part{place:04}.csv")
    for line in ("fit part*.csv --target bad -o new.json", "apply new.json part*.csv -o out.arrow"):
        command = [sys.executable, "-m", "polars_chibin", *line.split()]
        subprocess.run(command, capture_output=True, check=True, timeout=60)
    bins = cb.load("new.json")
    assert bins.table().equals(cb.fit(loans.head(4000), target="bad").table())
    expected = loans.head(4000).select(bins.woe())
    assert pl.read_ipc("out.arrow", columns=expected.columns).equals(expected)


def test_a_later_file_may_show_a_columns_kind_or_damage(chibin):
    Path("a.csv").write_text("x,bad\n" + "1,0\n2,1\n" * 1500)
    Path("b.csv").write_text("bad,x\n" + "1,2.5\n" * 1500)
    chibin("fit a.csv b.csv --method equal-frequency -o bins.json").ok()
    assert cb.load("bins.json")["x"].table()["count"].to_list()[:3] == [1500] * 3
    Path("b.csv").write_bytes(b"bad,x\n" + b"1,2.5\n" * 9000 + b"\xe9,1\n")
    assert "b.csv is not UTF-8" in chibin("stability bins.json a.csv b.csv").error()


def test_a_special_value_with_a_comma_is_not_taken_for_two(chibin):
    rows = [
        f'"{"999,999" if i % 5 else i}.00","{"Own" if i % 4 else "Rent, private"}",{i % 3 % 2}'
        for i in range(600)
    ]
    Path("a.csv").write_text("\n".join(["income,housing,bad", *rows]))
    fit = "fit a.csv --target bad -o bins.json --special"
    assert "ambiguous" in chibin(f"{fit} income=999,999").error()
    assert chibin(f"{fit} 'housing=Rent, private' income=999999").status == 0
    special = cb.load("bins.json").table().filter(kind="special")
    assert special.select("feature", "count").rows() == [("income", 480), ("housing", 150)]
