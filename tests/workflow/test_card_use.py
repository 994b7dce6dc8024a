"""What a card gives for a row, and how it is judged on a sample."""

import pickle

import numpy as np
import polars as pl
import pytest
import vl_convert
from polars.testing import assert_frame_equal
from scipy.stats import norm
from sklearn.metrics import brier_score_loss, roc_auc_score

import polars_chibin as cb
from tests.helpers import quiet


@pytest.fixture(scope="module", params=[0, 3])
def card(loans, bins, request):
    return bins.fit_scorecard(loans, points=500, odds=30, pdo=40, decimals=request.param)


def scored(card, frame):
    return frame.with_columns(*card.points(), card.score(), card.probability())


def test_the_probability_is_what_the_score_stands_for(card, later):
    rows = scored(card, later)
    odds = 30 * 2 ** ((rows["score"].to_numpy() - 500) / 40)
    np.testing.assert_allclose(rows["probability"], 1 / (1 + odds), rtol=1e-12)


def test_reasons_are_the_features_furthest_below_their_best(card, later):
    best = dict(card.table().group_by("feature").agg(pl.max("points")).rows())
    rows = scored(card, later.head(400)).with_columns(card.reasons(7))
    for row in rows.iter_rows(named=True):
        short = {name: round(best[name] - row[f"{name}_points"], 6) for name in card.bins}
        expected = sorted((name for name in short if short[name]), key=lambda name: -short[name])
        assert [row[f"reason_{k}"] for k in range(1, 8)] == [*expected, *[None] * 7][:7]
        if row["age"] % 10 == 0:
            one = card.score_row(row)
            assert (one["score"], one["reasons"]) == (row["score"], expected[:4])
            assert one["probability"] == pytest.approx(row["probability"], rel=1e-14)
            assert one["points"] == {name: row[f"{name}_points"] for name in card.bins}


def test_ties_between_reasons_go_in_the_cards_order(loans):
    frame = loans.select("bad", b="age", a="age")
    card = frame.chibin.fit(target="bad").scorecard([-0.5, -0.5], -2)
    assert card.score_row({"a": 20, "b": 20})["reasons"] == ["b", "a"]
    assert pl.DataFrame({"a": 20, "b": 20}).select(card.reasons(2)).row(0) == ("b", "a")


def test_a_new_level_is_visible(card, later):
    frame = later.with_columns(
        region=pl.when(pl.int_range(pl.len()) >= 60).then("region").otherwise(pl.lit("moon"))
    )
    assert card.score_row(frame.row(0, named=True))["bins"]["region"] == "unseen"
    for fitted in (card, card.bins):
        assert fitted.stability(frame).filter(feature="region")["unseen_share"].item() == 0.01
        with pytest.warns(cb.ChibinWarning, match="'region'.* in 60 rows, such as 'moon'"):
            fitted.transform(frame)


def test_a_row_that_lacks_a_key_or_has_another_type_is_refused(card, later):
    row = later.row(0, named=True)
    with pytest.raises(cb.ChibinError, match="no 'age'"):
        card.score_row({name: value for name, value in row.items() if name != "age"})
    with pytest.raises(cb.ChibinError, match="'age' was fitted on numbers"):
        card.score_row(row | {"age": "31"})


def test_performance_by_its_definitions(card, later):
    table = card.performance(later.lazy(), by="region")
    assert table["region"].to_list() == sorted(later["region"].unique())
    for found in table.iter_rows(named=True):
        rows = scored(card, later).filter(region=found["region"])
        bad, p, score = (
            rows["bad"].to_numpy() == 1,
            rows["probability"].to_numpy(),
            rows["score"].to_numpy(),
        )
        wins = (np.sign(score[~bad][:, None] - score[bad]) + 1) / 2
        variance = sum(wins.mean(axis=k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1))
        z = (bad.sum() - p.sum()) / np.sqrt((p * (1 - p)).sum())
        expected = {
            **{"count": rows.height, "bad_rate": bad.mean(), "predicted": p.mean()},
            **{"gini": 2 * wins.mean() - 1, "gini_se": 2 * np.sqrt(variance)},
            **{"brier": brier_score_loss(bad, p), "calibration_p": 2 * norm.sf(abs(z))},
        }
        assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_weights_count(card, later):
    frame = scored(card, later).with_columns(w=1 + pl.int_range(pl.len()) % 4)
    auc = roc_auc_score(1 - frame["bad"], frame["score"], sample_weight=frame["w"])
    assert card.performance(frame, weight="w")["auc"].item() == pytest.approx(auc)
    repeated = frame[np.repeat(np.arange(frame.height), frame["w"])]
    assert_frame_equal(card.performance(frame, weight=cb.Repeats("w")), card.performance(repeated))


