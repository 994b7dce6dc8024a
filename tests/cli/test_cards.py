"""Making a card on the command line, and using it."""

import re
from pathlib import Path

import polars as pl
import pytest

import polars_chibin as cb
from polars_chibin.views.display import text_table
from tests import databases
from tests.cards import assert_scores_alike, tied_card
from tests.helpers import quiet

MAKE = "scorecard loans.csv --target bad --exclude month --special income=-1"
OUTPUTS = ["score", "probability", "reason_1", "reason_2", "reason_3", "reason_4"]


@pytest.fixture(scope="module")
def card(loans, bins):
    crossed = bins.cross(loans, "income", "housing")
    return crossed.select(["age", "region", "income*housing"]).fit_scorecard(loans, select=None)


@pytest.fixture(autouse=True)
def _files(chibin, loans, later, card):
    loans.write_csv("loans.csv")
    later.rename(str.upper).write_csv("new.csv", separator=";", decimal_comma=True)
    card.save("card.json")


@quiet
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--select none --decimals 1", {"select": None, "decimals": 1}),
        ("--keep AMOUNT --max-features 3", {"keep": "amount", "max_features": 3}),
        ("--alpha 1e-30 --max-vif 1.01", {"alpha": 1e-30, "max_vif": 1.01}),
        ("--points 500 --odds 20 --pdo 40", {"points": 500, "odds": 20, "pdo": 40}),
    ],
)
def test_the_card_is_the_librarys(chibin, loans, bins, flags, options):
    status, printed, _ = chibin(f"{MAKE} {flags} -o made.json")
    expected = bins.select([name for name in bins if name != "month"]).fit_scorecard(
        loans, **options
    )
    assert (status, cb.load("made.json").bins) == (0, expected.bins)
    shown = chibin("show made.json").ok()
    assert shown in printed
    assert str(expected) in shown
    assert all(reason in shown for reason in expected.selection()["reason"].drop_nulls())


def test_test_and_later_files_are_read_as_the_fitted_one(chibin, loans, later):
    def labelled(rows, good, bad):
        return rows.with_columns(pl.col("bad").replace_strict({0: good, 1: bad}), w=pl.col("age"))

    labelled(loans, "Paid", "Lost").write_csv("loans.csv")
    labelled(later, "PAID", "lost").rename(str.upper).write_csv("new.csv", separator=";")
    labelled(later, "", "").head(900).write_csv("blank.csv")
    labelled(later, "", "").head(900).drop("bad").write_parquet("open.parquet")
    for name in ("blank.csv", "open.parquet"):
        line = f"{MAKE} --event lost --weight w --test new.csv --later {name} -o made.json"
        status, printed, _ = chibin(line)
        assert status == 0
        lines, made = printed.splitlines(), cb.load("made.json")
        rate = later["bad"].dot(later["age"]) / later["age"].sum()
        assert lines[1].startswith(
            f"test: Read 6,000 rows, with a bad rate of {rate:.2%} (weighted)"
        )
        assert lines[2].startswith("later: Read 900 rows")
        header, _, test, unknown = (line.split() for line in lines[-4:])
        expected = made.performance(labelled(later, "Paid", "Lost"))
        assert test[header.index("gini")] == f"{expected['gini'].item():.4f}"
        assert (test[0], unknown[0]) == ("test", "later")


def test_a_card_from_saved_bins_keeps_their_edits(chibin, loans, card):
    card.bins.save("bins.json")
    chibin("scorecard loans.csv --bins bins.json --select none -o made.json").ok()
    assert (cb.load("made.json").bins, str(cb.load("made.json"))) == (card.bins, str(card))


