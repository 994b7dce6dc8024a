"""Inputs, and checks that use none of the library's own logic."""

import os
import re
import subprocess
import sys
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from tests import oracle

quiet = pytest.mark.filterwarnings("ignore::polars_chibin.ChibinWarning")

DRAW = np.random.default_rng(0).random(6000)
SUPERVISED = [
    *(cb.ChiMerge(), cb.Optimal(prebins=100), cb.MDLP(), cb.CAIM(), cb.CACC(), cb.Ameva()),
    *(cb.Chi2(prebins=100), cb.ModifiedChi2(prebins=100), cb.ExtendedChi2(prebins=100)),
]
METHODS = [*SUPERVISED, cb.EqualFrequency(5), cb.EqualWidth(5)]
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda m: type(m).__name__)


def textbook(**options):
    limits = {"max_bins": None, "trend": None, "min_bin_size": 0, "min_class_count": 0}
    return cb.ChiMerge(**limits | {"prebins": None} | options)


def rows_of(*counts, dtype=None):
    """Make a frame of `x` and `bad` from triples of a value, its goods and its bads."""
    x = [value for value, goods, bads in counts for _ in range(goods + bads)]
    bad = [flag for _, goods, bads in counts for flag in [0] * goods + [1] * bads]
    return pl.DataFrame({"x": pl.Series(x, dtype=dtype), "bad": bad})


def with_signal(x, seed=99):
    """Add a target whose bad rate rises with the rank of `x`."""
    x = pl.Series("x", x)
    rank = (x.to_physical().rank("average") / len(x)).fill_null(0.5).to_numpy()
    bad = np.random.default_rng(seed).random(len(x)) < 0.05 + 0.4 * rank
    return pl.DataFrame({"x": x, "bad": bad})


def fit_x(frame, **options):
    return cb.fit(frame, "x", target="bad", **options)


def applied(bins, values, output="index", dtype=None):
    frame = pl.DataFrame({"x": pl.Series(values, dtype=dtype)})
    return bins.transform(frame.lazy(), output).collect().to_series(-1).to_list()


def regular(feature):
    return feature.table().filter(pl.col("kind") == "regular")


def python(code, timeout=120, **environment):
    """Run code in a new interpreter, and give what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", f"import polars as pl, polars_chibin as cb\n{code}"],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | environment,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def counts_of(feature):
    return regular(feature).select("good", "bad").rows()


def assert_meets_limits(feature, method, prebins):
    """Check a split against every limit, and a lone bin against the oracle on these pre-bins."""
    counts, ordered = counts_of(feature), feature.groups is None
    others = feature.table().filter(pl.col("kind") != "regular").select("good", "bad").rows()
    kind = oracle.Counts(counts, others=others)
    if len(counts) > 1:
        assert oracle.is_allowed_split(kind, counts, method, ordered=ordered), feature.name
    elif len(start := counts_of(prebins)) > 1:
        merged = oracle.chimerge(kind, start, method, ordered=ordered)
        if isinstance(method, cb.Optimal):  # which may see that a split gains nothing
            assert sum(map(kind.gain, merged)) <= kind.gain(counts[0]) + 1e-12, feature.name
        else:
            assert merged == counts, feature.name


def assert_reproduces_table(bins, frame, bad=None, weight=None):
    """Check that the expressions put the training rows where the table says."""
    weights = np.ones(frame.height) if weight is None else frame[weight].cast(float).to_numpy()
    indices, labels = frame.select(bins.index()), frame.lazy().select(bins.cut()).collect()
    for place, feature in enumerate(bins.values()):
        table, index = feature.table(), indices.to_series(place).to_numpy().astype(int)
        counts = np.bincount(index, weights, table.height)
        np.testing.assert_allclose(counts, table["count"], rtol=1e-12)
        assert table["bin"].is_unique().all()
        assert labels.to_series(place).cast(pl.String).equals(table["bin"].gather(index))
        if bad is not None:
            flags = frame.select(bad).to_series().to_numpy()
            bads = np.bincount(index, weights * flags, table.height)
            np.testing.assert_allclose(bads, table["bad"], rtol=1e-12)
            woe = frame.select(bins.woe()[place]).to_series()
            assert woe.equals(table["woe"].gather(index))
            assert woe.is_finite().all()


def is_true_of(label, value):
    """Read a label of numbers as a person would. `value` is what the column prints."""
    value = Decimal("NaN" if value is None else value)
    for part in label.split(" or "):
        if part == "missing" or value.is_nan():
            if part == "missing" and value.is_nan():
                return True
        elif interval := re.fullmatch(r"([(\[])(\S+), (\S+)([)\]])", part):
            low, high = Decimal(interval[2]), Decimal(interval[3])
            above = low < value or (interval[1] == "[" and low == value)
            if above and (value < high or (interval[4] == "]" and value == high)):
                return True
        elif value in map(Decimal, part.split(", ")):
            return True
    return False


def assert_labels_true(bins, frame):
    x = frame["x"]
    printed = [str(v) for v in x.to_numpy()] if x.dtype.is_float() else x.cast(pl.String).to_list()
    for label, value in set(zip(frame.select(bins.cut()).to_series(), printed, strict=True)):
        assert is_true_of(label, value), (label, value)
