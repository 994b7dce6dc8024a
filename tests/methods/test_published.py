"""Results that others have published, or computed in exact arithmetic."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine

import polars_chibin as cb
from benchmarks.common import CREDIT_SETS
from tests.helpers import assert_meets_limits, assert_reproduces_table, quiet, regular, textbook

REFERENCE_METHODS = {
    **{f"chimerge_{alpha}": textbook(alpha=alpha) for alpha in (0.1, 0.05, 0.01)},
    **{kind.__name__.lower(): kind(prebins=None) for kind in (cb.MDLP, cb.CAIM, cb.CACC, cb.Ameva)},
}


@pytest.fixture(scope="module")
def sepals():
    data = load_iris()
    return pl.DataFrame({"x": data.data[:, 0], "species": data.target.astype(str)})


def starts(frame, method):
    bins = frame.chibin.fit(target="species", method=method)
    return sorted(frame.group_by(bins.index()).agg(pl.min("x"))["x"])


def test_kerbers_iris_example(sepals):
    assert starts(sepals, textbook(alpha=0.1, statistic="kerber")) == [4.3, 5.5, 5.8, 6.3, 7.1]


def assert_cuts(frame, expected, method, **options):
    """The expected cuts are midpoints, so compare which rows fall in which bin."""
    bins = frame.chibin.fit(target=frame.columns[-1], method=REFERENCE_METHODS[method], **options)
    for name, index, cuts in zip(bins, frame.select(bins.index()), expected, strict=True):
        assert index.to_list() == np.searchsorted(cuts, frame[name]).tolist(), name


@quiet
@pytest.mark.parametrize("method", REFERENCE_METHODS)
@pytest.mark.parametrize(("name", "load"), [("iris", load_iris), ("wine", load_wine)])
def test_reference_cuts_on_every_column(name, load, method):
    expected = json.loads((Path(__file__).parents[1] / "fixtures/reference_cuts.json").read_text())
    data = load()
    frame = pl.DataFrame(data.data).with_columns(kind=pl.Series(data.target.astype(str)))
    assert_cuts(frame, expected[name][method], method)


@quiet
@pytest.mark.parametrize("method", REFERENCE_METHODS)
def test_reference_cuts_on_german_credit(shared, method):
    expected = json.loads((shared / "reference/cuts.json").read_text())["german_numeric"][method]
    frame = pl.read_csv(shared / "reference/german_numeric.csv", infer_schema_length=None)
    assert_cuts(frame, expected["cuts"].values(), method, event=2)


def test_credit_example(shared):
    rows = pl.scan_parquet(shared / "data/give_me_some_credit.parquet").filter(pl.col("age") <= 72)
    deciles = [33, 39, 44, 48, 52, 56, 61, 65, 72]
    method = textbook(max_bins=3, alpha=None, prebins=deciles, statistic="yates")
    age = rows.chibin.fit("age", target="SeriousDlqin2yrs", method=method)["age"]
    assert age.cuts == [52, 61]
    assert regular(age).select("good", "bad").rows() == [(70293, 7077), (29318, 1774), (26332, 865)]
    assert regular(age)["woe"].round(6).to_list() == [-0.266233, 0.242909, 0.853755]
    assert age.history()["n_bins"].to_list() == [8, 7, 6, 5, 4, 3]
    ivs = [0.184862, 0.184128, 0.179518, 0.176980, 0.172406, 0.160015]
    assert age.history()["iv"].round(6).to_list() == ivs


def test_ten_prebins_are_the_published_deciles(shared):
    rows = pl.scan_parquet(shared / "data/give_me_some_credit.parquet")
    bins = rows.chibin.fit(
        "age", target="SeriousDlqin2yrs", method=textbook(alpha=None, prebins=10)
    )
    assert bins["age"].cuts == [33, 39, 44, 48, 52, 56, 61, 65, 72]


@quiet
@pytest.mark.parametrize(
    "method", [cb.ChiMerge(), cb.Optimal(min_bin_size=0.05, alpha=0.05, prebins=50)]
)
@pytest.mark.parametrize("name", CREDIT_SETS)
def test_every_limit_holds_on_public_data(shared, name, method):
    path, (target, event) = shared / f"data/{name}.parquet", CREDIT_SETS[name]
    bins = pl.scan_parquet(path).chibin.fit(target=target, event=event, method=method)
    frame = pl.read_parquet(path)
    assert len(bins) == frame.width - 1
    assert_reproduces_table(bins, frame, pl.col(target) == event)
    prebins = frame.chibin.fit(
        target=target, event=event, method=textbook(alpha=None, prebins=method.prebins)
    )
    for feature in bins.values():
        assert_meets_limits(feature, method, prebins[feature.name])


@quiet
def test_german_credit_history_keeps_its_signal(shared):
    rows = pl.scan_parquet(shared / "data/german_credit.parquet")
    method = cb.ChiMerge(alpha=None, min_bin_size=0)
    history = rows.chibin.fit(target="creditability", event=2, method=method)["credit.history"]
    assert history.groups == [["A34"], ["A33"], ["A32"], ["A31"], ["A30"]]
    assert history.iv == pytest.approx(0.2932, abs=1e-4)