def test_without_outcomes_or_with_one_class(card, later):
    assert card.performance(later.drop("bad")).columns == ["count", "predicted", "psi"]
    assert "bad" not in card.gains(later.drop("bad")).columns
    month = pl.col("month").dt.month()
    frame = later.with_columns(bad=pl.when(month == 1).then(0).when(month > 2).then("bad"))
    table = card.performance(frame, by="month").head(3)
    assert table["bad_rate"].is_null().to_list() == [False, True, False]
    assert table["gini"].is_null().to_list() == [True, True, False]
    assert table["psi", "predicted"].null_count().row(0) == (0, 0)


def test_another_target_cannot_reverse_a_card(card, later):
    with pytest.raises(cb.ChibinError, match="name the bad one"):
        card.performance(later.with_columns(ok=1 - pl.col("bad")), target="ok")


def test_gains_and_psi_use_the_training_bands(card, loans, later):
    train, rows = card.gains(loans), scored(card, later.filter(pl.col("age") < 50))
    gains = card.gains(rows)
    assert train["share"].is_between(0.085, 0.115).all()
    assert (gains["highest"][1:] < train["lowest"][:-1]).all()
    for band in gains.iter_rows(named=True):
        approved = rows.filter(pl.col("score") >= band["lowest"])
        own = approved.filter(pl.col("score") <= band["highest"])
        expected = own.height, own["bad"].sum(), own["probability"].mean(), approved["bad"].mean()
        names = ("count", "bad", "predicted", "approved_bad_rate")
        assert tuple(band[name] for name in names) == pytest.approx(expected)
        assert band["approved_share"] == pytest.approx(approved.height / rows.height)
    psi = ((gains["share"] - train["share"]) * (gains["share"] / train["share"]).log()).sum()
    assert card.performance(rows)["psi"].item() == pytest.approx(psi)


def test_a_card_from_given_coefficients_has_no_baseline(bins, later):
    card = bins.scorecard([-1] * len(bins), -2.2)
    assert card.performance(later)["psi"].item() is None
    assert card.gains(later, 4)["share"].is_between(0.23, 0.27).all()
    assert card.coefficients()["std_error"].null_count() == len(bins) + 1


@quiet
def test_the_shifts_sum_to_the_change_in_the_mean_score(bins, loans, later):
    young = loans.filter(pl.col("age") < 60)  # not the rows of the bins
    card = bins.fit_scorecard(young)
    shifts = card.stability(later, by="month").group_by("month").agg(pl.sum("points_shift"))
    means = scored(card, later).group_by("month").agg(pl.mean("score"))
    change = means.sort("month")["score"] - scored(card, young)["score"].mean()
    np.testing.assert_allclose(shifts.sort("month")["points_shift"], change)


@pytest.mark.parametrize("rate", [None, 0.02, 0.26])
def test_calibration_meets_the_rate_and_moves_all_scores_alike(card, later, rate, tmp_path):
    new = card.calibrate(later, 0.5).calibrate(later, rate)
    new.save(tmp_path / "card.json")
    before, after = scored(card, later), scored(cb.load(tmp_path / "card.json"), later)
    assert after["probability"].mean() == pytest.approx(rate or later["bad"].mean(), rel=1e-9)
    assert (after["score"] - before["score"]).round(6).n_unique() == 1
    assert new.performance(later)["psi", "auc"].equals(card.performance(later)["psi", "auc"])
    odds = 30 * 2 ** ((after["score"].to_numpy() - 500) / 40)
    np.testing.assert_allclose(after["probability"], 1 / (1 + odds), rtol=0.01)


def test_a_saved_card_keeps_its_statistics(card, later, tmp_path):
    card.save(tmp_path / "card.json")
    for again in (cb.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card))):
        assert (again, repr(again)) == (card, repr(card))
        assert again.selection().equals(card.selection())
        assert again.performance(later).equals(card.performance(later))
    assert all(word in repr(card) for word in ("std_error", "gini", "points"))


def test_the_chart_has_its_four_panels(card, later):
    svg, found = vl_convert.vegalite_to_svg(card.plot(later).to_dict()), card.performance(later)
    for title in (
        f"Gini {found['gini'][0]:.3f}",
        f"KS {found['ks'][0]:.3f}",
        "Predicted",
        "Scores of",
    ):
        assert title in svg
