import math

import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import assert_reproduces_table, fit_x, rows_of

BAD = pl.col("bad")
FRAME = rows_of((1, 90, 10), (2, 50, 50))


@pytest.mark.parametrize(
    ("target", "event"),
    [
        (BAD == 1, None),
        (BAD.cast(pl.Float32), None),
        (1 - BAD, 0),
        (BAD == 0, False),
        (BAD + 1, 2),
        (BAD.replace_strict({0: "paid", 1: "default"}), "default"),
        (BAD.replace_strict({0: "a", 1: "b"}).cast(pl.Categorical), "b"),
        (pl.nth(1), None),
    ],
)
def test_relabelling_changes_nothing(target, event):
    bins = FRAME.chibin.fit(target=target, event=event)
    assert list(bins) == ["x"]
    assert bins.table().equals(fit_x(FRAME).table())


@pytest.mark.parametrize(
    ("labels", "event", "message"),
    [
        (["no", "yes"], None, "'no', 'yes'.*event"),
        ([1, 2], None, "1, 2.*event"),
        (["no", "yes"], "Yes", "'Yes' is not among.*'no', 'yes'"),
        (["a", "b", "c"], "a", "two labels.*'a', 'b', 'c'"),
        ([0, 0], None, "'bad' has one class, 0"),
        ([None, None], None, "no label"),
        (pl.Series([1, 2, 3]).cast(pl.Datetime("ns")), None, "cannot be told apart"),
        (list(range(101)), None, "more than 100 labels"),
    ],
)
def test_a_doubtful_target_is_an_error_that_lists_labels(labels, event, message):
    with pytest.raises(cb.ChibinError, match=message):
        fit_x(pl.DataFrame({"x": range(len(labels)), "bad": labels}), event=event)


def test_a_label_that_first_comes_late_is_found():
    frame = pl.DataFrame({"x": 1, "bad": [0, 1] * 300_000 + [2]})
    assert frame.chibin.fit(target=cb.Classes("bad")).table().select("0", "1", "2").row(0) == (
        300_000,
        300_000,
        1,
    )


def test_rows_without_a_target_are_left_out_and_counted():
    extra = pl.DataFrame({"x": [1, 2, 9], "bad": [None, math.nan, None]})
    with pytest.warns(cb.ChibinWarning, match="left out 3 rows") as caught:
        bins = fit_x(pl.concat([FRAME, extra], how="vertical_relaxed"))
    assert bins.table().equals(fit_x(FRAME).table())
    assert caught[0].filename.endswith("helpers.py")


def test_many_classes_give_counts_and_no_woe(loans):
    frame = loans.with_columns(kind=pl.col("region").replace("north", "count"))
    bins = frame.chibin.fit("age", target="kind", method=cb.ChiMerge(alpha=None))
    assert bins.table().columns[6:8] == ["count_centre", "count_count"]
    assert bins.table()["count_count"].sum() == (loans["region"] == "north").sum()
    assert_reproduces_table(bins, frame)
    with pytest.raises(cb.ChibinError, match="6 classes"):
        bins.woe()


@pytest.mark.parametrize("weight", [-1, None, math.nan, math.inf])
def test_a_wrong_weight_is_an_error(weight):
    frame = FRAME.with_columns(w=pl.Series([1.0] * 199 + [weight], strict=False))
    with pytest.raises(cb.ChibinError, match="weights"):
        fit_x(frame, weight="w")
    with pytest.raises(cb.ChibinError, match="weights"):
        frame.chibin.counts("x", target="bad", weight="w").collect()


def test_a_row_of_weight_zero_is_absent():
    ghosts = pl.DataFrame({"x": [-5, 3], "bad": [7, None], "w": [0, 0]})
    frame = pl.concat([FRAME.with_columns(w=pl.lit(1, pl.Int64)), ghosts])
    assert (
        frame.chibin.fit(target="bad", weight=cb.Repeats("w")).table().equals(fit_x(FRAME).table())
    )
