import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from tests import oracle
from tests.helpers import counts_of, fit_x, quiet, with_signal

pytestmark = quiet


@pytest.mark.parametrize("trend", [None, "ascending", "descending", "monotonic", "peak", "valley"])
def test_is_exact_over_its_candidates(trend):
    for seed in range(50):
        rng = np.random.default_rng(seed)
        table = rng.integers(0, rng.choice([4, 30]), (rng.integers(2, 9), 2))
        table[~table.any(axis=1)] = 1
        missing = rng.integers(1, 20, 2)
        method = cb.Optimal(
            max_bins=[None, 1, 2, 3, 4][seed % 5],
            min_bin_size=rng.choice([0, 0.1]),
            min_class_count=int(rng.choice([0, 1, 3])),
            trend=trend,
            alpha=[None, None, 0.3][seed % 3],
        )
        good, bad = np.vstack([table, missing]).T
        counts = pl.DataFrame({"x": [*range(len(table)), None], "good": good, "bad": bad})
        feature = cb.fit_counts(counts, method=method)["x"]
        bins, found = [*map(tuple, table.tolist())], counts_of(feature)
        kind = oracle.Counts(bins, others=[missing])
        assert len(found) == 1 or oracle.is_allowed_split(kind, found, method), seed
        best = oracle.best_gain(kind, bins, method)
        assert feature.table()["iv"][:-1].sum() == pytest.approx(best, abs=1e-12), seed


@pytest.mark.parametrize("trend", ["ascending", "descending"])
def test_is_exact_where_a_floor_puts_a_cut_inside_a_run_of_goods(trend):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        bad = np.r_[rng.random(9) < np.linspace(0.1, 0.8, 9), True, True]
        bad[0] = False
        bad = bad if trend == "ascending" else bad[::-1]
        method = cb.Optimal(
            max_bins=3, min_bin_size=[0, 0.2, 0.3][seed % 3], min_class_count=1, trend=trend
        )
        feature = fit_x(pl.DataFrame({"x": range(len(bad)), "bad": bad}), method=method)["x"]
        bins = [(int(not flag), int(flag)) for flag in bad]
        best = oracle.best_gain(oracle.Counts(bins), bins, method)
        assert feature.iv == pytest.approx(best, abs=1e-12), seed


def test_refining_comes_close_to_a_search_of_every_value():
    frame = with_signal(np.random.default_rng(0).lognormal(size=1200))
    every, refined = (fit_x(frame, method=cb.Optimal(prebins=p))["x"].iv for p in (None, "auto"))
    assert every >= refined >= 0.995 * every


def test_needs_two_classes(loans):
    with pytest.raises(cb.ChibinError, match="needs two classes"):
        loans.chibin.fit("age", target="region", method=cb.Optimal())
