import datetime as dt

import pytest

import polars_chibin as cb
from tests.helpers import applied, assert_reproduces_table, fit_x, rows_of

FRAME = rows_of((1, 95, 5), (2, 80, 20), (3, 50, 50), (None, 78, 22), (-7, 30, 9), (-8, 10, 10))


@pytest.mark.parametrize(
    ("policy", "label"),
    [
        ("separate", "missing"),
        ("nearest", "(1, 2] or missing"),
        ("riskiest", "missing"),
    ],
)
def test_missing_policies(policy, label):
    bins = fit_x(FRAME, special=[-7, -8], missing={"x": policy})
    assert bins["x"].cuts == [1, 2]
    assert applied(bins, [None], "cut") == [label]
    assert bins.summary()["missing_share"].item() == 100 / FRAME.height
    assert_reproduces_table(bins, FRAME, "bad")


def test_nearest_without_missing_rows_keeps_a_neutral_bin():
    assert applied(
        fit_x(FRAME.drop_nulls(), special=[-7, -8], missing="nearest"), [None], "woe"
    ) == [0]


def test_special_values_can_share_a_named_bin():
    table = fit_x(FRAME, special={"x": {"no record": [-7, -8]}}).table()
    assert table.select("bin", "kind", "good", "bad").row(3) == ("no record", "special", 40, 19)


def test_a_special_bin_may_be_named_like_another():
    table = fit_x(FRAME, special={"x": {"missing": [-7, -8]}}).table()
    assert table["bin"].to_list()[-2:] == ["missing (special)", "missing"]


def test_a_list_for_all_columns_skips_what_a_type_cannot_hold(loans):
    bins = cb.fit(loans, target="bad", special=[-1, 0.5, "north", dt.date(2024, 1, 1)])
    special = bins.table().filter(kind="special").group_by("feature").agg("bin")
    found = dict(special.rows())
    assert (found["age"], found["income"]) == (["-1"], ["-1", "0.5"])
    assert (found["region"], found["month"]) == (["north"], ["2024-01-01"])
    assert_reproduces_table(bins, loans, "bad")
