"""Kinds of input that break binning libraries, through every method where a method matters."""

import datetime as dt
import json
import math

import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from tests import databases
from tests.helpers import (
    DRAW,
    applied,
    assert_labels_true,
    assert_meets_limits,
    assert_reproduces_table,
    every_method,
    fit_x,
    quiet,
    regular,
    rows_of,
    textbook,
    with_signal,
)

ROWS = len(DRAW)
STEPS = (DRAW * 3000).astype(np.int64)
ODD_LEVELS = ["a, b", "a", "b", "missing", "unseen", "O'Neil", "<b>", "北京", "", '"a"', " a"]

SHAPES = {
    "three decimals": DRAW.round(3),
    "small decimals": (0.009 + 0.007 * DRAW).round(4),
    "coordinates": (52.52 + 0.01 * DRAW).astype(np.float32),
    "near 2^53": 2**53 - 1500 + STEPS,
    "dates as integers": 20240101 + STEPS // 300 * 100 + STEPS % 300 // 11,
    "one hour": pl.Series(1_700_000_000_000_000 + (DRAW * 3.6e9).astype(int)).cast(pl.Datetime),
    "odd floats": [*(DRAW[:-50] - 0.5), *[np.inf, -np.inf, -0.0, 0.0, np.nan] * 9, *[None] * 5],
    "two values": (DRAW > 0.5) * 7,
    "mostly zero": np.where(DRAW < 0.7, 0, DRAW),
}


