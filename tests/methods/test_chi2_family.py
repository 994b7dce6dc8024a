from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine

import polars_chibin as cb
from tests.helpers import quiet, rows_of

pytestmark = quiet


def groups_of(rows, labels):
    groups = defaultdict(Counter)
    for row, label in zip(rows, labels, strict=True):
        groups[row][label] += 1
    return [sorted(group.values()) for group in groups.values()]


def inconsistency(groups):
    return sum(sum(group[:-1]) for group in groups) / sum(map(sum, groups))


def impurity(groups):
    return sum(sum(group) for group in groups if len(group) > 1) / sum(map(sum, groups))


def error_bound(groups):
    errors = [min(n, sum(group) - n) / sum(group) for group in groups for n in group]
    return max(error for error in [0, *errors] if error < 0.5)


@pytest.fixture(scope="module", params=[load_iris, load_wine])
def frame(request):
    data = request.param()
    return pl.DataFrame(data.data[:, :5]).with_columns(kind=pl.Series(data.target.astype(str)))


@pytest.mark.parametrize(
    ("method", "measure"),
    [(cb.Chi2(), inconsistency), (cb.ModifiedChi2(), impurity), (cb.ExtendedChi2(), error_bound)],
)
def test_merges_while_the_joint_measure_holds(frame, method, measure):
    bins = frame.lazy().chibin.fit(target="kind", method=method)
    start = measure(groups_of(frame.drop("kind").rows(), frame["kind"]))
    limit = getattr(method, "max_inconsistency", start)
    assert measure(groups_of(frame.select(bins.index()).rows(), frame["kind"])) <= limit
    assert (
        bins.summary()["n_bins"].sum()
        < sum(frame.drop("kind").select(pl.all().n_unique()).row(0)) / 2
    )


def test_the_merge_that_breaks_the_limit_is_undone():
    frame = rows_of((1, 40, 0), (2, 0, 4), (3, 26, 0), (4, 0, 30))

    def cuts(limit):
        return frame.chibin.fit(target="bad", method=cb.Chi2(limit))["x"].cuts

    assert cuts(0.039) == [1, 2, 3]
    assert cuts(0.04) == [3]
    assert cuts(0.33) == [3]


@pytest.mark.parametrize("method", [cb.Chi2(), cb.ModifiedChi2(), cb.ExtendedChi2()])
def test_a_perfect_cut_between_equal_classes_is_kept(method):
    frame = pl.DataFrame({"x": range(100), "bad": np.arange(100) >= 50})
    assert frame.chibin.fit(target="bad", method=method)["x"].cuts == [49]
    assert frame[45:55].chibin.fit(target="bad", method=method)["x"].cuts == [49]
    flowers = pl.DataFrame(load_iris().data[:100]).with_columns(frame["bad"])
    bins = flowers.chibin.fit(target="bad", method=method)
    assert bins.inconsistency(flowers, "bad") <= getattr(method, "max_inconsistency", 0)


@pytest.mark.parametrize("method", [cb.Chi2(), cb.ModifiedChi2(), cb.ExtendedChi2()])
def test_a_limit_that_cannot_bind_does_not_deselect_a_strong_feature(method):
    feature = rows_of((1, 990, 10), (2, 989, 11), (3, 930, 70)).chibin.fit(
        target="bad", method=method
    )["x"]
    assert (feature.cuts, feature.notes[0].code) == ([2], "idle_limit")


@pytest.mark.parametrize("method", [cb.Chi2(0), cb.ModifiedChi2()])
def test_features_that_tell_only_together_stay_and_noise_is_deselected(method):
    a, b, noise = np.indices((2, 2, 20)).reshape(3, -1)
    frame = pl.DataFrame({"a": a, "b": b.astype(str), "noise": noise, "bad": a ^ b})
    bins = frame.chibin.fit(target="bad", method=method, categorical="b")
    assert (bins["a"].cuts, len(bins["b"].groups), bins["noise"].cuts) == ([0], 2, [])
    assert "deselected" in bins["noise"].notes[0]
    assert bins["a"].inconsistency == 0.5
    assert bins.inconsistency(frame, "bad") == 0


def test_data_that_starts_beyond_the_limit_gets_no_worse_and_a_note():
    frame = rows_of((1, 8, 2), (2, 9, 1), (3, 2, 8))
    feature = frame.chibin.fit(target="bad", method=cb.Chi2())["x"]
    assert feature.cuts == [2]
    assert "16.67% inconsistent" in feature.notes[0]


def test_inconsistency_of_a_binning_counts_rows_against_their_majority(loans, bins):
    expected = inconsistency(groups_of(loans.select(bins.index()).rows(), loans["bad"]))
    assert bins.inconsistency(loans.lazy(), "bad") == pytest.approx(expected)
    halves = [loans.head(7000), loans.slice(7000)]
    assert bins.inconsistency(halves, "bad", weight=pl.lit(3)) == pytest.approx(expected)
