import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from polars_chibin.export import saved as storage
from polars_chibin.prebins.levels import counting as levels
from polars_chibin.prebins.numbers import counting as numbers
from polars_chibin.scan import group_sums as joint

FRAME = pl.DataFrame({"x": np.arange(6000), "bad": np.arange(6000) % 3 == 0})


@pytest.mark.parametrize(
    ("module", "limit", "options", "message"),
    [
        (levels, "MAX_LEVELS", {"categorical": "x"}, "'x' has more than 1,000 distinct levels"),
        (numbers, "MAX_DISTINCT", {"method": cb.MDLP(prebins=None)}, "'x'.*prebins=None"),
        (joint, "MAX_CELLS", {"method": cb.Chi2()}, "at most 1,000; use fewer"),
    ],
)
def test_past_a_limit_a_fit_is_refused(monkeypatch, module, limit, options, message):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(cb.ChibinError, match=message):
        FRAME.chibin.fit(target="bad", **options)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (cb.Optimal(prebins=None), "'x'.*at most 2,000 pre-bins"),
        (cb.Optimal(max_bins=90, prebins=2000), "'x'.*lower max_bins or prebins"),
    ],
)
def test_a_search_that_is_too_large_is_refused(method, message):
    with pytest.raises(cb.ChibinError, match=message):
        FRAME.chibin.fit(target="bad", method=method)


def test_a_file_that_is_too_large_is_neither_written_nor_read(bins, monkeypatch, tmp_path):
    bins.save(tmp_path / "bins.json")
    monkeypatch.setattr(storage, "MAX_BYTES", 1000)
    for use in (bins.save, cb.load):
        with pytest.raises(cb.ChibinError, match="over 1,000 bytes"):
            use(tmp_path / "bins.json")


def test_too_many_candidates_for_a_card_are_refused(bins, loans, monkeypatch):
    monkeypatch.setattr("polars_chibin.scorecard.training.MAX_FEATURES", 2)
    with pytest.raises(cb.ChibinError, match="a card takes at most 2"):
        bins.fit_scorecard(loans)


def test_a_report_of_too_many_periods_is_refused(bins, loans, tmp_path):
    with pytest.raises(cb.ChibinError, match="1,001 values, and a report shows at most 1,000"):
        bins.report(tmp_path / "bins.html", loans, by=pl.int_range(pl.len()) % 1001)
