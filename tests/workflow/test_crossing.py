import json
import pickle
import sqlite3

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import polars_chibin as cb

NAME = "age*kind"


def rows(n=20_000, seed=0):
    """Age lowers the risk of owners, and raises that of tenants."""
    rng = np.random.default_rng(seed)
    age, kind = rng.integers(18, 80, n), rng.choice(["own", "rent", "other"], n)
    slope = np.select([kind == "own", kind == "rent"], [-1.0, 1.0], 0.0)
    eta = slope * (age - 49) / 20 - 1.5
    return pl.DataFrame(
        {
            "age": pl.Series(age).scatter(np.flatnonzero(rng.random(n) < 0.05), None),
            "kind": kind,
            "bad": rng.random(n) < 1 / (1 + np.exp(-eta)),
            "loss": eta + rng.normal(size=n),
            "w": rng.uniform(0.5, 2, n),
        }
    )


TRAIN = rows()
HAND = {"age": cb.Fixed(cuts=[30, 45, 60]), "kind": cb.Fixed(groups=[["own"], ["rent"], ["other"]])}


def crossed(frame=TRAIN, target="bad", **options):
    bins = cb.fit(frame, ["age", "kind"], target=target, overrides=HAND, **options)
    return bins.cross(frame, "age", "kind")


def test_it_finds_what_neither_feature_shows():
    bins, later = crossed(), rows(seed=1)
    scores = later.select(bins.woe())
    assert roc_auc_score(later["bad"], -scores["age_woe"] - scores["kind_woe"]) < 0.56
    assert roc_auc_score(later["bad"], -scores[f"{NAME}_woe"]) > 0.66
    assert list(bins.fit_scorecard(TRAIN, max_features=1).bins) == [NAME]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("target", ["bad", cb.Continuous("loss")])
def test_the_table_is_that_of_the_rows_in_its_cells(target, weight):
    bins = crossed(target=target, weight=weight)
    table = bins[NAME].table()
    bin_of = {tuple(cell): i for i, cells in enumerate(table["cells"].to_list()) for cell in cells}
    found = TRAIN.with_columns(bins.index())
    assert [bin_of[cell] for cell in found.select("age_index", "kind_index").rows()] == found[
        f"{NAME}_index"
    ].to_list()
    w, y = pl.col("w") if weight else pl.col("w") * 0 + 1, "bad" if target == "bad" else "loss"
    means = found.group_by(f"{NAME}_index").agg(m=(w * pl.col(y)).sum() / w.sum()).sort(pl.first())
    regular = table.filter(kind="regular")
    assert regular["bad_rate" if y == "bad" else "mean"].to_list() == pytest.approx(
        means["m"].to_list()
    )
    assert means["m"].is_sorted()
    assert 3 <= regular.height <= 8
    assert table["bin"].is_unique().all()


def test_labels_say_which_rows_are_in_a_bin():
    rates = {
        (20, "a"): 50,
        (20, "b"): 300,
        (40, "a"): 50,
        (40, "b"): 300,
        (60, "a"): 300,
        (60, "b"): 300,
    }
    frame = pl.DataFrame(
        [(*cell, k < bads) for cell, bads in rates.items() for k in range(1000)],
        schema=["x", "y", "bad"],
        orient="row",
    )
    hand = {"x": cb.Fixed(cuts=[30, 50]), "y": cb.Fixed(groups=[["a"], ["b"]])}
    bins = frame.chibin.fit(target="bad", overrides=hand).cross(frame, "x", "y")
    safe, risky, unseen = bins["x*y"].table()["bin"]
    assert safe.startswith("x (-inf, 50] or missing & y a") or safe.startswith("x (-inf, 50] & y a")
    assert "x (50, inf)" in risky
    assert unseen == "unseen"


def test_an_unseen_level_is_neutral_and_visible():
    bins, new = crossed(), pl.DataFrame({"age": [25, 25], "kind": ["boat", "own"]})
    with pytest.warns(cb.ChibinWarning, match="not seen in training in 1 rows"):
        assert bins.select(NAME).transform(new)[f"{NAME}_woe"][0] == 0
    assert bins.stability(new)["unseen_share"].to_list() == [0, 0.5, 0.5]
    with pytest.raises(cb.ChibinError, match="boat"):
        crossed(unseen="error").select(NAME).transform(new)


