"""Large columns are counted on grids that depend on the order of rows. The bins must not."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_chibin as cb
from polars_chibin.fitting.options import Options
from polars_chibin.prebins.numbers.counting import NumberSums
from polars_chibin.prebins.numbers.sieve import Sieve
from polars_chibin.scan.frames import require_frame
from polars_chibin.scan.passes import scan
from polars_chibin.scan.source import Source
from tests.helpers import assert_reproduces_table, fit_x, python, quiet, textbook, with_signal

ROWS = 700_000
SHAPES = {
    "lognormal": lambda r: r.lognormal(size=ROWS),
    "Cauchy": lambda r: r.standard_cauchy(ROWS).astype(np.float32),
    "over 600 decades": lambda r: 10.0 ** r.uniform(-300, 300, ROWS) * r.choice([-1, 1], ROWS),
    "narrow": lambda r: 1 + r.integers(0, 50_000, ROWS) * 2.0**-52,
    "heaped": lambda r: np.where(
        r.random(ROWS) < 0.4, r.integers(0, 60, ROWS) / 7, r.gamma(2, 2, ROWS)
    ),
    "infinite": lambda r: np.where(r.random(ROWS) < 0.1, np.inf, r.normal(size=ROWS)),
    "unsigned": lambda r: r.integers(0, 2**64, ROWS, dtype=np.uint64),
    "past 64 bits": lambda r: pl.Series(
        [n << 30 for n in r.integers(0, 2**62, ROWS).tolist()], dtype=pl.Int128
    ),
    "cents": lambda r: pl.Series(r.lognormal(8, 1, ROWS)).cast(pl.Decimal(38, 2)),
    "nanoseconds": lambda r: pl.Series(1_700_000_000 * 10**9 + r.integers(0, 10**13, ROWS)).cast(
        pl.Datetime("ns")
    ),
}


@quiet
@pytest.mark.parametrize("shape", SHAPES)
def test_order_and_partitions_change_no_prebin(shape):
    frame = with_signal(SHAPES[shape](np.random.default_rng(0)))
    options = {"method": textbook(alpha=None, prebins=100), "right_closed": len(shape) % 2 == 0}
    bins = fit_x(frame, **options)
    assert_reproduces_table(bins, frame, "bad")
    ordered = frame.sort("x")
    for rows in (
        ordered,
        ordered.reverse().lazy(),
        frame.sort("bad"),
        [*ordered.iter_slices(90_001)],
    ):
        assert fit_x(rows, **options) == bins
    assert (
        cb.fit_counts(frame.chibin.counts("x", target="bad"), **options)
        .table()
        .equals(bins.table())
    )


@quiet
@pytest.mark.parametrize("shape", ["lognormal", "Cauchy", "unsigned", "past 64 bits", "cents"])
def test_rows_that_skip_the_sort_are_counted_where_expressions_put_them(shape, monkeypatch):
    rng, sifted, add = np.random.default_rng(0), [], Sieve.add
    monkeypatch.setattr(Sieve, "add", lambda *given: sifted.append(add(*given)))
    x = pl.Series(SHAPES[shape](rng))
    special = x[-3:].to_list()  # in the midst of ordinary values, and absent from the first block
    x.scatter(np.arange(ROWS // 2, ROWS, 11), special[0])
    x.scatter(nulls := np.arange(0, ROWS, 13), x.clear(len(nulls)))
    if x.dtype.is_float():
        for start, odd in enumerate([np.nan, -np.nan, np.inf, -np.inf, -0.0]):
            x.scatter(np.arange(ROWS // 2 + start, ROWS, 1001), odd)
    frame = with_signal(x).with_columns(w=rng.uniform(0.1, 9, ROWS))
    options = {"method": textbook(alpha=None, prebins=100), "special": special, "weight": "w"}
    bins = fit_x([*frame.iter_slices(100_000)], **options)
    assert len(sifted) == 6
    assert_reproduces_table(bins, frame, "bad", "w")
    assert bins["x"].cuts == fit_x(frame.sort("x"), **options)["x"].cuts


@given(
    st.sampled_from([st.floats(allow_nan=False), st.integers(-(2**63), 2**63 - 1)]).flatmap(
        lambda values: st.lists(values, min_size=4, max_size=40, unique=True)
    )
)
def test_a_sieve_catches_no_value_outside_its_span(drawn):
    values = np.sort(drawn)
    low, high, special = values[:-2:4], values[2::4], values[1:2]
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            values = np.r_[values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)]
    spans = Sieve(low, high, special.astype(float))._spans(values)
    caught, spans = values[spans > 0], spans[spans > 0] - 1
    assert ((low[spans] < caught) & (caught < high[spans]) & (caught != special)).all()


def test_values_that_drift_after_the_first_blocks_are_read_once():
    rng, reads = np.random.default_rng(0), []
    parts = [with_signal(rng.random(100_000) + max(i - 2, 0)) for i in range(7)]
    watched = [part.lazy().map_batches(lambda b: reads.append(b.height) or b) for part in parts]
    bins = fit_x(watched, method=textbook(alpha=None, prebins=100))
    assert sum(reads) == 700_000
    assert_reproduces_table(bins, pl.concat(parts), "bad")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tail_over_many_decades_that_fills_late_takes_few_passes(sign):
    rng, reads = np.random.default_rng(0), []
    early = np.r_[1 + rng.random(100_000), 1e10, 1e300]
    parts = [with_signal(sign * x) for x in (early, 10 ** rng.uniform(10, 300, 100_000))]
    watched = [part.lazy().map_batches(lambda b: reads.append(b.height) or b) for part in parts]
    assert_reproduces_table(fit_x(watched), pl.concat(parts), "bad")
    assert sum(reads) <= 5 * 200_002


@pytest.mark.parametrize("ordered", [False, True])
def test_counts_do_not_grow_with_rows(ordered):
    def spans(millions):
        rng = np.random.default_rng(0)
        frames = [pl.DataFrame({"x": rng.random(10**6) + i * ordered}) for i in range(millions)]
        settings = Options({}).settings("x", pl.Float64())
        found = scan(Source(frames), ["x"], [lambda: NumberSums(0, settings, 100)], require_frame)
        return len(found[0].result()[0])

    assert max(spans(1), spans(10)) < 20_000


def test_a_wide_file_is_read_once(loans):
    batches = []
    frame = pl.concat([loans] * 20).with_row_index().lazy()
    counted = frame.map_batches(lambda b: batches.append(b.height) or b, streamable=True)
    counted.chibin.fit(target="bad")
    assert sum(batches) == 20 * loans.height


def test_rows_that_change_between_passes_are_an_error():
    rng = np.random.default_rng(0)
    frame = pl.defer(
        lambda: pl.DataFrame({"x": rng.random(rng.integers(90_000, 99_000))}),
        schema={"x": pl.Float64},
    )
    with pytest.raises(cb.ChibinError, match="rows changed"):
        cb.fit(frame, method=cb.EqualFrequency())


def test_the_number_of_threads_changes_nothing_and_nothing_deadlocks(tmp_path):
    cb.datasets.loans(600_000).write_parquet(tmp_path / "loans.parquet")
    code = f"""