@quiet
def test_a_joint_card_is_the_librarys_and_remembers_its_file(chibin, loans, later):
    def crossed(rows):
        """Make the risk of two columns depend on each other, and give one of them in percent."""
        is_flipped = (pl.col("age") < 40) & (pl.col("utilization") < 0.3) & (pl.col("amount") > 9e3)
        return rows.select(
            "age", "region", pl.col("utilization").round(2), bad=(pl.col("bad") == 1) | is_flipped
        )

    train, new = crossed(loans), crossed(later)
    percent = pl.format("{}%", (pl.col("utilization") * 100).round().cast(int))
    train.with_columns(utilization=percent).write_csv("loans.csv")
    new.with_columns(utilization=percent).write_csv("new.csv")
    flags = "--joint --pairs 1 --max-bins 4 --pdo 40 --percent fraction --test new.csv"
    assert (
        chibin(f"scorecard loans.csv --target bad {flags} -o made.json --report c.xlsx").status == 0
    )
    expected = cb.fit_joint_scorecard(train, target="bad", pairs=1, max_bins=4, pdo=40)
    assert any("*" in name for name in expected.bins)
    assert str(cb.load("made.json")) == str(expected)
    chibin("apply made.json new.csv -o out.arrow").ok()
    assert_scores_alike(pl.read_ipc("out.arrow", columns=OUTPUTS).rows(), expected, new)
    query = chibin("sql made.json --dialect sqlite --table loans --keep id").ok()
    found = sorted(databases.ask("sqlite", new.with_row_index("id"), query))
    assert_scores_alike([row[1:] for row in found], expected, new)
    assert chibin("stability made.json new.csv").ok().splitlines()[2] == "The score"


def test_the_report_has_every_sample(chibin):
    status = chibin(f"{MAKE} --test new.csv --later new.csv --by MONTH --report card.html").status
    page = Path("card.html").read_text(encoding="utf-8")
    assert status == 0
    assert all(word in page for word in ("<svg", ">train<", ">test<", ">later<", "later 2024-12"))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_apply_adds_the_score_the_probability_and_the_reasons(chibin, card, later, name):
    opening = chibin(f"apply card.json new.csv -o {name}").ok()
    assert opening == "Read 6,000 rows. Columns: 2 of numbers, 0 of dates, 2 of text.\n"
    found = (pl.read_csv if name == "out.csv" else pl.read_parquet)(name)
    assert found.columns == [*map(str.upper, later.columns), *OUTPUTS]
    assert_scores_alike(found.select(OUTPUTS).rows(), card, later)


def test_apply_can_add_points_or_woe_instead(chibin, card, later):
    for flags, expected in {
        "--output points --reasons 0": [card.score(), card.probability(), *card.points()],
        "--output woe": card.bins.woe(),
    }.items():
        chibin(f"apply card.json new.csv -o out.arrow {flags}").ok()
        assert pl.read_ipc("out.arrow")[:, later.width :].equals(later.select(expected))


def test_apply_counts_unseen_levels(chibin, later):
    row = pl.int_range(pl.len())
    rows = pl.concat([later] * 30).with_columns(
        region=pl.when(row % 100 == 0).then(pl.format("moon {}", row % 300)).otherwise("region"),
        housing=pl.when(row == 179_999).then(pl.lit("tent")).otherwise("housing"),
    )
    rows.write_parquet("new.parquet", row_group_size=10_000)
    status, _, err = chibin("apply card.json new.parquet -o out.parquet")
    assert status == 0
    assert re.findall(r"warning: column '(\w+)' .* in (.*); ", err) == [
        ("region", "1,800 of 180,000 rows, such as 'moon 0', 'moon 100', 'moon 200'"),
        ("housing", "1 of 180,000 rows, such as 'tent'"),
    ]


def test_apply_says_which_rows_and_columns_are_empty(chibin):
    Path("new.csv").write_text("age,income,region,housing\n30,,east,own\n,,,\n40,,,\n")
    status, out, err = chibin("apply card.json new.csv -o out.csv")
    assert (status, pl.read_csv("out.csv").height) == (0, 3)
    assert out.endswith("1 of numbers, 0 of dates, 2 of text, 1 of empty cells.\n")
    assert "every cell is empty in 1 of 3 rows" in err


def test_a_feature_named_score_needs_a_prefix_and_no_reason_is_a_formula(chibin):
    card, rows = tied_card(["score", "=1+1"])
    card.save("card.json")
    rows.write_csv("rows.csv")
    assert "--prefix" in chibin("apply card.json rows.csv -o out.csv").error()
    chibin("apply card.json rows.csv -o out.csv --prefix new_ --reasons 1").ok()
    found = pl.read_csv("out.csv")
    assert found.columns == ["score", "=1+1", "new_score", "new_probability", "new_reason_1"]
    assert found["new_score"].to_list() == rows.select(card.score())["score"].to_list()
    assert set(found["new_reason_1"]) == {None, "score", "'=1+1"}


