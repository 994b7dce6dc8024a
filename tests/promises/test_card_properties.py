"""Whatever the rows, fitted and joint cards agree with statsmodels, scikit-learn and engines."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import polars_chibin as cb
from tests.cards import assert_scores_alike
from tests.helpers import assert_reproduces_table, quiet
from tests.workflow.test_pmml import java, jpmml  # noqa: F401
from tests.workflow.test_sql_query import scored

pytestmark = quiet
fewer = settings(max_examples=max(settings().max_examples // 3, 1))  # an example is a whole model

VALUES = {
    "floats": lambda code: code / 8,
    "integers": lambda code: code * 1000,
    "dates": lambda code: dt.date(2024, 1, 1) + dt.timedelta(code),
    "levels": lambda code: f"L'{code // 3}",
    "flags": lambda code: code > 0,
}


@st.composite
def samples(draw):
    """Draw rows in which `a` and `b` may interact, and options to fit them with."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([150, 600, 2000]))
    normals, columns, special = rng.normal(size=(3, rows)), {}, {}
    eta = rng.normal(size=3) @ normals + draw(st.integers(-3, 0))
    eta += draw(st.sampled_from([0, 1.5])) * np.sign(normals[0] * normals[1])
    for name, normal in zip("abc", normals, strict=True):
        value = VALUES[draw(st.sampled_from([*VALUES]))]
        blank = rng.random(rows) < draw(st.sampled_from([0, 0.01, 0.3]))
        codes = np.ceil(normal * 5).astype(int).tolist()
        columns[name] = [None if b else value(code) for code, b in zip(codes, blank, strict=True)]
        special[name] = [value(-5)] * draw(st.booleans())
        eta += blank * rng.normal()
    bad = rng.random(rows) < 1 / (1 + np.exp(-eta))
    bad[:2] = False, True
    weights = rng.uniform(0.2, 3, rows) if draw(st.booleans()) else None
    frame = pl.DataFrame(columns).with_columns(bad=bad, w=1.0 if weights is None else weights)
    return frame, {
        "target": "bad",
        "weight": None if weights is None else "w",
        "special": special,
        "missing": draw(st.sampled_from(["separate", "nearest", "riskiest"])),
        "unseen": draw(st.sampled_from(["neutral", "riskiest"])),
        "right_closed": draw(st.booleans()),
    }


def assert_sound(card, frame, file):
    """Check the card's counts and AUC, and the scores of its file in SQLite."""
    assert_reproduces_table(card.bins, frame, "bad", "w")
    auc = roc_auc_score(
        frame["bad"], -frame.select(card.score())["score"], sample_weight=frame["w"]
    )
    assert card.performance(frame)["auc"][0] == pytest.approx(auc)
    card.save(file)
    assert cb.load(file) == card
    rows = frame.select("a", "b", "c").head(30)
    rows = pl.concat([rows, rows.with_columns(a=None), rows.clear(1)], how="vertical_relaxed")
    assert_scores_alike(scored("sqlite", cb.load(file), rows, reasons=2), card, rows, 2)


@fewer
@given(samples(), st.booleans())
def test_a_fitted_card(tmp_path_factory, case, crossed):
    frame, options = case
    bins = cb.fit(frame, ["a", "b", "c"], method=cb.ChiMerge(trend="auto"), **options)
    try:
        card = (bins.cross(frame, "a", "b") if crossed else bins).fit_scorecard(frame, decimals=4)
    except cb.NothingToSelectError:
        reject()
    woe = sm.add_constant(frame.select(card.bins.woe()).to_numpy())
    bad, weights = frame["bad"].cast(float).to_numpy(), frame["w"].to_numpy()
    model = sm.GLM(bad, woe, sm.families.Binomial(), var_weights=weights).fit(tol=1e-12)
    terms = card.coefficients()
    assert terms["coefficient"].to_numpy() == pytest.approx(model.params, rel=1e-5, abs=1e-6)
    assert terms["coefficient"][1:].max() < 0
    chances = frame.select(card.probability()).to_series().to_numpy()
    assert chances == pytest.approx(model.fittedvalues, rel=1e-3)
    assert_sound(card, frame, tmp_path_factory.getbasetemp() / "fitted.json")


@fewer
@given(samples(), st.integers(2, 8), st.sampled_from([None, None, "ascending", "auto"]))
def test_a_joint_card(tmp_path_factory, case, max_bins, trend):
    frame, options = case
    options |= {"max_bins": max_bins, "trend": trend, "pairs": 2 * (max_bins > 2), "decimals": 2}
    try:
        card = cb.fit_joint_scorecard(frame, ["a", "b", "c"], **options)
    except cb.NothingToSelectError:
        reject()
    chances = frame.select(card.probability()).to_series()
    gap = np.average(chances - frame["bad"], weights=frame["w"])
    assert -1e-3 < gap < (1 if options["missing"] == "riskiest" else 1e-3)
    for name, feature in card.bins.items():
        own = card.table().filter(feature=name)
        points = own.filter(kind="regular")["points"]
        assert len(points) <= max_bins
        if trend == "ascending" and name in frame and feature.cuts:
            assert points.is_sorted(descending=True)
        for kind in ("missing", "unseen"):
            if options[kind] == "riskiest" and len(points):
                assert (own.filter(kind=kind)["points"] == points.min()).all()
    assert_sound(card, frame, tmp_path_factory.getbasetemp() / "joint.json")


@settings(max_examples=max(settings().max_examples // 20, 1))  # Java takes long to read a model
@given(samples())
def test_a_joint_card_in_pmml(jpmml, case):  # noqa: F811
    frame, options = case
    try:
        card = cb.fit_joint_scorecard(frame, ["a", "b", "c"], pairs=2, **options)
    except cb.NothingToSelectError:
        reject()
    rows = frame.select("a", "b", "c").head(20)
    rows = pl.concat([rows, rows.clear(1)])
    assert_scores_alike(jpmml(card, rows, 2), card, rows, 2)