def through_every_interface(frame, method, tmp_path, **options):
    """Fit in each way, check that all agree and reproduce the table, and give the bins."""
    options |= {"method": method}
    bins = fit_x(frame, **options)
    assert_reproduces_table(bins, frame, "bad")
    thirds = [part.lazy() for part in frame.reverse().iter_slices(frame.height // 3 + 1)]
    assert fit_x(thirds, **options) == bins
    counted = cb.fit_counts(frame.chibin.counts("x", target="bad"), **options)
    assert counted.table().equals(bins.table())
    woe = frame.select(bins.woe()).to_series()
    assert frame.select(pl.col("x").chibin.fit_woe("bad", **options)).to_series().equals(woe)
    bins.save(tmp_path / "bins.json")
    assert frame.select(cb.load(tmp_path / "bins.json").woe()).to_series().equals(woe)
    for row in (0, frame.height // 2, frame.height - 1):
        assert bins.transform(frame[row])["x_woe"].item() == woe[row]
    return bins


@quiet
@every_method
@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_numbers_get_exact_cuts_and_their_signal_is_found(shape, method, tmp_path):
    frame = with_signal(SHAPES[shape])
    bins = through_every_interface(frame, method, tmp_path)
    if frame["x"].dtype.is_numeric():
        assert_labels_true(bins, frame)
    assert bins["x"].iv > 0.1


def test_equal_width_cuts_are_not_a_float_step_off():
    bins = cb.fit(pl.DataFrame({"x": [0.0, 1.0]}), method=cb.EqualWidth(5))
    assert bins["x"].cuts == [0.2, 0.4, 0.6, 0.8]
    assert applied(bins, [0.6], "cut") == ["(0.4, 0.6]"]


@quiet
@every_method
@pytest.mark.parametrize("right_closed", [True, False])
def test_the_same_decimals_get_the_same_bins_in_any_type(method, right_closed):
    text = pl.Series("x", DRAW.round(2)).cast(pl.String)
    columns = [text.cast(dtype) for dtype in (pl.Float32, pl.Float64, pl.Decimal(9, 2))]
    whole = [pl.Series(STEPS // 30, dtype=pl.Int64).cast(t) for t in (pl.Int8, pl.Float32)]
    for family in (columns, whole):
        for fitted in family:
            bins = fit_x(with_signal(fitted), method=method, right_closed=right_closed)
            assert all(applied(bins, scored) == applied(bins, fitted) for scored in family)


def test_infinities_go_to_the_end_bins_and_there_is_one_zero():
    bins = fit_x(rows_of((-1.0, 95, 5), (-0.0, 40, 10), (0.0, 40, 10), (1.0, 50, 50)))
    assert applied(bins, [-np.inf, -0.0, 0.0, np.inf, np.nan, None]) == [0, 1, 1, 2, 3, 3]
    assert bins.table()["bin"].to_list() == ["[-inf, -1]", "(-1, 0]", "(0, inf]", "missing"]


def test_a_manual_cut_at_the_minimum_is_kept_and_descending_cuts_are_refused():
    frame = rows_of((1, 90, 10), (2, 50, 50))
    for closed, counts in ((True, [100, 100]), (False, [0, 200])):
        feature = fit_x(frame, method=cb.Fixed(cuts=[1]), right_closed=closed)["x"]
        assert regular(feature)["count"].to_list() == counts
    with pytest.raises(ValueError, match="ascending"):
        cb.Fixed(cuts=[2, 1])


@every_method
def test_a_mostly_null_column_keeps_its_split(method, tmp_path):
    frame = rows_of((None, 8000, 1000), (1, 450, 50), (2, 100, 400))
    assert through_every_interface(frame, method, tmp_path)["x"].cuts


@every_method
@pytest.mark.parametrize(
    ("value", "dtype"),
    [(1.5, None), (None, pl.Float64), (None, pl.Null), (None, pl.String), ("a", None), (-9, None)],
)
def test_a_column_with_nothing_to_split_gets_a_table_and_a_note(
    loans, method, value, dtype, tmp_path
):
    frame = loans.head(2000).select(
        "age", "bad", x=pl.when(pl.col("age") > 30).then(pl.lit(value, dtype))
    )
    options = {"target": "bad", "special": [-9], "overrides": {"x": method}}
    bins = frame.chibin.fit(**options)
    assert bins["age"] == frame.chibin.fit("age", **options)["age"]
    assert any(note.startswith("one bin") for note in bins["x"].notes)
    assert_reproduces_table(bins, frame, "bad")
    bins.save(tmp_path / "bins.json")
    assert cb.load(tmp_path / "bins.json").refit(frame).table().equals(bins.table())


def test_one_row_of_nulls_scores_as_in_a_batch(loans, bins):
    alone = pl.DataFrame(dict.fromkeys(bins, (None,)))
    batch = pl.concat([loans.select(*bins).clear(1), loans.select(*bins)])
    assert alone.select(bins.woe()).row(0) == batch.select(bins.woe()).row(0)


@quiet
@every_method
@pytest.mark.parametrize(
    ("code", "dtype"), [(0, pl.Int64), (-999, pl.Float64), (-999.9, pl.Float32)]
)
def test_a_special_value_gets_the_woe_of_its_row(method, code, dtype, tmp_path):
    frame = rows_of((code, 30, 30), (None, 50, 5), (1, 90, 10), (2, 20, 80), dtype=dtype)
    bins = through_every_interface(frame, method, tmp_path, special=[code])
    row = bins.table().filter(kind="special").row(0, named=True)
    assert (row["bin"], row["good"], row["bad"]) == (str(code), 30, 30)
    assert applied(bins, [float(code)], "woe") == [row["woe"]]


@every_method
def test_values_that_first_appear_at_scoring_are_neutral(method):
    numbers = fit_x(rows_of((1, 90, 10), (2, 20, 80)), method=method, special=[-1])
    assert applied(numbers, [-1, None], "cut") == ["-1", "missing"]
    assert applied(numbers, [-1, None], "woe") == [0, 0]
    levels = fit_x(rows_of(("a", 90, 10), ("b", 20, 80), (None, 10, 30)), method=method)
    assert applied(levels, ["new", None], "cut") == ["unseen", "missing"]


@quiet
@every_method
def test_odd_levels_stay_whole_and_distinct(method, tmp_path):
    frame = rows_of(*((level, 100 - 9 * i, 5 + 9 * i) for i, level in enumerate(ODD_LEVELS)))
    bins = through_every_interface(frame, method, tmp_path)
    saved = json.loads((tmp_path / "bins.json").read_text(encoding="utf-8"))["features"][0]
    assert saved["groups"] == bins["x"].groups
    assert sorted(level for group in bins["x"].groups for level in group) == sorted(ODD_LEVELS)


def test_labels_of_odd_levels_cannot_be_confused():
    groups = [["a, b"], ["a", "b"], ["missing"], [""]]
    labels = cb.fit(pl.DataFrame({"x": ["a"]}), method=cb.Fixed(groups=groups)).table()["bin"]
    assert labels.to_list() == ['"a, b"', "a, b", '"missing"', '""', "missing", "unseen"]


@pytest.mark.parametrize("value", ["35", dt.date(2024, 1, 1), True, [35]])
def test_scoring_another_kind_of_column_is_an_error_that_names_it(bins, value):
    age, frame = bins.select("age"), pl.DataFrame({"age": [value]})
    for score in (
        lambda: age.transform(frame.lazy()),
        lambda: frame.select(age.woe()),
        lambda: frame.lazy().select(pl.col("age").chibin.cut(bins)).collect(),
        lambda: age.stability(frame),
    ):
        with pytest.raises(cb.ChibinError, match="'age' was fitted on numbers"):
            score()


@every_method
def test_few_rows_with_many_repeats_are_repeated_rows(method):
    weights = [9000, 1000, 8000, 2000, 6000, 4000, 3000, 7000, 1000, 9000]
    frame = pl.DataFrame({"x": [1, 1, 2, 2, 3, 3, 4, 4, 5, 5], "bad": [0, 1] * 5, "w": weights})
    repeated = frame[np.repeat(np.arange(10), weights)]
    weighted = fit_x(frame, weight=cb.Repeats("w"), method=method)
    assert weighted.table().equals(fit_x(repeated, method=method).table())
    assert weighted["x"].cuts


@quiet
@every_method
def test_weights_that_sum_to_one_change_nothing(method):
    frame = with_signal(DRAW)
    shrunk = fit_x(frame, weight=pl.lit(1 / ROWS), method=method)["x"]
    assert shrunk.cuts == fit_x(frame, method=method)["x"].cuts


@pytest.mark.parametrize("kind", [cb.ChiMerge, cb.Optimal])
def test_the_cap_and_the_size_hold_together(loans, kind):
    method = kind(max_bins=5, min_bin_size=0.05)
    prebins = loans.chibin.fit(target="bad", method=textbook(alpha=None, prebins=100))
    for name, feature in loans.chibin.fit(target="bad", method=method).items():
        assert_meets_limits(feature, method, prebins[name])


@quiet
@pytest.mark.parametrize("kind", [cb.ChiMerge, cb.Optimal])
def test_monotonic_is_the_better_direction(kind):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame({"x": rng.random(800), "bad": rng.random(800) < 0.2})
        up, down, either = (
            fit_x(frame, method=kind(trend=trend, alpha=None, prebins=40))["x"].iv
            for trend in ("ascending", "descending", "monotonic")
        )
        assert either == max(up, down)


@quiet
@every_method
@pytest.mark.parametrize("name", ["", "*", "^a$", "count", "good", "bad", "level", "0"])
def test_any_name_is_binned_like_another(name, method):
    for column in (STEPS // 100, (STEPS // 500).astype(str)):
        frame = with_signal(column)
        named = pl.DataFrame({"a": STEPS[::-1], name: frame["x"], "outcome": frame["bad"]})
        bins = named.lazy().chibin.fit(name, target="outcome", method=method)
        assert (
            bins.table().drop("feature").equals(fit_x(frame, method=method).table().drop("feature"))
        )
        assert bins.transform(named).columns == [*named.columns, f"{name}_woe"]
        assert bins.evaluate(named, "outcome")["bad"].equals(bins.table()["bad"])
        counts = named.chibin.counts(name, target="outcome", good="g", bad="b")
        assert cb.fit_counts(counts, good="g", bad="b", method=method)[name].iv == bins[name].iv
        inside = pl.selectors.by_name(name).as_expr().chibin.fit_iv("outcome", method=method)
        assert named.select(inside).to_dict(as_series=False) == {name: [bins[name].iv]}


@every_method
def test_more_than_four_billion_rows(method):
    big = pl.Series([4_000_000_000, 1_000_000_001], dtype=pl.UInt32)
    table = pl.DataFrame({"x": [1, 2], "good": big, "bad": big.reverse()})
    frame = table.unpivot(index="x", value_name="w").with_columns(bad=pl.col("variable") == "bad")
    lazy = frame.chibin.counts("x", target="bad", weight=pl.col("w"))
    for bins in (
        cb.fit_counts(table, method=method),
        cb.fit_counts(lazy, method=method),
        fit_x(frame, weight=cb.Repeats("w"), method=method),
    ):
        assert bins.table().select("good", "bad").sum().row(0) == (5_000_000_001,) * 2
        assert bins["x"].iv == pytest.approx(1.2 * math.log(4))


def test_psi_is_finite_where_a_bin_is_empty_on_one_side():
    bins = fit_x(rows_of((1, 90, 10), (2, 50, 50)))
    psi = bins.stability(pl.DataFrame({"x": [1] * 25 + [None] * 25}))["psi"].item()
    assert psi == pytest.approx(2 * 0.5 * math.log((0.5 + 1 / 250) / (1 / 250)))


@every_method
@pytest.mark.parametrize(
    "form", ["{}", "{}.70%", "${},000", "1.{},5", "USD {}", "'{}", '="{}"', "{}k"]
)
def test_numbers_read_as_text_are_never_silently_categories(form, method):
    frame = with_signal([form.format(step) for step in STEPS[:500]] + ["NA"] * 50)
    is_amount = any(mark in form for mark in "%$.")  # the others may be IDs
    kind = pytest.raises(cb.ChibinError, match="'x' is text, but nearly all")
    with kind if is_amount else pytest.warns(cb.ChibinWarning, match="'x' is text, but nearly all"):
        fit_x(frame, method=method)


@pytest.mark.parametrize("kind", [cb.ChiMerge, cb.Optimal])
def test_a_rare_flag_keeps_its_bin_or_a_warning_names_the_limit(kind):
    rare = rows_of((0, 9300, 500), (1, 60, 140))
    assert fit_x(rare, method=kind())["x"].cuts == [0]
    with pytest.warns(cb.ChibinWarning, match="'x'.*min_bin_size=0.05"):
        fit_x(rare, method=kind(min_bin_size=0.05))
    with pytest.warns(cb.ChibinWarning, match="'x'.*min_class_count=1"):
        erased = fit_x(rows_of((False, 9300, 500), (True, 0, 200)), method=kind())["x"]
    assert "one bin: no split meets min_class_count=1" in erased.notes


@quiet
@pytest.mark.parametrize("right_closed", [True, False])
@pytest.mark.parametrize("categorical", [[], ["x"]])
def test_narrow_floats_keep_their_bins_when_widened(right_closed, categorical):
    frame = with_signal(np.where(DRAW < 0.05, -999.9, DRAW.round(1)).astype(np.float32))
    options = {"right_closed": right_closed, "categorical": categorical, "special": [-999.9]}
    bins = fit_x(frame, method=cb.ChiMerge(alpha=None, max_bins=None), **options)
    expected, wide = frame.select(bins.index()), frame.cast({"x": pl.Float64})
    for rows in (wide, frame.cast({"x": pl.String}).cast({"x": pl.Float64})):
        assert rows.select(bins.index()).equals(expected)
        assert bins.refit(rows).table().equals(bins.table())
        assert bins.evaluate(rows)["count"].equals(bins.table()["count"])
    assert databases.run("duckdb", wide, bins.to_sql("duckdb", "index").values()) == expected.rows()
