import copy
import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polars_chibin as cb

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
REPLACEMENTS = [
    None,
    True,
    -1,
    0,
    1.5,
    10**400,
    1e308,
    1e-320,
    "",
    "x",
    "\ud800",
    "1e999999",
    [],
    [[]],
    {},
    [1, 0],
]


def places(node, path=()):
    """List the path of each value in a document; of a list of scalars, the first and the last."""
    if isinstance(node, dict):
        keys = list(node)
    elif isinstance(node, list) and node:
        keys = range(len(node)) if isinstance(node[0], dict) else {0, len(node) - 1}
    else:
        keys = []
    for key in keys:
        yield (*path, key)
        yield from places(node[key], (*path, key))


def changed(document, path, value=...):
    document = node = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    if value is ...:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return document


def use_fully(saved, file):
    bins = getattr(saved, "bins", saved)
    nulls = pl.DataFrame({column: [None] for each in bins.values() for column in each.columns})
    assert bins.transform(nulls, "cut").width == nulls.width + len(bins)
    if saved is not bins:
        scored = saved.transform(nulls)
        assert scored["score"][0] == saved.score_row(nulls.row(0, named=True))["score"]
        assert 0 <= scored["probability"][0] <= 1
        assert saved.selection().height
        assert saved.gains(nulls, weight=pl.lit(1))["count"].sum() == 1
    for feature in bins.values():
        assert feature.iv is None or math.isfinite(feature.iv)
        assert feature.table()["share"].sum() == pytest.approx(1)
        assert feature.history().width == 4
    assert repr(saved)
    assert bins.edits().width == 6
    saved.save(file)
    assert cb.load(file) == saved


@pytest.fixture
def document(tmp_path):
    cb.load(FIXTURES / "bins.json").save(tmp_path / "now.json")
    return json.loads((tmp_path / "now.json").read_bytes())


def test_the_version_1_file_loads_whole(tmp_path):
    bins = cb.load(FIXTURES / "bins.json")
    assert bins["income"].cuts == [30000.5, 60000]
    assert bins["income"].table()["bin"].to_list()[-2:] == ["(60000, inf]", "unverified"]
    assert bins["housing"].groups == [["mortgage", "own"], ["family", "rent"]]
    rows = pl.DataFrame({"income": [30000.5, None, -1], "housing": ["own", "boat", None]})
    scored = bins.select(rows.columns).transform(rows.lazy(), "index").collect()
    assert scored.select("income_index", "housing_index").rows() == [(0, 0), (0, 3), (3, 2)]
    bins.save(tmp_path / "again.json")
    assert cb.load(tmp_path / "again.json") == bins


def test_the_version_1_scorecard_loads_whole():
    card = cb.load(FIXTURES / "scorecard.json", cb.Scorecard)
    points = dict(card.table().select("bin", "points").rows())
    score = pl.DataFrame({"income": [-1]}).select(card.score()).item()
    assert score == points["unverified"] == 538.0
    with pytest.raises(cb.ChibinError, match="holds a Scorecard"):
        cb.load(FIXTURES / "scorecard.json", cb.Binning)


def test_saving_restores_everything(bins, tmp_path):
    bins.save(tmp_path / "bins.json")
    loaded = cb.load(tmp_path / "bins.json")
    assert loaded.summary().equals(bins.summary())
    for name, feature in bins.items():
        assert loaded[name].table().equals(feature.table())
        assert loaded[name].history().equals(feature.history())


