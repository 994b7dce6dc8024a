"""Whatever the card, polars, SQLite and DuckDB give the same scores and reasons."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import polars_chibin as cb
from tests.cards import assert_scores_alike
from tests.helpers import quiet
from tests.workflow.test_sql_query import scored

# SQLite refuses floats that are nearer to 0.
FLOATS = st.floats(-1e30, 1e30).filter(lambda value: not 0 < abs(value) < 1e-200)
VALUES = {
    pl.Float64: FLOATS,
    pl.Float32: st.floats(width=32, allow_nan=False, allow_infinity=False),
    pl.Int64: st.integers(-(2**63), 2**63 - 1),
    pl.Date: st.dates(),
    pl.String: st.text(max_size=3),
    pl.Boolean: st.booleans(),
}
ROWS = 400


@st.composite
def columns(draw):
    """Draw values to fit on, one more to score, and the options that part them."""
    dtype = draw(st.sampled_from([*VALUES]))
    other, *values = draw(st.lists(VALUES[dtype], min_size=2, max_size=6, unique=True))
    special = values[: draw(st.integers(0, min(1, len(values) - 1)))]
    regular = sorted(values[len(special) :])
    if dtype in (pl.String, pl.Boolean):
        method = cb.Fixed(groups=[group for group in (regular[::2], regular[1::2]) if group])
    else:
        method = cb.Fixed(cuts=regular)
    missing = float("nan") if dtype.is_float() and draw(st.booleans()) else None
    return pl.Series([*values, missing, other], dtype=dtype), method, special


@quiet
@given(st.lists(columns(), min_size=1, max_size=5), st.data())
def test_random_cards(drawn, data):
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    names = [f"x{place}" for place in range(len(drawn))]
    values, methods, special = (
        dict(zip(names, each, strict=True)) for each in zip(*drawn, strict=True)
    )
    train = pl.DataFrame({n: v[random.integers(len(v) - 1, size=ROWS)] for n, v in values.items()})
    train = train.with_columns(bad=random.random(ROWS) < 0.3)
    bins = cb.fit(
        train,
        target="bad",
        overrides=methods,
        special={name: codes for name, codes in special.items() if codes},
        right_closed=data.draw(st.booleans()),
        missing=data.draw(st.sampled_from(["separate", "nearest", "riskiest"])),
        unseen=data.draw(st.sampled_from(["neutral", "riskiest"])),
    )
    if len(names) > 1 and data.draw(st.booleans()):
        bins = bins.cross(train, "x1", "x0")
    # A small pdo gives few distinct points, and so many ties.
    scale = {
        "pdo": data.draw(st.sampled_from([5, 20, 80])),
        "decimals": data.draw(st.integers(0, 3)),
    }
    card = bins.scorecard(-random.uniform(0.2, 1.5, len(bins)), -1, **scale)
    rows = pl.DataFrame({n: v[random.integers(len(v), size=40)] for n, v in values.items()})
    reasons = data.draw(st.integers(0, 6))
    for dialect in ("sqlite", "duckdb"):
        assert_scores_alike(scored(dialect, card, rows, reasons=reasons), card, rows, reasons)
