"""Files that release 0.1.0 saved, with the tables and scores that it gave for them."""

import json
from pathlib import Path

import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import quiet

FOLDER = Path(__file__).parents[1] / "fixtures" / "v1"
TABLES = json.loads((FOLDER / "tables.expected").read_text(encoding="utf-8"))
ROWS = pl.read_parquet(FOLDER / "scores.parquet")  # inputs, then outputs as `<file>:<column>`


@quiet
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_opens_whole_and_scores_as_it_did(name, saved_again, tmp_path):
    saved, expected = cb.load(FOLDER / f"{name}.json"), TABLES[name]
    if saved_again:
        saved.save(tmp_path / "again.json")
        saved = cb.load(tmp_path / "again.json")
    bins = getattr(saved, "bins", saved)
    table = bins.table()
    assert table["bin"].to_list() == expected["bin"]
    assert table["count"].to_list() == expected["count"]
    assert set(expected["notes"]) <= {note for feature in bins.values() for note in feature.notes}
    outputs = [*bins.index(), *(labels.cast(pl.String) for labels in bins.cut())]
    if "woe" in expected:
        # Logarithms may differ in their last digit between processors.
        assert table["woe"].to_list() == pytest.approx(expected["woe"], rel=1e-14, abs=0)
        assert table["iv"].to_list() == pytest.approx(expected["iv"], rel=1e-14, abs=0)
        outputs += bins.woe()
    if saved is not bins:
        outputs += [*saved.points(), saved.score()]
    for column in ROWS.select(outputs):
        then = ROWS[f"{name}:{column.name}"].to_list()
        is_woe = column.name.endswith("_woe")
        assert column.to_list() == (pytest.approx(then, rel=1e-14, abs=0) if is_woe else then)


def test_weights_that_were_not_named_are_asked_for(loans):
    with pytest.raises(cb.ChibinError, match="give weight="):
        cb.load(FOLDER / "fractional_weights.json").select("housing").refit(loans)


def test_a_refresh_takes_missing_rows_out_of_the_riskiest_bin(loans):
    income = cb.load(FOLDER / "policies.json").select("income")
    assert income.table()["bin"][0].endswith("or missing")
    woe = income.refit(loans, target="bad").table()["woe"]
    assert (len(woe), woe[-1]) == (income.table().height + 1, woe[0])