import hashlib, warnings
from concurrent.futures import ThreadPoolExecutor
warnings.simplefilter("ignore")
rows = pl.scan_parquet({str(tmp_path / "loans.parquet")!r})
inside = pl.col("income", "region").chibin
joint = pl.col("age").chibin.fit_iv("bad", method=cb.Chi2())
def job(_):
    bins = rows.chibin.fit(target="bad")
    woe = rows.select(inside.fit_woe("bad").over(pl.col("age") > 40)).collect()
    months = rows.head(30_000).collect().group_by("month")
    ivs = months.agg(inside.fit_iv("bad"), joint).sort("month")
    scored = bins.transform(rows).tail(99).collect()
    parts = bins.table(), scored, bins.stability(rows, "bad"), woe.tail(99), ivs
    return hashlib.sha256(str([part.rows() for part in parts]).encode()).hexdigest()
with ThreadPoolExecutor(4) as pool:
    print(*set(pool.map(job, range(4))))
"""
    digests = [python(code, POLARS_MAX_THREADS=str(threads)) for threads in (1, 2, 7)]
    assert len(set(" ".join(digests).split())) == 1


def test_progress_shows_a_bar_and_changes_nothing(loans, bins, capsys):
    assert loans.chibin.fit(target="bad", special={"income": [-1]}, progress=True) == bins
    assert "counting" in capsys.readouterr().err


def test_ctrl_c_stops_a_fit_before_its_rows_end():
    code = """
import contextlib, itertools, signal
from polars.io.plugins import register_io_source
block = cb.datasets.loans(100_000)
def endless(*_):
    for count in itertools.count():
        if count == 30:
            signal.raise_signal(signal.SIGINT)
        yield block
try:
    register_io_source(endless, schema=block.schema).chibin.fit(target="bad")
except KeyboardInterrupt:
    # Polars raises the interrupt in every call until its own query has wound down.
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            block.lazy().select(pl.len()).collect()
            break
    print("stopped", len(block.lazy().chibin.fit(target="bad")))
"""
    assert python(code) == "stopped 8"


@quiet
@pytest.mark.parametrize("shape", [*SHAPES, "with NaN", "small"])
def test_amounts_follow_their_rows_through_the_sort(shape):
    rng = np.random.default_rng(0)
    odd = {
        "with NaN": rng.choice([np.nan, -np.nan, -0.0, 0, 1.5], ROWS),
        "small": rng.integers(-99, 99, ROWS, np.int8),
    }
    x = odd[shape] if shape in odd else SHAPES[shape](rng)
    frame = pl.DataFrame({"x": x, "y": rng.integers(0, 1000, ROWS)})
    bins = frame.chibin.fit(target=cb.Continuous("y"), method=textbook(alpha=None, prebins=100))
    means = frame.group_by(bins.index()).agg(pl.mean("y")).sort("x_index")["y"]
    assert bins.table().filter(pl.col("count") > 0)["mean"].to_list() == pytest.approx(
        means, rel=1e-13
    )


def test_rows_of_weight_zero_and_short_partitions_cost_no_second_pass():
    rng, reads = np.random.default_rng(0), []
    frame = with_signal(rng.lognormal(10, 1, 500_000)).with_columns(w=rng.random(500_000) < 0.05)
    for parts, weight in (([frame], "w"), ([*frame.iter_slices(5000)], None)):
        reads.clear()
        watched = [part.lazy().map_batches(lambda b: reads.append(b.height) or b) for part in parts]
        fit_x(watched, method=cb.Optimal(), weight=weight)
        assert sum(reads) == frame.height
