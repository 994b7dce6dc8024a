"""Memory depends on the size of a Parquet file's row groups, and not on how many there are."""

import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_chibin as cb
from polars_chibin.scan import source
from polars_chibin.scan.frames import parquet_rows
from tests.helpers import python, quiet

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def write_groups(path, groups, rows, columns):
    """Write 8-byte columns that take next to no room on disk."""
    row = pl.int_range(rows)
    group = pl.select(bad=row % 7 == 0, **{f"x{i}": row * 5 // rows + i for i in range(columns)})
    pl.concat([group.lazy()] * groups).sink_parquet(path, row_group_size=rows)


def megabytes(code):
    """Find how far code raises the peak memory of a new interpreter."""
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    code = f"before = {peak}\n{code}\nprint({peak} - before)"
    return int(python(code, POLARS_MAX_THREADS="2")) / 1000


@on_linux
def test_few_row_groups_wait_for_a_slow_reader(tmp_path):
    write_groups(tmp_path / "long.parquet", 40, 1_000_000, 4)  # 1,280 MB in all
    code = f"""
import time
from polars_chibin.scan.frames import batches
rows = pl.scan_parquet({str(tmp_path / "long.parquet")!r})
for place, _ in enumerate(batches(rows, ["x3", "x2", "x1", "x0"], "auto")):
    busy = 0
    while place < 6 and time.process_time() - busy > 0.002:  # until polars stops reading ahead
        busy = time.process_time()
        time.sleep(0.1)
"""
    assert megabytes(code) < 700


@on_linux
def test_a_row_group_of_a_wide_file_is_never_held_whole(tmp_path):
    write_groups(tmp_path / "wide.parquet", 1, 500_000, 160)  # of 640 MB
    code = f"""
rows = pl.scan_parquet({str(tmp_path / "wide.parquet")!r})
rows.chibin.fit(target="bad").evaluate(rows)
"""
    assert megabytes(code) < 450


@pytest.fixture
def wide(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_CELLS_A_PASS", 1)
    rng = np.random.default_rng(0)
    risk = rng.normal(size=3000)
    frame = pl.DataFrame({f"x{i}": (risk + rng.normal(size=3000)).round(1) for i in range(70)})
    frame = frame.with_columns(
        pl.col("x40").round().cast(pl.String),
        bad=pl.when(pl.col("x69") < 2).then(pl.Series(risk > rng.normal(size=3000))),
        region=pl.Series([None, *"abcdefgh"])[rng.integers(0, 9, 3000)],
        weight=rng.integers(0, 4, 3000),
    )
    frame.write_parquet(tmp_path / "wide.parquet", row_group_size=700)
    return frame


@quiet
@pytest.mark.parametrize("weight", [None, "weight"])
def test_reading_a_few_columns_at_a_time_changes_no_result(wide, weight, tmp_path):
    rows = pl.scan_parquet(tmp_path / "wide.parquet")
    bins = cb.fit(wide, target="bad", weight=weight)
    assert cb.fit(rows, target="bad", weight=weight) == bins
    assert cb.fit([rows.head(1000), rows.slice(1000)], target="bad", weight=weight) == bins
    for by in (None, "region"):
        assert_frame_equal(bins.evaluate(rows, by=by), bins.evaluate(wide, by=by))


@quiet
def test_a_query_on_a_wide_file_runs_once(wide, tmp_path):
    heights = []
    rows = pl.scan_parquet(tmp_path / "wide.parquet").drop_nulls("bad")
    counted = rows.map_batches(lambda b: heights.append(b.height) or b, streamable=True)
    counted.chibin.fit(target="bad")
    assert sum(heights) == wide["bad"].count()


@quiet
def test_outcomes_that_change_between_columns_are_an_error(wide, tmp_path):
    rows, rng = pl.scan_parquet(tmp_path / "wide.parquet"), np.random.default_rng(0)
    drawn = pl.col("x0").map_batches(lambda x: pl.Series(rng.random(len(x)) < 0.5), pl.Boolean)
    with pytest.raises(cb.ChibinError, match="rows changed"):
        cb.fit(rows, target=drawn)


@pytest.mark.parametrize(
    "pick",
    [
        lambda rows: rows.drop("x3"),
        lambda rows: rows.select("x9", "x2"),
        lambda rows: rows.filter(pl.col("x9") > 0).drop("x9"),
    ],
)
def test_picking_rows_and_columns_keeps_a_file_divisible(wide, pick, tmp_path):
    assert parquet_rows(pick(pl.scan_parquet(tmp_path / "*.parquet"))) == wide.height


def test_the_reader_of_the_command_line_keeps_a_file_divisible(wide, tmp_path):
    assert parquet_rows(cb.scan_file(tmp_path / "wide.parquet").drop("x40")) == wide.height
