import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import applied, assert_reproduces_table, fit_x, rows_of

FRAME = rows_of((1, 95, 5), (2, 80, 20), (3, 50, 50), (-1, 30, 9), (-2, 9, 9), (None, 78, 22))


@pytest.fixture
def numbers():
    return fit_x(FRAME, special=[-1, -2])


def test_merging_intervals_equals_fitting_without_the_cut(numbers):
    fixed = fit_x(FRAME, special=[-1, -2], method=cb.Fixed(cuts=[2]))
    assert numbers.merge("x", 1, 0).table().equals(fixed.table())
    assert numbers["x"].cuts == [1, 2]


def test_special_and_missing_bins_join_a_regular_one_and_follow_it(numbers, tmp_path):
    merged = numbers.merge("x", 2, 3).merge("x", 4, 1).merge("x", 0, 1)
    assert merged.table()["bin"].to_list() == ["(-inf, 2] or missing", "(2, inf) or -1", "-2"]
    merged.save(tmp_path / "bins.json")
    assert_reproduces_table(cb.load(tmp_path / "bins.json"), FRAME, "bad")


def test_any_groups_merge(loans, bins):
    first, *middle, last = bins["region"].groups
    merged = bins.merge("region", 0, len(middle) + 1)
    assert merged["region"].groups == [first + last, *middle]
    assert_reproduces_table(merged, loans, "bad")
    with pytest.raises(ValueError, match="unseen"):
        bins.merge("region", 0, len(middle) + 3)


@pytest.mark.parametrize("indices", [(0, 2), (0,), (1, 1), (0, 9), (-1, 0)])
def test_impossible_merges_are_refused(numbers, indices):
    with pytest.raises(ValueError, match="merge"):
        numbers.merge("x", *indices)


def test_refit_keeps_settings_and_other_features(loans, later):
    options = {
        "special": {"income": {"unverified": [-1]}},
        "missing": "riskiest",
        "unseen": "riskiest",
    }
    bins = loans.chibin.fit(target="bad", right_closed=False, **options)
    methods = {"income": cb.Fixed(cuts=[30_000]), "region": cb.ChiMerge(max_bins=2)}
    direct = later.chibin.fit(
        list(methods), target="bad", overrides=methods, right_closed=False, **options
    )
    assert bins.refit(later.lazy(), methods, target="bad") == bins | direct


def test_refit_without_methods_refreshes_the_counts_only(bins, later):
    merged = bins.merge("income", 0, len(bins["income"].cuts) + 1)
    fresh = merged.refit(later)
    assert fresh.table()["bin"].equals(merged.table()["bin"])
    assert_reproduces_table(fresh, later, "bad")


def test_refit_remembers_the_event_and_the_order_of_levels():
    frame = rows_of(("lo", 90, 10), ("mid", 40, 60), ("hi", 70, 30)).with_columns(
        bad=1 - pl.col("bad")
    )
    bins = fit_x(frame, event=0, ordinal={"x": ["lo", "mid", "hi"]})
    again = bins.refit(frame, {"x": cb.ChiMerge(trend=None)})
    assert again["x"].groups == [["lo"], ["mid"], ["hi"]]
    assert applied(again, ["lo"], "woe")[0] > 0


def test_a_stray_label_cannot_cost_a_refit_its_woe(numbers):
    with pytest.raises(cb.ChibinError, match="two classes"):
        numbers.refit(FRAME.with_columns(FRAME["bad"].clone().scatter(0, 7)))


def test_refit_cannot_guess_a_target_that_was_an_expression():
    with pytest.raises(TypeError, match="target="):
        FRAME.chibin.fit(target=pl.col("bad") == 1, special=[-1, -2]).refit(FRAME)
