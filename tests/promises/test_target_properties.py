"""For any target and fractional weights, plain and crossed bins are true of their rows."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import polars_chibin as cb
from tests import databases
from tests.helpers import quiet
from tests.promises.test_properties import NUMBERS, OTHERS, fits, tiny_blocks

pytestmark = quiet

TARGETS = {
    "bad": "bad",
    "amount": cb.Continuous("amount"),
    "claims": cb.Poisson("claims", exposure="years"),
}
LIMITS = {
    "max_bins": st.sampled_from([2, 4, None]),
    "alpha": st.sampled_from([None, 0.5, 0.05]),
    "min_bin_size": st.sampled_from([0, 0.03]),
    "trend": st.sampled_from([None, "auto", "monotonic", "ascending", "descending", "peak"]),
    "prebins": st.sampled_from([5, 20]),
}
LIMITED = st.builds(cb.ChiMerge, **LIMITS) | st.builds(cb.Optimal, **LIMITS)
METHODS = LIMITED | st.builds(cb.EqualFrequency, st.integers(1, 8))
SQL_TYPES = [kind for kind in NUMBERS + OTHERS if kind[0] not in (pl.Float16, pl.Int128)]


@st.composite
def samples(draw, types=NUMBERS + OTHERS, methods=METHODS):
    """Draw rows with every target and a second feature `z`, one target's name, and options."""
    frame, options = draw(fits(types, methods))
    rng, rows = np.random.default_rng(draw(st.integers(0, 2**32))), frame.height
    bad, years = frame["bad"].to_numpy(), rng.uniform(0.1, 2, rows)
    claims = rng.poisson(years * (0.2 + 2 * bad))
    claims[:2] = 0, 1
    frame = frame.with_columns(
        amount=draw(st.sampled_from([0, -5, 1e6])) + rng.normal(2 * bad),
        claims=claims,
        years=years,
        w=rng.uniform(0.2, 3, rows),
        z=pl.Series(rng.integers(0, 3, rows) + bad).replace(1, None),
    )
    target = draw(st.sampled_from([*TARGETS]))
    options |= {"special": {"x": [*dict.fromkeys(options["special"])]}, "target": TARGETS[target]}
    return frame, target, options | {"weight": draw(st.sampled_from([None, "w"]))}


def assert_true_of_rows(bins, frame, target, weight, left_out=False):
    """Work out each bin's figures from its rows. Those `left_out` take no part in a score."""
    table, index = bins.table(), frame.select(bins.index()).to_series().to_numpy()
    scores = bins.transform(frame).to_series(-1).to_numpy()
    w = frame[weight].to_numpy() if weight else np.ones(frame.height)
    y = frame[target].cast(float).to_numpy()
    exposure = w * (frame["years"].to_numpy() if target == "claims" else 1)
    assert np.isfinite(scores).all()
    for row in table.iter_rows(named=True):
        own = index == row["index"]
        assert row["count"] == pytest.approx(w[own].sum())
        if row["kind"] != "regular" or not (own := own & np.logical_not(left_out)).any():
            continue
        right = (w * y)[own].sum() / exposure[own].sum()
        if target == "bad" and y[own].std():
            right = np.log((1 / right - 1) / (1 / np.average(y, weights=w) - 1))
        elif target == "bad" or (target == "claims" and not right):
            continue  # the rule for bins without a class, or without events, applies
        assert scores[own] == pytest.approx(right, rel=1e-12, abs=1e-9)


@given(samples())
def test_a_table_is_true_of_its_rows_and_survives_a_file(tmp_path_factory, case):
    frame, target, options = case
    bins = cb.fit(frame, "x", **options)
    assert_true_of_rows(bins, frame, target, options["weight"])
    bins.save(file := tmp_path_factory.getbasetemp() / "target.json")
    assert cb.load(file).table().equals(bins.table())


@given(samples(NUMBERS, LIMITED))
def test_limits_and_trends_hold_for_every_target(case):
    frame, target, options = case
    method = options["method"]
    bins = cb.fit(frame, "x", **options | {"missing": "separate", "categorical": []})
    table = bins.table().filter(kind="regular")
    assert table.height <= (method.max_bins or 20)
    if table.height > 1:
        assert table["count"].min() / table["count"].sum() >= method.min_bin_size - 1e-12
        signs = np.sign(np.diff(table["bad_rate" if target == "bad" else "mean"]))
        most_turns = {None: 20, "auto": 1, "peak": 1}.get(method.trend, 0)
        assert np.count_nonzero(np.diff(signs)) <= most_turns
        assert signs[0] == {"ascending": 1, "descending": -1}.get(method.trend, signs[0])


@given(samples(), st.integers(0, 2**32), st.sampled_from([2**-20, 0.5, 1024]))
def test_row_order_partitions_and_the_scale_of_weights_change_no_bin(case, seed, scale):
    frame, _, options = case
    bins = cb.fit(frame, "x", **options | {"weight": "w"})
    parts = frame.sample(fraction=1, shuffle=True, seed=seed).iter_slices(frame.height // 3 + 1)
    with tiny_blocks(2):
        other = cb.fit([*parts], "x", **options | {"weight": pl.col("w") * scale})
    assert frame.select(other.index()).equals(frame.select(bins.index()))


@given(samples(SQL_TYPES), st.integers(2, 8))
def test_a_crossed_feature_is_true_of_its_rows_in_a_file_and_in_sql(tmp_path_factory, case, most):
    frame, target, options = case
    bins = cb.fit(frame, ["x", "z"], **options)
    cells = frame.select(bins.index())
    guests = np.zeros(frame.height, dtype=bool)
    for feature, index in zip(bins.values(), cells, strict=True):
        kinds = feature.table()["kind"]
        if options["missing"] == "riskiest" and "regular" in kinds:
            guests |= (kinds.gather(index) == "missing").to_numpy()
    assume(not guests.all())
    crossed = bins.cross(frame, "x", "z", max_bins=most).select("x*z")
    assert crossed.summary()["n_bins"][0] <= most
    assert_true_of_rows(crossed, frame, target, options["weight"], guests)
    assert cells.hstack(frame.select(crossed.index())).n_unique() == cells.n_unique()

    crossed.save(file := tmp_path_factory.getbasetemp() / "crossed.json")
    assert cb.load(file).table().equals(crossed.table())
    rows = frame.select("x", "z").unique()
    found = databases.run("duckdb", rows, cb.load(file).to_sql("duckdb", "index").values())
    assert found == rows.select(crossed.index()).rows()
