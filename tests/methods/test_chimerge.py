import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

import polars_chibin as cb
from tests import oracle
from tests.helpers import counts_of, fit_x, quiet, regular, rows_of, textbook

pytestmark = quiet


def random_table(rng, classes):
    table = rng.integers(0, rng.choice([3, 6, 40]), (rng.integers(2, 40), classes))
    table[0] += 1
    return table[table.any(axis=1)]


def fit_table(table, method):
    x, label = np.indices(table.shape)
    frame = pl.DataFrame({"x": x.ravel(), "bad": label.ravel(), "n": table.ravel()})
    frame = frame.with_columns(pl.col("bad").cast(pl.String if table.shape[1] > 2 else int))
    feature = fit_x(frame, weight=cb.Repeats("n"), method=method)["x"]
    classes = ["good", "bad"] if table.shape[1] == 2 else map(str, range(table.shape[1]))
    return regular(feature).select(*classes).rows()


@pytest.mark.parametrize("statistic", ["pearson", "yates", "kerber"])
@pytest.mark.parametrize("classes", [2, 3, 5])
def test_agrees_with_a_slow_textbook_chimerge(classes, statistic):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = random_table(rng, classes)
        method = textbook(
            statistic=statistic,
            alpha=[None, 0.5, 0.05][seed % 3],
            max_bins=[None, 3, 6, 10][seed % 4],
            min_bins=[1, 3][seed % 5 == 0],
        )
        bins = [*map(tuple, table.tolist())]
        assert fit_table(table, method) == oracle.chimerge(
            oracle.Counts(bins, statistic), bins, method
        )


@pytest.mark.parametrize("trend", [None, "ascending", "descending", "monotonic", "peak", "valley"])
def test_agrees_with_the_oracle_under_all_limits(trend):
    splits = 0
    for seed in range(150 if trend not in ("peak", "valley") else 50):
        rng = np.random.default_rng(seed)
        method = cb.ChiMerge(
            max_bins=int(rng.integers(1, 8)),
            alpha=[None, 0.3][seed % 2],
            min_bin_size=rng.choice([0, 0.05, 0.2]),
            min_class_count=int(rng.choice([0, 1, 5])),
            trend=trend,
        )
        bins = [*map(tuple, (table := random_table(rng, 2)).tolist())]
        kind, found = oracle.Counts(bins), fit_table(table, method)
        assert found == oracle.chimerge(kind, bins, method), seed
        assert len(found) == 1 or oracle.is_allowed_split(kind, found, method), seed
        splits += len(found) > 1
    assert splits > seed / 3


def test_the_defaults_agree_with_the_oracle_on_loans(loans, bins):
    options = {"target": "bad", "special": {"income": [-1]}}
    for name, prebins in loans.chibin.fit(
        method=textbook(alpha=None, prebins=100), **options
    ).items():
        kind = oracle.Counts(prebins.table().select("good", "bad").rows())
        slow = oracle.chimerge(
            kind, counts_of(prebins), cb.ChiMerge(), ordered=prebins.groups is None
        )
        assert counts_of(bins[name]) == slow, name


def test_yates_is_scipys():
    method = textbook(max_bins=1, statistic="yates")
    history = fit_x(rows_of((1, 30, 7), (2, 20, 15)), method=method)["x"].history()
    assert history["chi2"].item() == pytest.approx(chi2_contingency([[30, 7], [20, 15]]).statistic)


def test_history_ends_at_the_bins(bins):
    income = bins["income"]
    history = income.history()
    assert history.columns == ["n_bins", "chi2", "reason", "iv"]
    assert history["n_bins"].diff().drop_nulls().eq(-1).all()
    assert history["n_bins"][-1] == len(income.cuts) + 1
    assert history["iv"][-1] == pytest.approx(income.iv)
    assert {"trend", "alpha"} <= set(history["reason"])


def test_history_gives_each_pairs_statistic():
    feature = fit_x(rows_of((1, 90, 10), (2, 88, 12), (3, 50, 50)), method=textbook(max_bins=1))
    pearson = oracle.Counts([(1, 1)]).statistic
    expected = [pearson((90, 10), (88, 12)), pearson((178, 22), (50, 50))]
    assert feature["x"].history().select("chi2", "reason").rows() == [
        (float(expected[0]), "alpha"),
        (float(expected[1]), "max_bins"),
    ]


@pytest.mark.parametrize(
    ("trend", "rates"), [("peak", (10, 30, 50, 20)), ("valley", (50, 30, 10, 40))]
)
def test_a_turn_is_kept(trend, rates):
    frame = rows_of(*((i, 10 * (100 - rate), 10 * rate) for i, rate in enumerate(rates)))
    bins = fit_x(frame, method=cb.ChiMerge(trend=trend))
    assert bins["x"].cuts == [0, 1, 2]
    assert bins.summary()["trend"].item() == trend


def test_a_size_of_exactly_the_limit_is_enough():
    frame = rows_of((1, 2, 5), (2, 88, 5))
    assert fit_x(frame, method=cb.ChiMerge(min_bin_size=0.07))["x"].cuts == [1]
    assert fit_x(frame, method=cb.ChiMerge(min_bin_size=0.071))["x"].cuts == []
