"""JPMML gives what polars gives, or the card is refused."""

import datetime as dt
import shutil
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from jpmml_evaluator import make_evaluator
from jpmml_evaluator.py4j import Py4JBackend

import polars_chibin as cb
from tests.cards import assert_scores_alike, every_real_set, real_card, tied_card
from tests.helpers import fit_x, quiet, rows_of
from tests.workflow.test_sql import COLUMNS, LEVELS, fixed

REFUSED = {
    "Int64": "cannot tell -9223372036854775808 from its neighbours",
    "long Decimal": "cannot tell -1234567890123456.783 from its neighbours",
    "zoned": "no timestamps with a time zone",
    "Duration": "no durations",
}


@pytest.fixture(scope="module")
def java():
    """Start Java in a process of its own, where it leaves Python's signal handlers alone."""
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    backend = Py4JBackend()
    with backend.gateway.java_process as process:
        yield backend
        Py4JBackend.destroyGateway()
        process.terminate()


@pytest.fixture
def jpmml(java, tmp_path):
    """Score rows with a card's PMML."""

    def given(value):
        return (
            str(value).replace(" ", "T")
            if isinstance(value, dt.date | dt.time | Decimal)
            else value
        )

    def run(card, rows, reasons=4):
        card.to_pmml(path := tmp_path / "card.pmml", reasons)
        evaluator = make_evaluator(str(path), java).verify()
        names = ["score", "probability", *(f"reason_{rank + 1}" for rank in range(reasons))]
        assert [field.getName() for field in evaluator.getOutputFields()][-len(names) :] == names
        results = (
            evaluator.evaluate({n: given(v) for n, v in row.items()}, nan_as_missing=False)
            for row in rows.rows(named=True)
        )
        return [tuple(result[name] for name in names) for result in results]

    return run


def assert_same_bins(jpmml, bins, rows):
    card = bins.scorecard([-1.0], -2.0, decimals=4)
    assert_scores_alike(jpmml(card, rows), card, rows)


@every_real_set
@pytest.mark.parametrize("decimals", [0, 2])
def test_real_sets(jpmml, shared, name, decimals):
    card, rows = real_card(shared, name, decimals)
    assert any("*" in feature for feature in card.bins)
    assert_scores_alike(jpmml(card, rows), card, rows)


@pytest.mark.parametrize("right_closed", [True, False])
@pytest.mark.parametrize("kind", COLUMNS)
def test_values_on_and_beside_cuts(jpmml, kind, right_closed):
    values, dtype, *places = COLUMNS[kind]
    cuts, special = ([values[i] for i in each] for each in places)
    # Each value has a bad rate of its own, and rows enough for a special bin to score it.
    frame = rows_of(*((v, 50, 10 + 20 * i) for i, v in enumerate([*values, None])), dtype=dtype)
    bins = fit_x(frame, method=cb.Fixed(cuts=cuts), special=special, right_closed=right_closed)
    rows = pl.DataFrame({"x": pl.Series([*values, None], dtype=dtype)})
    if kind in REFUSED:
        with pytest.raises(cb.ChibinError, match=f"'x' cannot be written in PMML.*{REFUSED[kind]}"):
            assert_same_bins(jpmml, bins, rows)
    else:
        assert_same_bins(jpmml, bins, rows)


@pytest.mark.parametrize("right_closed", [True, False])
@pytest.mark.parametrize("fitted", [pl.Float32, pl.Int64, pl.Decimal(9, 2)])
def test_any_type_of_number_can_be_scored(jpmml, fitted, right_closed):
    frame = rows_of((-9, 50, 90), (0, 50, 10), (1, 50, 30), (3, 50, 50), (None, 50, 70))
    frame = frame.cast({"x": fitted})
    bins = fit_x(frame, method=cb.Fixed(cuts=[0.1, 2.5]), special=[-9], right_closed=right_closed)
    values = [-9, -0.0, 0.1, float(np.float32(0.1)), 0.10000001, 2.5, 3, np.nan, np.inf]
    assert_same_bins(jpmml, bins, pl.DataFrame({"x": pl.Series(values, dtype=pl.Float64)}))


