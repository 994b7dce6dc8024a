import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

import polars_chibin as cb
from tests.helpers import quiet

PER_LOG_ODDS = 20 / np.log(2)


def rows(n=30_000, seed=0, pair=0.0, noise=0):
    """`shadow` follows `x`, so it looks risky, but given `x` it is safe."""
    rng = np.random.default_rng(seed)
    x, u, a, b = rng.normal(size=(4, n))
    shadow, kind = 0.8 * x + 0.6 * rng.normal(size=n), rng.choice(list("abcd"), n)
    blank = rng.random(n) < 0.1
    eta = x - 0.4 * shadow + 0.3 * u * u * ~blank + blank + 0.6 * (kind == "a") - 2.2
    eta += pair * np.sign(a * b)
    columns = {
        "x": x,
        "shadow": shadow,
        "u": np.where(blank, np.nan, u),
        "kind": kind,
        "a": a,
        "b": b,
    }
    columns |= {f"noise{i}": rng.normal(size=n) for i in range(noise)}
    return pl.DataFrame({**columns, "bad": rng.random(n) < 1 / (1 + np.exp(-eta))}), eta


TRAIN, TEST, TRUTH = rows()[0], *rows(seed=1)


@pytest.fixture(scope="module")
def card():
    return TRAIN.chibin.fit_joint_scorecard(target="bad")


def points(card, name, kind="regular"):
    return card.table().filter(feature=name, kind=kind)["points"].to_numpy()


def auc(card, frame):
    return roc_auc_score(frame["bad"], -frame.select(card.score())["score"])


def test_it_comes_near_the_true_model_and_beats_separate_bins(card):
    assert auc(card, TEST) > roc_auc_score(TEST["bad"], TRUTH) - 0.012
    separate = TRAIN.chibin.fit(target="bad").fit_scorecard(TRAIN)
    assert auc(card, TEST) > auc(separate, TEST) + 0.01


def test_points_are_what_a_bin_adds_given_the_others(card):
    woe = card.table().filter(feature="shadow", kind="regular")["woe"]
    assert woe[0] > woe[-1]
    assert points(card, "shadow")[0] < points(card, "shadow")[-1]

    indices = TRAIN.select(card.bins.index())
    dummies = [np.eye(c.max() + 1)[c.to_numpy()][:, 1:] for c in indices]
    model = sm.Logit(TRAIN["bad"].to_numpy(), sm.add_constant(np.hstack(dummies))).fit(disp=False)
    chance = TRAIN.select(card.probability())["probability"].to_numpy()
    gaps = np.log(chance / (1 - chance)) - model.fittedvalues
    assert gaps.std() < 0.07
    assert abs(chance.mean() / TRAIN["bad"].mean() - 1) < 0.02


def test_it_is_an_ordinary_card(card, tmp_path):
    assert card.bins.summary()["n_bins"].max() <= 8
    assert card.coefficients().is_empty()
    counted = card.bins.evaluate(TRAIN, "bad")
    assert counted["bad"].to_list() == card.bins.table()["bad"].to_list()
    assert card.performance(TEST)["auc"][0] == pytest.approx(auc(card, TEST))
    assert card.performance(TRAIN)["psi"][0] == 0
    assert card.score_row(TEST.row(0, named=True))["score"] == TEST.select(card.score()).item(0, 0)
    assert card.calibrate(TEST, 0.3).performance(TEST)["predicted"][0] == pytest.approx(0.3)
    card.save(tmp_path / "card.json")
    assert cb.load(tmp_path / "card.json") == card == pickle.loads(pickle.dumps(card))


def test_features_that_add_nothing_are_left_out():
    taken = []
    for seed in range(3):
        frame = rows(5000, seed, noise=30)[0].with_columns(twin="x", flat=1)
        card = frame.chibin.fit_joint_scorecard(target="bad", pairs=3)
        assert {"u", "kind"} <= {*card.bins}
        assert ("x" in card.bins) != ("twin" in card.bins)
        assert "one value" in card.selection().filter(feature="flat")["reason"][0]
        taken += [name for name in card.bins if "noise" in name or "*" in name]
    assert len(taken) <= 4
    with pytest.raises(cb.NothingToSelectError):
        frame.chibin.fit_joint_scorecard("flat", target=pl.int_range(5000) % 2)


@pytest.mark.parametrize("trend", ["ascending", "descending", "monotonic", "valley", "auto"])
def test_a_trend_binds_the_points(trend):
    card = TRAIN.chibin.fit_joint_scorecard(target="bad", trend={"u": trend}, max_bins=5)
    signs = np.sign(np.diff(points(card, "u")))
    turns = [sign for place, sign in enumerate(signs) if not place or sign != signs[place - 1]]
    allowed = {"ascending": [[-1]], "descending": [[1]], "monotonic": [[1], [-1]]}
    assert turns in allowed.get(trend, [[1, -1]])
    assert len(signs) < 5


