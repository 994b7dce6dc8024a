"""Properties of fits over generated types, values, weights, methods and options."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from hypothesis import assume, given
from hypothesis import strategies as st

import polars_chibin as cb
from polars_chibin.prebins.numbers import counting, sieve
from polars_chibin.scan import blocks, passes
from tests import databases
from tests.helpers import (
    assert_labels_true,
    assert_meets_limits,
    assert_reproduces_table,
    fit_x,
    quiet,
    textbook,
)

pytestmark = quiet

NUMBERS = [
    (pl.Float64, st.floats()),
    (pl.Float64, st.integers(-50, 50).map(lambda n: n / 10)),
    (pl.Float32, st.floats(width=32)),
    (pl.Float16, st.floats(width=16)),
    (pl.Int8, st.integers(-128, 127)),
    (pl.Int64, st.integers(-(2**63), 2**63 - 1)),
    (pl.UInt64, st.integers(0, 2**64 - 1)),
    (pl.Int128, st.integers(-(2**127), 2**127 - 1)),
    (pl.Decimal(38, 3), st.decimals(-(10**24), 10**24, places=3)),
]
OTHERS = [
    (pl.Date, st.dates()),
    (pl.Datetime("us"), st.datetimes()),
    (pl.Time, st.times()),
    (pl.Duration("ms"), st.integers(-(10**13), 10**13)),
    (
        pl.Datetime("ns", "Europe/Paris"),
        st.integers(-(2**62), 2**62).map(lambda n: n // 1000 * 1000),
    ),
    (pl.String, st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)),
    (pl.Categorical, st.sampled_from(["a", "b", "a, b", "missing", "", "a or b", "and 3 more"])),
    (pl.Boolean, st.booleans()),
]
PREBINS = st.sampled_from([2, 5, 20, None])
LIMITS = {
    "max_bins": st.sampled_from([2, 3, 5, None]),
    "alpha": st.sampled_from([None, 0.5, 0.05]),
    "min_bin_size": st.sampled_from([0, 0.01, 0.2]),
    "min_class_count": st.sampled_from([0, 1, 3]),
    "trend": st.sampled_from([None, "monotonic", "ascending", "descending", "peak", "valley"]),
    "prebins": PREBINS,
}
LIMITED = st.builds(cb.ChiMerge, **LIMITS) | st.builds(cb.Optimal, **LIMITS)
METHODS = st.one_of(
    LIMITED,
    st.sampled_from(
        [cb.MDLP, cb.CAIM, cb.CACC, cb.Ameva, cb.Chi2, cb.ModifiedChi2, cb.ExtendedChi2]
    ).flatmap(lambda kind: st.builds(kind, prebins=PREBINS)),
    st.builds(cb.EqualFrequency, st.integers(1, 14)),
    st.builds(cb.EqualWidth, st.integers(1, 14)),
)


@st.composite
def fits(draw, types=NUMBERS + OTHERS, methods=METHODS, *, codes=True):
    """Draw a frame of `x`, `bad` and whole weights `w`, and options to fit it with."""
    dtype, values = draw(st.sampled_from(types))
    pool = pl.Series("x", draw(st.lists(values, min_size=1, max_size=25)), dtype=dtype)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([2, 10, 60, 300]))
    pool = pool.extend_constant(None, draw(st.integers(0, 2)))
    picks = rng.integers(0, len(pool), rows)
    bad = rng.random(rows) < rng.beta(0.6, 0.8, len(pool))[picks]
    weights = rng.integers(0, draw(st.sampled_from([2, 6])), rows)
    bad[:2], weights[:2] = (False, True), 1
    special = [
        value for value in pool[: draw(st.integers(0, 2))] if value is not None and value == value
    ]
    options = {
        "method": draw(methods),
        "special": special,
        "missing": draw(st.sampled_from(["separate", "nearest", "riskiest"])),
        "unseen": draw(st.sampled_from(["neutral", "riskiest", "error"])),
        "right_closed": draw(st.booleans()),
        "categorical": ["x"] * (codes and draw(st.integers(0, 5)) == 5),
    }
    return pl.DataFrame({"x": pool.gather(picks), "bad": bad, "w": weights}), options


@contextmanager
def tiny_blocks(threads):
    """Make small frames take the paths of large ones: many blocks, grids, sieves and threads."""
    with (
        patch.object(blocks, "BLOCK_ROWS", 37),
        patch.object(counting, "_FEW_VALUES", 0),
        patch.multiple(counting, _SIEVE_ROWS=20, _HELD_NUMBERS=60),
        patch.object(sieve, "_LEAST_CAUGHT", 0),
        patch.multiple(passes, _THREADED_ROWS=0, _THREADED_CELLS=0),
        patch.object(pl, "thread_pool_size", lambda: threads),
    ):
        yield


@given(fits(methods=LIMITED))
def test_the_limits_hold(case):
    frame, options = case
    method, options = (
        options["method"],
        options | {"missing": "separate", "weight": cb.Repeats("w")},
    )
    prebins = fit_x(frame, **options | {"method": textbook(alpha=None, prebins=method.prebins)})
    assert_meets_limits(fit_x(frame, **options)["x"], method, prebins["x"])


@given(fits())
def test_expressions_table_and_a_reloaded_file_agree(case):
    frame, options = case
    bins = fit_x(frame, weight="w", **options)
    with tempfile.TemporaryDirectory() as folder:
        bins.save(Path(folder, "bins.json"))
        loaded = cb.load(Path(folder, "bins.json"))
    assert loaded["x"].table().equals(bins["x"].table())
    assert loaded.summary().equals(bins.summary())
    assert_reproduces_table(loaded, frame.filter(pl.col("w") > 0), "bad", "w")
    assert bins.refit(frame, weight="w").table().equals(bins.table())


@given(fits([kind for kind in NUMBERS + OTHERS if kind[0] not in (pl.Float16, pl.Int128)]))
def test_sql_agrees(case):
    frame, options = case
    bins, rows = fit_x(frame, **options), frame.select("x").unique()
    # SQL refuses cuts with nanoseconds, which equal widths of such a column have.
    nanoseconds = frame["x"].dtype in (pl.Time, pl.Datetime("ns", "Europe/Paris"))
    assume(not (nanoseconds and isinstance(options["method"], cb.EqualWidth)))
    expected = rows.select(bins.index()).rows()
    assert databases.run("duckdb", rows, bins.to_sql("duckdb", "index").values()) == expected


@given(fits(), st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 4))
def test_order_chunks_partitions_and_threads_change_nothing(case, seed, parts, threads):
    frame, options = case
    bins = fit_x(frame, weight="w", **options)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed) if seed % 2 else frame.sort("x")
    slices = list(shuffled.iter_slices(frame.height // parts + 1))
    with tiny_blocks(threads):
        assert fit_x([part.lazy() for part in slices], weight="w", **options) == bins
        assert fit_x(pl.concat(slices, rechunk=False), weight="w", **options) == bins


@given(fits())
def test_repeats_and_counts_equal_repeated_rows(case):
    frame, options = case
    repeated = fit_x(frame[np.repeat(np.arange(frame.height), frame["w"])], **options)
    counted = cb.fit_counts(frame.chibin.counts("x", target="bad", weight="w"), **options)
    assert counted.table().equals(repeated.table())
    weighted = fit_x(frame, weight=cb.Repeats("w"), **options)
    assert weighted.table().equals(repeated.table())
    assert weighted.summary().equals(repeated.summary())


@given(fits(NUMBERS, codes=False))
def test_a_label_is_true_of_its_values(case):
    frame, options = case
    assert_labels_true(fit_x(frame.head(150), **options), frame)
