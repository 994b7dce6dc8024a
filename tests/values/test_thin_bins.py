"""A bin with few rows cannot outscore real values by chance."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import polars_chibin as cb
from tests.helpers import applied, every_method, fit_x, quiet, rows_of

pytestmark = quiet
REGULAR = (1, 4900, 35), (2, 4860, 165)  # with 40 more goods, 2% are bad


@every_method
def test_forty_good_nulls_or_codes_are_neutral(method):
    for value, special in ((None, []), (-5, [-5])):
        frame = rows_of(*REGULAR, (value, 40, 0))
        bins = fit_x(frame, method=method, special=special)
        row = bins.table().filter(count=40).row(0, named=True)
        assert (row["good"], row["bad"], row["woe"], row["iv"]) == (40, 0, 0, 0)
        assert bins["x"].notes[-1].code == "neutral"
        inside = pl.col("x").chibin.fit_woe("bad", method=method, special=special)
        assert applied(bins, [value], "woe") == [0] == frame.select(inside)["x"][-1:].to_list()


def test_a_regular_bin_that_lacks_a_class_gets_one_row_of_the_rarer():
    bins = fit_x(rows_of((0, 40, 0), *REGULAR), method=cb.Fixed(cuts=[0, 1]))
    assert applied(bins, [0], "woe") == [pytest.approx(math.log((40 + 49) / 1 / 49))]
    assert bins["x"].notes[0].code == "thin"


def test_many_nulls_are_still_thin_where_bads_are_rare():
    counts = pl.DataFrame({"x": [1, None], "good": [4_750_000, 250_000], "bad": [30, 0]})
    assert cb.fit_counts(counts).table()["woe"][-1] == 0


@pytest.mark.parametrize("bads", range(7))
@pytest.mark.parametrize("goods", [0, 1, 3, 10, 24, 29, 60, 230, 260, 400])
def test_a_thin_bin_keeps_its_woe_only_if_the_exact_test_says_so(goods, bads):
    counts = pl.DataFrame(
        {"x": [1, None], "good": [9800 - goods, goods], "bad": [200 - bads, bads]}
    )
    thin = goods + bads < 30 or min(goods, bads) < 5
    differs = goods + bads and binomtest(bads, goods + bads, 0.02).pvalue < 0.01
    added = 0 if goods and bads else 1
    own = math.log((goods + 49 * added) / (bads + added) / 49)
    woe = cb.fit_counts(counts).table()["woe"][-1]
    assert woe == (0 if thin and not differs else pytest.approx(own))


def test_levels_that_no_group_names_follow_the_same_rule():
    frame = rows_of(("a", 900, 100), ("b", 700, 300), ("c", 3, 0))
    assert applied(fit_x(frame, method=cb.Fixed(groups=[["a"], ["b"]])), ["new"], "woe") == [0]


def test_one_good_null_does_not_join_the_safest_bin():
    bins = fit_x(rows_of(*REGULAR, (None, 1, 0)), missing="nearest")
    assert (applied(bins, [None], "cut"), applied(bins, [None], "woe")) == (["missing"], [0])
    assert bins["x"].notes[0].details["bins"] == ["missing"]


def test_safe_nulls_take_the_riskiest_woe_and_leave_it_as_it_is():
    frame = rows_of((1, 950, 50), (2, 700, 300), (None, 7840, 160))
    bins, expected = fit_x(frame, missing="riskiest"), math.log(700 / 9490 / (300 / 510))
    assert applied(bins, [2, None], "woe") == pytest.approx([expected] * 2)
    assert bins.refit(frame).table().equals(bins.table())
    assert bins.table()["count"].to_list() == [1000, 1000, 8000]


def test_thin_goes_by_rows_and_not_by_weights():
    frame = rows_of(*REGULAR, (None, 20, 1)).with_columns(w=np.float64(500))
    assert applied(fit_x(frame, weight="w"), [None], "woe") == [0]
    assert applied(fit_x(frame, weight=cb.Repeats("w")), [None], "woe")[0] < -0.8