@pytest.mark.parametrize("size", [1, 3, 16])
def test_levels_that_look_alike_or_like_markup_stay_apart(jpmml, size):
    levels = [*LEVELS, "<b>&amp;</b>", "]]>", 'say "no"', "two  spaces"]
    frame = rows_of(*((level, 40, i + 5) for i, level in enumerate([*levels, None])))
    groups = [levels[start : start + size] for start in range(0, len(levels), size)]
    rows = pl.DataFrame({"x": [*levels, None, "new", "a  ", "Á", "x y", "two spaces"]})
    assert_same_bins(jpmml, fit_x(frame, method=cb.Fixed(groups=groups)), rows)


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_ties_go_in_card_order_and_the_best_points_are_no_reason(jpmml, decimals):
    card, rows = tied_card(("z", "<a & b>", "m"), decimals)
    found = jpmml(card, rows)
    assert_scores_alike(found, card, rows)
    reasons = dict(zip(rows.rows(), (row[2:] for row in found), strict=True))
    assert reasons["best", "best", "best"] == (None, None, None, None)
    assert reasons["fair", "best", "poor"] == ("m", "z", None, None)
    assert reasons["fair", "fair", "fair"] == ("z", "<a & b>", "m", None)


@pytest.mark.parametrize("reasons", [0, 1, 9])
def test_a_calibrated_card_of_codes_flags_and_one_bin(jpmml, loans, later, reasons):
    extra = {"young": pl.col("age") < 30, "code": pl.col("late_payments").clip(0, 3) / 2}
    train, rows = loans.with_columns(**extra), later.head(200).with_columns(**extra)
    names, lone = ["young", "code", "month", "amount"], {"amount": cb.Fixed(cuts=[])}
    bins = cb.fit(train, names, target="bad", categorical="code", overrides=lone)
    card = bins.cross(train, "young", "code").scorecard([-0.5] * 5, -2, odds=20, pdo=40.5)
    card, rows = card.calibrate(train, 0.03), rows.select(names)
    assert_scores_alike(jpmml(card, rows, reasons), card, rows, reasons)


@quiet
def test_a_joint_card(jpmml, shared):
    rows = pl.read_parquet(shared / "data" / "hmeq.parquet")
    card = cb.fit_joint_scorecard(rows, target="BAD", pairs=3, decimals=1)
    rows = rows.select({name for each in card.bins.values() for name in each.columns}).head(500)
    assert_scores_alike(jpmml(card, rows), card, rows)


def test_a_level_that_is_an_error_gets_no_score(jpmml, loans):
    bins = cb.fit(loans, ["region", "housing"], target="bad", unseen="error")
    crossed = bins.cross(loans, "region", "housing").select("region*housing")
    rows = pl.DataFrame({"region": ["north", "moon", None], "housing": [None, "own", "tent"]})
    for card in (bins.scorecard([-1, -1], -2), crossed.scorecard([-1], -2)):
        assert_scores_alike(jpmml(card, rows[0]), card, rows[0])
        for place in (1, 2):
            with pytest.raises(Exception, match="UndefinedResultException"):
                jpmml(card, rows[place])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tied_card(["score"])[0], "no input can be named 'score'"),
        (lambda: tied_card(["reason_4"])[0], "no input can be named 'reason_4'"),
        (lambda: tied_card([""])[0], "no input can be named ''"),
        (lambda: tied_card(["a\x07"])[0], r"XML cannot hold the character '\\x07'"),
        (lambda: fit_x(rows_of(("\0", 9, 9))).scorecard([-1], 0), "XML cannot hold"),
        (
            lambda: fixed([0, 1], pl.Date, ["10000-01-01"])[1].scorecard([-1], 0),
            "outside the years",
        ),
    ],
)
def test_a_refused_card_leaves_the_old_file(tmp_path, make, cause):
    (path := tmp_path / "card.pmml").write_text("old")
    with pytest.raises(cb.ChibinError, match=f"cannot be written in PMML: .*{cause}"):
        make().to_pmml(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_document_is_a_scorecard_whose_points_are_the_tables(tmp_path):
    card, _ = tied_card()
    card.to_pmml(tmp_path / "card.pmml")
    root = ElementTree.parse(tmp_path / "card.pmml").getroot()
    assert (root.tag, root.get("version")) == ("{http://www.dmg.org/PMML-4_4}PMML", "4.4")
    points = [int(each.get("partialScore")) for each in root.iterfind("{*}Scorecard//{*}Attribute")]
    assert sorted(points) == sorted(card.table()["points"])