def test_rules_for_odd_values_hold():
    place = pl.int_range(pl.len())
    frame = TRAIN.with_columns(
        x=pl.when(place < 12).then(None).when(place < 20).then(-99).otherwise("x"),
        kind=pl.when(place > 30).then("kind"),
    )
    card = frame.chibin.fit_joint_scorecard(target="bad", special={"x": [-99]})
    for name, kinds in (("x", ["missing", "special"]), ("kind", ["unseen"])):
        mean = frame.select(card.points())[f"{name}_points"].mean()
        assert [points(card, name, kind)[0] for kind in kinds] == pytest.approx(
            [mean] * len(kinds), abs=1
        )

    card = frame.chibin.fit_joint_scorecard(
        target="bad",
        special={"x": [-99]},
        missing={"x": "riskiest", "u": "nearest"},
        unseen="riskiest",
    )
    assert points(card, "x", "missing") == points(card, "x").min()
    assert points(card, "kind", "unseen") == points(card, "kind").min()
    assert not len(points(card, "u", "missing"))
    assert (
        card.score_row(TEST.row(0, named=True) | {"u": None})["points"]["u"]
        < points(card, "u").mean()
    )


def test_order_partitions_and_repeats_change_nothing(card):
    shuffled = TRAIN.sample(fraction=1, shuffle=True, seed=0)
    with ThreadPoolExecutor(2) as pool:
        parts = [shuffled[:7000].lazy(), shuffled[7000:].lazy()]
        assert (
            cb.fit_joint_scorecard(parts, target="bad", executor=pool).table().equals(card.table())
        )
    few = TRAIN[:3000].with_columns(n=pl.int_range(3000) % 3 + 1)
    spelled = few[np.repeat(np.arange(3000), few["n"])].drop("n")
    repeated = few.chibin.fit_joint_scorecard(target="bad", weight=cb.Repeats("n"))
    assert repeated.table().equals(spelled.chibin.fit_joint_scorecard(target="bad").table())


def test_sampling_weights_restore_the_odds_and_add_no_noise():
    frame = rows(100_000, noise=10)[0]
    kept = frame.filter(pl.col("bad") | (pl.int_range(pl.len()) % 10 == 0))
    card = kept.chibin.fit_joint_scorecard(target="bad", weight=10 - 9 * pl.col("bad").cast(int))
    assert frame.select(card.probability()).mean().item() == pytest.approx(
        frame["bad"].mean(), rel=0.04
    )
    assert sum("noise" in name for name in card.bins) <= 1


@quiet
@pytest.mark.parametrize("weight", [None, pl.int_range(pl.len()) % 3 + 0.5])
def test_a_pair_is_found_and_counted(weight):
    train, (test, truth) = rows(pair=0.8)[0], rows(seed=1, pair=0.8)
    train = train.with_columns(bad=pl.when(pl.int_range(pl.len()) > 99).then("bad"))
    card = train.chibin.fit_joint_scorecard(target="bad", pairs=2, weight=weight)
    assert [name for name in card.bins if "*" in name] == ["a*b"]
    assert auc(card, test) > roc_auc_score(test["bad"], truth) - 0.015
    counted = card.bins.evaluate(train, "bad", weight=weight)
    assert counted["bad"].to_list() == pytest.approx(card.bins.table()["bad"].to_list())
    assert counted["share"].to_list() == pytest.approx(counted["fitted_share"].to_list())
    bound = train.chibin.fit_joint_scorecard(target="bad", pairs=2, trend={"a": "ascending"})
    assert "a*b" not in bound.bins


def test_interactions_rank_the_true_pair_first_and_leave_correlated_ones_alone():
    train = rows(pair=0.4)[0]
    found = train.chibin.fit(target="bad", method=cb.EqualFrequency(4)).interactions(train)
    assert found.row(0)[:2] == ("a", "b")
    assert found["p_value"][0] < 1e-20
    assert found["p_value"][1] > 0.001
    assert found.height == 15


def test_the_p_value_of_interactions_holds_on_additive_rows():
    found = []
    for seed in range(15):
        train = rows(4000, seed)[0]
        bins = train.chibin.fit(target="bad", method=cb.EqualFrequency(4))
        found += bins.interactions(train)["p_value"].to_list()
    assert np.mean(np.array(found) < 0.05) < 0.08


