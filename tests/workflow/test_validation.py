import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import polars_chibin as cb
from tests.helpers import fit_x, quiet, rows_of


def test_evaluating_the_training_rows_gives_the_table(loans, bins):
    table = bins.table().with_columns(fitted_share="share", fitted_woe="woe")
    assert_frame_equal(bins.evaluate(loans.lazy(), "bad"), table)
    assert bins.stability(loans)["psi"].to_list() == [0] * len(bins)


@pytest.mark.parametrize(
    "by",
    ["month", "housing", "amount", pl.col("age") > 40, ["region", (pl.col("age") - 60) * 10**12]],
)
def test_each_group_is_evaluated_by_itself(bins, later, by):
    rows, some = later.head(300), bins.select(["income", "region"])
    table = some.evaluate(rows, "bad", by=by)
    groups = dict(rows.group_by(by))
    keys = table.columns[1 : table.columns.index("index")]
    assert table.height == len(groups) * some.table().height
    for key, part in list(table.group_by(keys, maintain_order=True))[:12]:
        assert_frame_equal(part.drop(keys), some.evaluate(groups[key], "bad"))


def test_many_batches_partitions_and_weights_add_up(bins):
    rows = cb.datasets.loans(20_000, seed=3).with_columns(w=pl.int_range(20_000) % 50)
    repeated = rows[np.repeat(np.arange(rows.height), rows["w"])]
    weighted = bins.stability(rows, "bad", by="month", weight="w").drop("psi", "iv")
    assert_frame_equal(
        bins.stability(repeated.lazy(), "bad", by="month").drop("psi", "iv"), weighted
    )
    parts = [repeated.head(99_999), repeated.slice(99_999)]
    counts = (
        bins.evaluate(parts, "bad", by="region"),
        bins.evaluate(rows, "bad", by="region", weight=cb.Repeats("w")),
    )
    assert_frame_equal(*(table.select("region", "bin", "good", "bad") for table in counts))


def test_psi_and_gini_by_their_definitions(bins, later):
    row = bins.stability(later, "bad").filter(feature="income").row(0, named=True)
    table = bins.evaluate(later).filter(feature="income")
    now, then = table["share"], table["fitted_share"]
    assert row["psi"] == pytest.approx(((now - then) * (now / then).log()).sum())
    auc = roc_auc_score(1 - later["bad"], bins.transform(later)["income_woe"])
    assert row["gini"] == pytest.approx(2 * auc - 1)


def test_a_reversal_shows_in_the_sign_of_gini():
    bins = fit_x(rows_of((1, 90, 10), (2, 50, 50)))
    flipped = bins.stability(rows_of((2, 90, 10), (1, 50, 50)), "bad").row(0, named=True)
    fitted = bins.summary().row(0, named=True)
    assert (flipped["psi"], flipped["iv"], flipped["gini"]) == pytest.approx(
        (0, fitted["iv"], -fitted["gini"])
    )


def test_loans_without_an_outcome_count_towards_psi(bins, later):
    recent = later.with_columns(bad=pl.when(pl.col("month").dt.month() < 12).then("bad"))
    with pytest.warns(cb.ChibinWarning, match="shares and PSI only"):
        table = bins.stability(recent, "bad", by="month")
    assert table["psi"].equals(bins.stability(later.drop("bad"), by="month")["psi"])
    assert table["iv"].null_count() == len(bins)


def test_the_event_is_remembered_and_a_sample_may_lack_a_class():
    frame = rows_of((1, 90, 10), (2, 50, 50)).with_columns(
        pl.col("bad").replace_strict({0: "ok", 1: "lost"})
    )
    bins = fit_x(frame, event="lost")
    assert bins.evaluate(frame.filter(bad="ok"), "bad")["good"].to_list() == [90, 50, 0]
    with pytest.raises(cb.ChibinError, match="not among"):
        bins.evaluate(frame.filter(bad="ok"), "bad", event="Lost")
    with pytest.raises(cb.ChibinError, match="not among"):
        bins.evaluate(frame.with_columns(bad=pl.lit("LOST")), "bad")
    with pytest.raises(cb.ChibinError, match="event"):
        bins.evaluate(frame.rename({"bad": "other"}), "other")


def test_an_event_other_than_1_is_never_silently_reversed():
    frame = rows_of((1, 90, 10), (2, 50, 50)).with_columns(
        bad=1 - pl.col("bad"), again=1 - pl.col("bad")
    )
    bins = frame.chibin.fit("x", target=pl.col("bad"), event=0)
    for target in ("bad", pl.col("bad"), pl.col("bad") == 0):
        assert bins.stability(frame, target)["gini"].item() > 0
        assert bins.refit(frame, target=target).table().equals(bins.table())
    for check in (bins.stability, bins.refit):
        with pytest.raises(cb.ChibinError, match="0 as bad"):
            check(frame, target="again")


def test_new_levels_are_counted_even_where_scoring_refuses_them():
    bins = fit_x(rows_of(("a", 90, 10), ("b", 50, 50)), unseen="error")
    assert bins.evaluate(pl.DataFrame({"x": ["a", "z"]}))["count"].to_list() == [1, 0, 0, 1]


@quiet
def test_many_classes(loans):
    bins = loans.chibin.fit("age", target="region", method=cb.EqualFrequency(3))
    assert_frame_equal(bins.evaluate(loans, "region").drop("fitted_share"), bins.table())


def test_screen_gives_each_reason(loans, later):
    twin = {"twin": pl.col("utilization").round(1), "moved": pl.col("age")}
    bins = loans.with_columns(**twin).chibin.fit(
        ["twin", "utilization", "amount", "moved", "income"], target="bad"
    )
    shifted = later.with_columns(**twin).with_columns(pl.col("moved") + 20)
    reasons = dict(bins.screen(shifted.lazy()).select("feature", "reason").rows())
    weaker, stronger = sorted(["twin", "utilization"], key=lambda name: bins[name].iv)
    r = bins.transform(shifted).select(pl.corr("twin_woe", "utilization_woe")).item()
    assert reasons[weaker] == f"correlation {r:.3f} with {stronger!r} is beyond 0.7"
    assert reasons["amount"].startswith("IV")
    assert reasons["moved"].startswith("PSI")
    assert list(bins.select(bins.screen(shifted).filter("keep")["feature"])) == [stronger, "income"]
    assert bins.screen(shifted, min_iv=None, max_psi=None, max_corr=None, alpha=None)["keep"].all()
