"""Other rows are counted as the fit's were, or the call says why they cannot be."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_chibin as cb
from tests.helpers import fit_x, quiet, rows_of

BAD = pl.col("bad")


@pytest.mark.parametrize("kind", [str, cb.Repeats])
def test_bins_remember_their_weight_column(loans, kind, tmp_path):
    weight = pl.when(pl.col("age") < 35, BAD == 1).then(5.0).otherwise(1.0)
    frame = loans.with_columns(w=weight / weight.mean())
    frame.chibin.fit(["age", "income"], target="bad", weight=kind("w")).save(tmp_path / "b.json")
    bins = cb.load(tmp_path / "b.json")
    assert_frame_equal(bins.refit(frame).table(), bins.table())
    assert bins.stability(frame)["psi"].max() < 1e-20
    assert bins.screen(frame, max_psi=1e-9)["keep"].all()
    assert bins.inconsistency(frame, "bad") == pytest.approx(
        bins.inconsistency(frame, "bad", weight="w")
    )
    assert bins.refit(frame, weight=pl.lit(1)).table()["count"].sum() == 2 * frame.height


@pytest.mark.parametrize("weight", ["w", pl.col("w") * 1])
def test_without_those_weights_refit_stops_and_the_others_warn(loans, weight):
    bins = loans.with_columns(w=30 - 29 * BAD).chibin.fit("age", target="bad", weight=weight)
    with pytest.raises(cb.ChibinError, match="give weight="):
        bins.refit(loans)
    for check in (bins.stability, bins.evaluate, bins.screen):
        with pytest.warns(cb.ChibinWarning, match="fitted with weights"):
            check(loans)


def test_bins_fitted_from_counts_need_no_weights(loans):
    bins = cb.fit_counts(loans.chibin.counts("age", target="bad"))
    assert bins.refit(loans, target="bad").table().equals(bins.table())


def test_a_table_of_counts_taken_for_a_sample_gets_a_warning():
    cells = pl.DataFrame({"x": [1, 1, 2, 2], "bad": [0, 1, 0, 1], "n": [900, 100, 700, 300]})
    with pytest.warns(cb.ChibinWarning, match=r"cb\.Repeats"):
        assert fit_x(cells, weight="n")["x"].cuts == []


def test_weights_that_turn_fractional_in_a_later_partition_are_saved_whole(tmp_path):
    frame = rows_of((1, 90, 10), (2, 50, 50))
    parts = [frame.with_columns(w=1), frame.with_columns(w=0.07 + 0.3 * BAD)]
    bins = fit_x(parts, weight="w")
    bins.save(tmp_path / "bins.json")
    for each in (bins, cb.load(tmp_path / "bins.json")):
        assert each.table()["good", "bad"].row(0) == pytest.approx((96.3, 13.7))
        assert each.table().equals(bins.table())


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        ({"target": "ok", "event": 0}, pl.col("ok").cast(pl.Boolean)),
        ({"target": pl.col("ok") == 0}, "ok"),
        ({"target": "bad"}, "ok"),
        ({"target": "bad"}, BAD == 0),
    ],
)
def test_another_target_cannot_reverse_the_woe(loans, fitted, later):
    frame = loans.with_columns(ok=1 - BAD)
    bins = frame.chibin.fit(["age", "region"], **fitted)
    for call in (bins.refit, bins.stability, bins.evaluate):
        with pytest.raises(cb.ChibinError, match="name the bad one as event"):
            call(frame, target=later)
    with pytest.raises(cb.ChibinError, match="event"):
        bins.refit(frame, {"age": cb.MDLP()}, target=later)
    assert bins.refit(frame, target=later, event=0).table().equals(bins.table())


def test_the_same_expression_may_show_a_reversal():
    bins = rows_of((1, 90, 10), (2, 50, 50)).chibin.fit(target=BAD == 1)
    assert bins.stability(rows_of((2, 90, 10), (1, 50, 50)), BAD == 1)["gini"].item() < 0


@pytest.mark.parametrize("event", [None, "Lost"])
def test_a_new_label_is_not_taken_for_good(loans, event):
    def labelled(other):
        return loans.with_columns(BAD.replace_strict({0: other, 1: "Lost"}))

    bins = labelled("Paid").chibin.fit("age", target="bad", event="Lost")
    for call in (bins.refit, bins.stability, bins.evaluate):
        with pytest.raises(cb.ChibinError, match=r"'Default', 'Lost'.*'Paid', 'Lost'"):
            call(labelled("Default"), target="bad", event=event)


@pytest.mark.parametrize(
    ("rows", "label"), [(pl.col("late_payments") < 2, r"\(1, 2\]"), (pl.col("income") != -1, "-1")]
)
def test_a_refresh_cannot_empty_a_bin(loans, bins, rows, label):
    with pytest.raises(cb.ChibinError, match=f"no rows now.*{label}"):
        bins.refit(loans.filter(rows.fill_null(True)))


@quiet
def test_rows_without_an_outcome_are_part_of_the_baseline(loans, tmp_path):
    unknown = (pl.col("utilization") > 0.6) & (pl.int_range(pl.len()) % 2 == 0)
    frame = loans.with_columns(bad=pl.when(~unknown).then(BAD))
    frame = frame.with_columns(region=pl.when(unknown).then(pl.lit("abroad")).otherwise("region"))
    with ThreadPoolExecutor(2) as pool:
        bins = cb.fit([frame[:999], frame[999:]], target="bad", missing="nearest", executor=pool)
    assert bins.table().equals(
        frame.drop_nulls("bad").chibin.fit(target="bad", missing="nearest").table()
    )
    bins.merge("utilization", 0, 1).save(tmp_path / "bins.json")
    for each in (bins, bins.refit(frame), cb.load(tmp_path / "bins.json")):
        assert each.stability(frame, "bad")["psi"].max() < 1e-20


def test_the_order_of_levels_outlives_a_merge_across_it(tmp_path):
    frame = rows_of(("lo", 90, 10), ("mid", 40, 60), ("hi", 70, 30))
    free = cb.ChiMerge(trend=None)
    fit_x(frame, method=free, ordinal={"x": ["lo", "mid", "hi"]}).merge("x", 0, 2).save(
        tmp_path / "b"
    )
    again = cb.load(tmp_path / "b").refit(frame).refit(frame, {"x": free})
    assert again["x"].groups == [["lo"], ["mid"], ["hi"]]


def test_screen_says_that_it_takes_no_target(loans, bins):
    with pytest.raises(TypeError, match="screen takes no target"):
        bins.screen(loans, target="bad")