@quiet
def test_a_feature_that_separates_gets_finite_points():
    frame = TRAIN[:2000].with_columns(leak=pl.col("bad").cast(int))
    card = frame.chibin.fit_joint_scorecard(target="bad", pairs=1)
    assert card.performance(frame)["auc"][0] == 1
    assert np.ptp(points(card, "leak")) < 25 * PER_LOG_ODDS


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_bins": 1}, ValueError, "max_bins"),
        ({"pairs": -1}, ValueError, "pairs"),
        ({"trend": "up"}, ValueError, "trend must be"),
        ({"trend": {"kind": "ascending"}}, cb.ChibinError, "no order"),
        ({"trend": {"y": "ascending"}}, cb.ChibinError, "no column is named 'y'"),
        ({"method": cb.Optimal()}, TypeError, "no option is named 'method'"),
        ({"target": cb.Continuous("a")}, cb.ChibinError, "goods and bads"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        TRAIN[:500].chibin.fit_joint_scorecard(**{"target": "bad"} | options)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr("polars_chibin.scorecard.joint.pairs.MAX_CELLS", 15)
    frame = either_or("ab")
    with pytest.raises(cb.ChibinError, match="have 16 cells, and the most is 15"):
        frame.chibin.fit_joint_scorecard(target="bad", pairs=1)
    with pytest.raises(cb.ChibinError, match="have 16 cells, and the most is 15"):
        frame.chibin.fit(target="bad", method=cb.EqualFrequency(2)).interactions(frame)


def test_too_many_prebins_are_refused():
    with pytest.raises(cb.ChibinError, match="at most 5,000"):
        rows(400, noise=600)[0].chibin.fit_joint_scorecard(target="bad")


def either_or(*pairs, n=6000):
    """Make Boolean columns. In each pair, the risk is high where the two agree."""
    rng = np.random.default_rng(0)
    columns = {name: rng.random(n) < 0.5 for pair in pairs for name in pair}
    eta = sum(np.where(columns[a] == columns[b], 1, -1) / k for k, (a, b) in enumerate(pairs, 1))
    return pl.DataFrame({**columns, "bad": rng.random(n) < 1 / (1 + np.exp(-eta))})


@pytest.mark.parametrize("blanks", [0, 5])
def test_a_rare_missing_value_gets_the_mean_points_of_a_pair(blanks):
    frame = either_or("ab").with_columns(a=pl.when(pl.int_range(pl.len()) >= blanks).then("a"))
    card = frame.chibin.fit_joint_scorecard(target="bad", pairs=1)
    mean = frame.select(card.points())["a*b_points"].mean()
    for row in ({"a": None, "b": True}, {"a": False, "b": None}, {"a": None, "b": None}):
        assert card.score_row(row)["points"]["a*b"] == pytest.approx(mean, abs=1)
    card = frame.chibin.fit_joint_scorecard(target="bad", pairs=1, missing="riskiest")
    assert card.score_row({"a": None, "b": True})["points"]["a*b"] == points(card, "a*b").min()


def test_of_two_pairs_with_one_name_the_stronger_stays():
    card = either_or(("a*b", "c"), ("a", "b*c")).chibin.fit_joint_scorecard(target="bad", pairs=2)
    assert card.bins["a*b*c"].columns == ["a*b", "c"]


def test_pairs_are_found_in_counts_of_very_many_rows():
    card = either_or("ab").chibin.fit_joint_scorecard(
        target="bad", pairs=1, weight=cb.Repeats(pl.lit(10**9))
    )
    assert "a*b" in card.bins


def test_the_reason_speaks_of_a_trend_that_the_rows_go_against():
    card = TRAIN.chibin.fit_joint_scorecard(["x", "kind"], target="bad", trend="descending")
    assert "trend" in card.selection().filter(feature="x")["reason"][0]


@pytest.mark.parametrize("pairs", [0, 1])
def test_scoring_missing_rows_as_the_riskiest_makes_no_other_row_look_safer(pairs):
    known = rows(10_000, pair=0.8)[0].select("x", "a", "b", "bad")
    blank = known.head(5000).with_columns(x=np.nan, a=np.nan, bad=pl.int_range(5000) % 50 == 0)
    frame = pl.concat([known, blank])
    card = frame.chibin.fit_joint_scorecard(target="bad", missing="riskiest", pairs=pairs)
    assert ("a*b" in card.bins) == bool(pairs)
    predicted = known.select(card.probability()).mean().item()
    assert predicted == pytest.approx(known["bad"].mean(), rel=0.06)


@pytest.mark.parametrize("levels", [50, 250])
def test_many_levels_of_noise_are_left_out_and_those_of_signal_are_not(levels):
    taken = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        real, noise = rng.integers(0, levels, (2, 5000))
        bad = rng.random(5000) < 1 / (1 + np.exp(1.5 + rng.normal(0, 0.6, levels)[real]))
        frame = pl.DataFrame({"real": real, "noise": noise, "bad": bad})
        card = frame.chibin.fit_joint_scorecard(target="bad", categorical=["real", "noise"])
        assert "real" in card.bins
        taken += "noise" in card.bins
    assert taken <= 1
