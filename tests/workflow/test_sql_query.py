"""A card as one query gives the scores, probabilities and reasons of polars."""

import re

import duckdb
import polars as pl
import pytest
import sqlglot

import polars_chibin as cb
from tests import databases
from tests.cards import assert_scores_alike, every_real_set, real_card, tied_card
from tests.workflow.test_sql import assert_same, every_dialect


def scored(dialect, card, rows, **options):
    query = card.to_select(dialect, "loans", keep="id", **options)
    numbered = rows.with_columns(id=pl.int_range(pl.len()))
    return [row[1:] for row in sorted(databases.ask(dialect, numbered, query))]


@every_dialect
@every_real_set
def test_real_sets(dialect, shared, name):
    card, rows = real_card(shared, name, 2 * (name in ("hmeq", "bank_marketing")))
    rows = databases.storable(dialect, rows)
    assert_scores_alike(scored(dialect, card, rows), card, rows)


@every_dialect
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_ties_go_in_card_order_and_the_best_points_are_no_reason(dialect, decimals):
    card, rows = tied_card(("z", "it's", "m"), decimals)
    found = scored(dialect, card, rows)
    assert_scores_alike(found, card, rows)
    reasons = dict(zip(rows.rows(), (row[2:] for row in found), strict=True))
    assert reasons["best", "best", "best"] == (None, None, None, None)
    assert reasons["fair", "best", "poor"] == ("m", "z", None, None)
    assert reasons["fair", "fair", "fair"] == ("z", "it's", "m", None)


@every_dialect
@pytest.mark.parametrize(
    "names",
    [("a", "a_points", "a_gap", "a_place"), ("a b", "a-b", "2", "北京"), ("score", "feature_1")],
)
def test_no_name_is_taken_for_a_step_of_the_query(dialect, names):
    card, rows = tied_card(names)
    assert_scores_alike(scored(dialect, card, rows), card, rows)


@every_dialect
@pytest.mark.parametrize(("reasons", "quote_names"), [(0, True), (1, False), (9, False)])
def test_a_calibrated_card_with_a_crossed_feature(
    dialect, loans, bins, later, reasons, quote_names
):
    chosen = bins.cross(loans, "income", "housing").select(["age", "income*housing", "region"])
    card = chosen.scorecard([-0.8] * 3, -2, odds=20, pdo=40.5).calibrate(loans, 0.03)
    rows = later.head(300)
    found = scored(dialect, card, rows, reasons=reasons, quote_names=quote_names)
    assert_scores_alike(found, card, rows, reasons)
    assert_same(dialect, chosen, rows)


@every_dialect
def test_a_level_that_is_an_error_gets_no_score_and_no_reasons(dialect, loans):
    bins = cb.fit(loans, ["age", "region", "housing"], target="bad", unseen="error")
    bins = bins.cross(loans, "region", "housing").select(["age", "region*housing"])
    rows = pl.DataFrame({"age": 18, "region": ["moon", None], "housing": ["own", "tent"]})
    assert scored(dialect, bins.scorecard([-1, -1], -2), rows) == [(None,) * 6] * 2


def test_the_table_may_be_in_a_schema_and_the_features_are_kept_by_default():
    card, rows = tied_card(("a", "score"))
    with duckdb.connect() as db:
        db.register("given", rows.to_arrow())
        db.execute('CREATE SCHEMA risk; CREATE TABLE risk."new loans" AS SELECT * FROM given')
        found = db.execute(card.to_select("duckdb", "risk.new loans", reasons=1))
        assert [name for name, *_ in found.description] == ["a", "score", "probability", "reason_1"]
        assert_scores_alike([row[1:] for row in found.fetchall()], card, rows, 1)


def test_mistakes_are_refused():
    card, _ = tied_card()
    with pytest.raises(cb.ChibinError, match="makes its own 'Score'"):
        card.to_select("duckdb", "loans", keep=["id", "Score"])
    with pytest.raises(cb.ChibinError, match="needs quotes"):
        card.to_select("duckdb", "loans; DROP TABLE loans", quote_names=False)
    with pytest.raises(ValueError, match="number of reasons"):
        card.to_select("duckdb", "loans", reasons=-1)


# sqlglot does not parse Oracle's IS NAN or Teradata's (CASESPECIFIC), so each gets a card without.
@pytest.mark.parametrize("dialect", ["bigquery", "oracle", "snowflake", "teradata", "tsql"])
def test_another_parser_reads_the_query_of_a_database_that_is_not_run(dialect, loans):
    flags = loans.select("bad", young=pl.col("age") < 30, late=pl.col("late_payments") > 0)
    bins = cb.fit(flags, target="bad").cross(flags, "young", "late")
    card, rows = bins.scorecard([-0.5] * 3, -2), flags.drop("bad").unique(maintain_order=True)
    # Oracle's ROWNUM counts from 1, and its 2d is the double 2.
    query = card.to_select(dialect, "loans", keep="id").replace("ROWNUM", "1")
    (query,) = sqlglot.transpile(re.sub(r"(?<=\d)d\b", "e0", query), dialect, "duckdb")
    found = sorted(databases.ask("duckdb", rows.with_row_index("id"), query))
    assert_scores_alike([row[1:] for row in found], card, rows)