@pytest.mark.parametrize("name", ["bins.json", "scorecard.json"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_changed_file_is_valid_or_refused(name, version, tmp_path):
    cb.load(FIXTURES / name).save(file := tmp_path / "f.json")
    whole = json.loads((FIXTURES / name if version == 1 else file).read_bytes())
    assert_changes_are_valid_or_refused(whole, file)


def test_a_changed_record_of_edits_is_valid_or_refused(loans, tmp_path):
    bins = loans.chibin.fit("age", target="bad", method=cb.ChiMerge(max_bins=2, prebins=3))
    bins.override("age", 1, woe=0.1, reason="policy").save(file := tmp_path / "f.json")
    assert_changes_are_valid_or_refused(json.loads(file.read_bytes()), file)


def version_2(kind):
    """Make small bins or a small card, and say which parts of its file no other test changes."""
    rng, n = np.random.default_rng(0), 2000
    a, b = rng.integers(0, 2, (2, n))
    bad = rng.random(n) < 0.3 + 0.4 * (a == b)
    frame = pl.DataFrame({"a": a, "b": b > 0, "bad": bad, "w": rng.uniform(1, 2, n)})
    card = {"scorecard", "regression", "selection", "training"}
    if kind == "crossed":
        bins = frame.chibin.fit(["a", "b"], target="bad", method=cb.EqualFrequency(2))
        edited = bins.cross(frame, "a", "b").override("a*b", 0, woe=0.5, reason="policy")
        return edited.select("a*b"), {"name", "axes", "bins", "sums", "woe", "overrides", "reading"}
    if kind == "joint":
        return frame.chibin.fit_joint_scorecard(["a", "b"], target="bad", pairs=1), card
    if kind == "fitted":
        frame = frame.filter("b")
        return frame.chibin.fit("a", target="bad").fit_scorecard(frame), card
    target = cb.Continuous("bad") if kind == "amounts" else cb.Poisson("bad", exposure="w")
    bins = frame.filter("b").chibin.fit("a", target=target, weight="w")
    return bins.override("a", 0, mean=0.5), {"outcome", "sums", "mean", "overrides"}


@pytest.mark.parametrize("kind", ["crossed", "amounts", "claims", "fitted", "joint"])
def test_a_changed_card_or_new_kind_of_feature_is_valid_or_refused(kind, tmp_path):
    saved, parts = version_2(kind)
    saved.save(file := tmp_path / "f.json")
    assert_changes_are_valid_or_refused(json.loads(file.read_bytes()), file, parts)


def assert_changes_are_valid_or_refused(whole, file, parts=None):
    outcomes = set()
    for feature in whole["features"]:
        document = whole | {"features": [feature]}
        for path in places(document):
            if parts and parts.isdisjoint(path):
                continue
            for value in (..., *REPLACEMENTS):
                file.write_text(json.dumps(changed(document, path, value)))
                try:
                    saved = cb.load(file)
                except cb.ChibinError:
                    outcomes.add("refused")
                else:
                    outcomes.add("valid")
                    use_fully(saved, file)
    assert outcomes == {"valid", "refused"}


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), 3, "version 3.*upgrade"),
        (("format",), "other", "not a bins file"),
        (("features", 0, "cuts"), [60000, 30000], "ascending"),
        (("features", 0, "cuts"), [60000], "do not lead to its bins"),
        (("features", 0, "sums", 0, 0), -1, "out of range"),
        (("features", 0, "sums", 0, 0), math.nan, "NaN"),
        (("features", 0, "bins", 4), 7, "do not lead"),
        (("features", 1, "groups", 0, 0), "rent", "in two bins"),
        (("features", 1, "name"), "income", "twice"),
        (("features", 0, "reading"), {"nulls": "NA"}, "reading of 'income'"),
        (("features", 0, "overrides"), [{"bin": 9, "counted": 0}], "override is of no bin"),
    ],
)
def test_a_damaged_file_is_explained(document, path, value, message, tmp_path):
    (tmp_path / "f.json").write_text(json.dumps(changed(document, path, value)))
    with pytest.raises(cb.ChibinError, match=message):
        cb.load(tmp_path / "f.json")


def test_files_cut_short_nested_deeply_or_not_text_are_refused(tmp_path):
    whole = (FIXTURES / "bins.json").read_bytes().rstrip()
    for content in (
        *(whole[:n] for n in range(0, len(whole), 13)),
        b"[" * 200_000,
        b"\xff\xfe\x80",
    ):
        (tmp_path / "f.json").write_bytes(content)
        with pytest.raises(cb.ChibinError):
            cb.load(tmp_path / "f.json")


def test_a_failed_save_leaves_the_old_file(bins, tmp_path, monkeypatch):
    (file := tmp_path / "bins.json").write_text("old")

    def full_disk(descriptor):
        raise OSError("no space")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        bins.save(file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
