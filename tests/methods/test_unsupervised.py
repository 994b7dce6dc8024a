import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import applied, fit_x, regular, rows_of


@pytest.mark.parametrize("rows", [10, 103, 5_001, 600_007])
@pytest.mark.parametrize("right_closed", [True, False])
def test_equal_frequency_sizes_are_within_one_row(rows, right_closed):
    frame = pl.DataFrame({"x": np.random.default_rng(rows).standard_cauchy(rows)})
    bins = frame.lazy().chibin.fit(method=cb.EqualFrequency(7), right_closed=right_closed)
    sizes = regular(bins["x"])["count"]
    assert len(sizes) == 7
    assert sizes.max() - sizes.min() <= 1


@pytest.mark.parametrize(("values", "sizes"), [([0] * 95 + [1] * 5, [95, 5]), ([3] * 9, [9])])
def test_heavy_ties_give_fewer_bins(values, sizes):
    bins = cb.fit(pl.DataFrame({"x": values}), method=cb.EqualFrequency(4))
    assert regular(bins["x"])["count"].to_list() == sizes


def test_equal_width_spans_the_finite_values():
    x = np.append(np.linspace(10, 20, 50_001), [np.inf, -np.inf, np.nan])
    feature = cb.fit(pl.DataFrame({"x": x}), method=cb.EqualWidth(4))["x"]
    assert feature.cuts == [12.5, 15, 17.5]
    assert feature.table()["count"].to_list() == [12_502, 12_500, 12_500, 12_501, 1]


def test_without_a_target_there_is_no_woe(loans):
    bins = loans.chibin.fit(["age", "region"], method=cb.EqualFrequency(3))
    assert bins.table().columns == ["feature", "index", "bin", "kind", "count", "share"]
    assert bins["age"].iv is None
    with pytest.raises(cb.ChibinError, match="without a target"):
        bins.woe()


def test_supervised_methods_need_a_target(loans):
    with pytest.raises(TypeError, match="ChiMerge needs a target"):
        loans.chibin.fit("age")


def test_fixed_cuts_stay_even_if_a_bin_is_empty_or_pure():
    frame = rows_of((1, 50, 0), (5, 30, 20))
    feature = fit_x(frame, method=cb.Fixed(cuts=[0, 2.5, 3]))["x"]
    assert feature.cuts == [0, 2.5, 3]
    assert regular(feature)["count"].to_list() == [0, 50, 0, 50]
    assert regular(feature)["woe"][0] == 0


def test_fixed_groups_stay_and_other_levels_are_counted_as_unseen():
    frame = rows_of(("a", 40, 10), ("b", 30, 20), ("c", 10, 30))
    with pytest.warns(cb.ChibinWarning, match="no rows of 'z', and no group names 'c'"):
        bins = fit_x(frame, method=cb.Fixed(groups=[["b", "z"], ["a"]]))
    assert bins["x"].groups == [["b", "z"], ["a"]]
    assert bins.table()["count"].to_list() == [50, 50, 0, 40]
    assert applied(bins, ["z", "c"]) == [0, 3]
    assert "no group names" in bins["x"].notes[0]