def test_scan_file_reads_the_columns_of_a_crossed_feature(card, later):
    rows = cb.scan_file("new.csv", like=card)
    assert_scores_alike(card.transform(rows).select(OUTPUTS).collect().rows(), card, later)


def test_stability_leads_with_the_score(chibin, card, later):
    opening, score, features = chibin("stability card.json new.csv --by month").ok().split("\n\n")
    assert f"6,000 rows, with a bad rate of {later['bad'].mean():.2%}" in opening
    rows = later.with_columns(MONTH="month")
    assert score == f"The score\n{text_table(card.performance(rows, by='MONTH'))}"
    assert features == f"The features\n{text_table(card.stability(rows, by='MONTH'))}\n"
    later.drop("bad").write_csv("open.csv")
    assert "gini" not in chibin("stability card.json open.csv").ok()


def test_show_gives_a_features_points(chibin, card):
    points = card.table().filter(feature="age")["points"]
    lines = chibin("show card.json AGE").ok().splitlines()[-len(points) :]
    assert [int(line.split()[-1]) for line in lines] == points.to_list()


@pytest.mark.parametrize("quotes", ["", "--no-quotes"])
def test_sql_gives_the_columns_or_the_whole_query(chibin, card, later, quotes):
    rows = later.head(300)
    columns = chibin(f"sql card.json --dialect duckdb {quotes}").ok()
    assert ('"age"' in columns) == (not quotes)
    expected = rows.select(*card.points(), card.score())
    assert databases.run("duckdb", rows, [columns]) == expected.rows()
    line = f"sql card.json --dialect sqlite --table loans --keep id --reasons 2 {quotes}"
    found = sorted(databases.ask("sqlite", rows.with_row_index("id"), chibin(line).ok()))
    assert_scores_alike([row[1:] for row in found], card, rows, 2)


def test_pmml_is_the_librarys(chibin, card):
    chibin("pmml card.json -o card.pmml --reasons 2").ok()
    card.to_pmml("own.pmml", reasons=2)
    assert Path("card.pmml").read_bytes() == Path("own.pmml").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scorecard loans.csv", "needs --target"),
        (f"{MAKE} --test new.csv -o new.csv", "would overwrite"),
        (f"{MAKE} --test open.csv", "lack the target"),
        (f"{MAKE} --keep agee", "did you mean 'age'"),
        (f"{MAKE} --by month", "--by is for the --report"),
        (f"{MAKE} --pairs 2", "--pairs is for --joint"),
        (f"{MAKE} --joint --select none", "--select cannot be used with --joint"),
        (f"{MAKE} --pdo 0", "must be positive"),
        ("scorecard loans.csv --bins bins.json --max-bins 3", "--max-bins cannot be used with"),
        ("scorecard loans.csv --target region", "two"),
        ("apply bins.json new.csv -o out.csv --output score", "needs a card"),
        ("apply bins.json new.csv -o out.csv --reasons 2", "score of a card"),
        ("apply card.json new.csv -o out.csv --reasons -1", "number of reasons"),
        ("sql card.json --dialect sqlite --keep id", "name its --table"),
        ("sql bins.json --dialect sqlite --table loans", "score of a card"),
        ("pmml bins.json -o out.pmml", "not a Scorecard"),
        ("pmml card.json -o card.json", "would overwrite"),
    ],
)
def test_a_mistake_gets_one_line(chibin, card, later, line, message):
    card.bins.save("bins.json")
    later.drop("bad").write_csv("open.csv")
    assert message in chibin(line).error()


def test_periods_that_are_also_a_candidate_stay_apart(chibin):
    loans = cb.datasets.loans(6000).select("age", "utilization", "bad")
    loans.with_columns(m=pl.format("2022.{}", pl.int_range(6000) % 12 + 1)).write_csv("a.csv")
    assert chibin("scorecard a.csv --target bad --by m --report r.html").status == 0
    assert "2022.10" in Path("r.html").read_text(encoding="utf-8")