def test_riskiest_missing_rows_score_as_the_worst_age_of_their_kind():
    bins = crossed(missing="riskiest")
    worst = TRAIN.with_columns(bins.woe()).group_by("kind", blank=pl.col("age").is_null())
    for _, own in worst.agg(pl.min(f"{NAME}_woe")).group_by("kind"):
        assert own[f"{NAME}_woe"].n_unique() == 1


def test_it_applies_to_a_struct_lazily_and_in_sql():
    bins = crossed()
    expected = TRAIN.select(bins.woe())[f"{NAME}_woe"].to_list()
    both = pl.struct("kind", "age").chibin.woe(bins[NAME])
    assert TRAIN.lazy().select(both).collect().to_series().to_list() == expected
    with pytest.raises(Exception, match="reads two columns"):
        TRAIN.select(pl.col("age").chibin.woe(bins[NAME]))
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (age INTEGER, kind TEXT)")
    db.executemany("INSERT INTO t VALUES (?, ?)", TRAIN.select("age", "kind").rows())
    found = db.execute(f"SELECT {bins.to_sql('sqlite')[f'{NAME}_woe']} FROM t").fetchall()
    db.close()
    assert [woe for (woe,) in found] == pytest.approx(expected)


def test_it_is_saved_merged_and_refreshed(tmp_path):
    bins, path = crossed(), tmp_path / "bins.json"
    bins.save(path)
    assert cb.load(path) == bins == pickle.loads(pickle.dumps(bins))
    assert bins.merge("age", 0, 1)[NAME] == bins[NAME]
    counts = bins[NAME].table()["count"]
    assert bins.merge(NAME, 0, 2)[NAME].table()["count"][0] == counts[0] + counts[2]

    later = rows(seed=2)
    recounted = later.select(bins.index())[f"{NAME}_index"].value_counts().sort(pl.first())
    refreshed = bins.refit([later[:5000].lazy(), later[5000:].lazy()])[NAME].table()
    assert refreshed["count"].to_list() == [*recounted["count"], 0]

    document = json.loads(path.read_text())
    document["features"][-1]["bins"][-1] = 0
    path.write_text(json.dumps(document))
    with pytest.raises(cb.ChibinError, match="damaged"):
        cb.load(path)


def test_crossed_noise_is_not_significant():
    passed = 0
    for seed in range(40):
        frame = rows(3000, seed).with_columns(pl.col("bad").shuffle(seed))
        passed += crossed(frame).select(NAME).summary()["p_value"][0] < 0.05
    assert passed <= 4


def test_what_cannot_be_crossed_is_refused():
    bins = crossed()
    for names in (("age", "age"), ("age", NAME)):
        with pytest.raises(cb.ChibinError, match="two different features"):
            bins.cross(TRAIN, *names)
    with pytest.raises(cb.ChibinError, match="is crossed"):
        bins.refit(TRAIN, {NAME: cb.ChiMerge()})
    many = TRAIN.chibin.fit(["w", "loss"], target="bad", method=cb.EqualFrequency(60))
    with pytest.raises(cb.ChibinError, match="give them fewer bins"):
        many.cross(TRAIN, "w", "loss")


@pytest.mark.parametrize("target", ["bad", cb.Continuous("bad")])
def test_safe_missing_rows_do_not_make_the_riskiest_cells_look_safe(target, tmp_path):
    blank = rows(seed=2).with_columns(age=pl.lit(None, pl.Int64), bad=False)
    known = TRAIN.drop_nulls("age")
    frame = pl.concat([known, blank])
    bins = crossed(frame, target, missing="riskiest").select(NAME)
    bins.save(tmp_path / "bins.json")
    for each in (bins, bins.refit(frame), cb.load(tmp_path / "bins.json")):
        found = known.with_columns(each.mean()).group_by(f"{NAME}_mean").agg(pl.mean("bad"))
        assert found.height > 3
        assert found[f"{NAME}_mean"].to_list() == pytest.approx(found["bad"].to_list())


def test_a_crossed_name_replaces_no_other_feature_and_no_target():
    frame = TRAIN.with_columns(**{"a*b": "age", "c": "kind", "a": "w", "b*c": "kind", NAME: "loss"})
    bins = frame.chibin.fit(["a*b", "c", "a", "b*c"], target="bad").cross(frame, "a*b", "c")
    with pytest.raises(cb.ChibinError, match=r"another feature is named 'a\*b\*c'"):
        bins.cross(frame, "a", "b*c")
    named, plain = (crossed(frame, cb.Continuous(target)) for target in (NAME, "loss"))
    assert named.table().equals(plain.table())
