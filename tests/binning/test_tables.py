import math
import pickle
import re

import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from tests.helpers import fit_x, rows_of


def test_every_column_of_the_table():
    table = fit_x(rows_of((1, 60, 10), (2, 20, 20), (None, 20, 10)))["x"].table()
    assert table.row(1, named=True) == pytest.approx(
        {
            **{"feature": "x", "index": 1, "bin": "(1, inf)", "kind": "regular", "count": 40},
            **{"share": 40 / 140, "good": 20, "bad": 20, "bad_rate": 0.5, "woe": math.log(0.4)},
            **{"iv": -0.3 * math.log(0.4), "lift": 1.75, "ks": 0.05, "lower": 1, "upper": None},
        }
    )
    assert table.columns[:6] == ["feature", "index", "bin", "kind", "count", "share"]
    assert table["kind"].to_list() == ["regular", "regular", "missing"]


def test_the_summary_measures_the_woe_as_a_score(loans, bins):
    summary, good = bins.summary(), loans["bad"] == 0
    assert summary.columns == [
        "feature",
        "n_bins",
        "iv",
        "gini",
        "ks",
        "p_value",
        "trend",
        "missing_share",
        "notes",
    ]
    assert summary["iv"].is_sorted(descending=True)
    for row in summary.iter_rows(named=True):
        woe = bins.transform(loans)[row["feature"] + "_woe"]
        assert row["gini"] == pytest.approx(2 * roc_auc_score(good, woe) - 1)
        assert row["ks"] == pytest.approx(ks_2samp(woe.filter(good), woe.filter(~good)).statistic)
        assert row["iv"] == pytest.approx(bins[row["feature"]].table()["iv"].sum())


def test_levels_are_listed(bins):
    table = bins["region"].table()
    assert table.schema["levels"] == pl.List(pl.String)
    assert table["levels"].to_list() == [*bins["region"].groups, [], []]


def test_a_binning_is_a_read_only_mapping(loans, bins):
    other = loans.with_columns(extra="age").chibin.fit(["income", "extra"], target="bad")
    both = bins | other
    assert list(both) == [*bins, "extra"]
    assert both["income"] == other["income"] != bins["income"]
    assert pickle.loads(pickle.dumps(both)) == both
    with pytest.raises(KeyError, match="did you mean 'age'"):
        bins["Age"]
    with pytest.raises(TypeError):
        bins["age"] = other["extra"]
    bins["age"].cuts.clear()
    assert bins["age"].cuts


def test_pickles_hold_the_saved_form_and_name_no_class(bins):
    for thing in (bins, bins["age"], bins.scorecard([-1] * len(bins), -2)):
        content = pickle.dumps(thing)
        assert re.findall(rb"polars_chibin\.[\w.]+", content) == [b"polars_chibin.pickles"]
        assert pickle.loads(content) == thing
