"""Fitting from files: time beside a bare scan, peak memory, and the command line.

Memory is the peak of anonymous resident pages, which leaves out mapped files. It needs Linux.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

import polars_chibin as cb
from benchmarks.common import best, duration, floats, header, row

START = "import polars as pl, polars_chibin as cb; "
SCANS = {"parquet": pl.scan_parquet, "csv": pl.scan_csv}


def drain(rows):
    for _ in rows.collect_batches(maintain_order=False):
        pass


def process(*arguments):
    """Run Python, and give the seconds and the megabytes that it took."""
    start, peak = time.perf_counter(), 0
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while child.poll() is None:
        found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        peak = max(peak, int(found[1]) if found else 0)
        time.sleep(0.01)
    if child.returncode:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - start, peak * 1024 / 1e6


def costs(*runs):
    return [cell for seconds, peak in runs for cell in (duration(seconds), f"{peak:.0f} MB")]


def loans(millions):
    """Repeat a million loans lazily, with other amounts each time."""
    block = cb.datasets.loans(1_000_000).lazy()
    return pl.concat(
        block.with_columns(pl.col("utilization", "amount") * (1 + i / 1000))
        for i in range(millions)
    )


def overhead(folder):
    header("Fit from", "Bare scan", "Fit in memory", "Fit from the file", "Ratio to their sum")
    inputs = {
        "10M loans x 8": cb.datasets.loans(10_000_000),
        "5M floats x 8": floats(5_000_000, 8),
        "400,000 floats x 200": floats(400_000, 200),
    }
    for label, frame in inputs.items():
        in_memory = best(lambda frame=frame: frame.chibin.fit(target="bad"))
        for kind, scan in SCANS.items():
            path = folder / f"rows.{kind}"
            getattr(frame, f"write_{kind}")(path)
            rows = scan(path, schema=frame.schema)
            bare = best(lambda rows=rows: drain(rows))
            ours = best(lambda rows=rows: rows.chibin.fit(target="bad"))
            times = map(duration, (bare, in_memory, ours))
            row(f"{kind}, {label}", *times, f"{ours / (bare + in_memory):.2f}")


def memory(folder):
    header("Loans x 8 in Parquet", "Fit", "Peak", "Apply through `sink_parquet`", "Peak")
    source, bins, out = (str(folder / name) for name in ("rows.parquet", "b.json", "out.parquet"))
    scan = f"{START}rows = pl.scan_parquet({source!r}); "
    for millions in (10, 100):
        loans(millions).sink_parquet(source)
        fit = process("-c", f"{scan}rows.chibin.fit(target='bad').save({bins!r})")
        apply = process("-c", f"{scan}cb.load({bins!r}).transform(rows).sink_parquet({out!r})")
        row(f"{millions}M", *costs(fit, apply))


def write_groups(path, group, times):
    """Write a frame several times over with pyarrow, each time as one row group."""
    table = group.to_arrow()
    with pq.ParquetWriter(path, table.schema, use_dictionary=["region", "housing"]) as writer:
        for _ in range(times):
            writer.write_table(table, row_group_size=group.height)


def row_groups(folder):
    header("Parquet from pyarrow", "Rows", "Files", "Fit", "Peak", "`evaluate`", "Peak")
    wide = floats(200_000, 1).with_columns(
        (pl.col("x0") + i).cast(pl.Float32).alias(f"x{i}") for i in range(3000)
    )
    cases = {  # a row group, then (groups in a file, files) for each run
        "loans x 8, groups of 1M": (cb.datasets.loans(1_000_000), [(120, 1), (4, 30)]),
        "loans x 8, groups of 4M": (cb.datasets.loans(4_000_000), [(10, 1), (30, 1)]),
        "Float32 x 3,000, groups of 200,000": (wide, [(1, 1), (1, 2)]),
    }
    bins = str(folder / "b.json")
    scan = f"{START}rows = pl.scan_parquet({str(folder / '*.parquet')!r}); "
    for label, (group, layouts) in cases.items():
        for groups, files in layouts:
            first, *others = (folder / f"{place}.parquet" for place in range(files))
            write_groups(first, group, groups)
            for other in others:
                other.hardlink_to(first)
            fit = process("-c", f"{scan}rows.chibin.fit(target='bad').save({bins!r})")
            evaluate = process("-c", f"{scan}cb.load({bins!r}).evaluate(rows)")
            row(label, f"{group.height * groups * files:,}", files, *costs(fit, evaluate))
            for path in (first, *others):
                path.unlink()


def command_line(folder):
    header("CSV", "Library, types given", "`chibin fit`", "Ratio", "Peak", "`chibin apply`", "Peak")
    path, bins = folder / "rows.csv", folder / "b.json"
    library = (
        f"{START}schema = cb.datasets.loans(1).schema; "
        f"pl.scan_csv({str(path)!r}, schema=schema).chibin.fit(target='bad')"
    )
    chibin = ("-m", "polars_chibin")
    for millions in (5, 15):
        loans(millions).sink_csv(path)
        runs = [
            (process("-c", library), process(*chibin, "fit", path, "--target", "bad", "-o", bins))
            for _ in range(3)
        ]
        (theirs, _), (ours, peak) = map(min, zip(*runs, strict=True))
        seconds, used = process(*chibin, "apply", bins, path, "-o", folder / "out.parquet")
        row(
            f"{path.stat().st_size / 1e9:.2f} GB",
            *(duration(theirs), duration(ours), f"{ours / theirs:.2f}", f"{peak:.0f} MB"),
            *(duration(seconds), f"{used:.0f} MB"),
        )


def main():
    for measure in (overhead, memory, row_groups, command_line):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
