"""After any edits, a table is true of the rows, and a saved file is the same bins."""

import datetime as dt
import re
import warnings
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_chibin as cb

RNG, ROWS = np.random.default_rng(0), 600
CODES = RNG.integers(-2, 11, ROWS)  # -2 and -1 are special, and 10 is missing
FRAME = pl.DataFrame(
    {
        "bad": RNG.random(ROWS) < 0.2 + 0.04 * CODES,
        "amount": 1e6 + RNG.normal(CODES, 3),
        "claims": RNG.poisson(1 + 0.2 * CODES),
        "years": RNG.uniform(0.5, 2, ROWS),
        "w": RNG.integers(1, 5, ROWS),
    }
)
VALUES = {
    "numbers": lambda code: code / 2,
    "dates": lambda code: dt.date(2024, 1, 10 + code),
    "levels": lambda code: f"L{code}",
    "ordinal": lambda code: f"L{code}",
}
TARGETS = {
    "bad": "bad",
    "amount": cb.Continuous("amount"),
    "claims": cb.Poisson("claims", exposure="years"),
}
METHODS = [cb.ChiMerge(alpha=None), cb.Optimal(trend=None), cb.EqualFrequency(4)]
REFUSALS = re.compile(
    "merge takes|neighbouring|the unseen bin|was merged into|already|no rows in|no other level"
    "|no split of|not a regular|cannot reach|no cut at|no override|0 is not a value"
)


def bin_of(value, feature, table, specials, right_closed):
    """Place a value by reading the cuts or groups, and the labels of what was joined."""
    if value is None or value in specials:
        word = "missing" if value is None else str(value).removesuffix(".0")
        (index,) = [i for i, label in enumerate(table["bin"]) if word in label.split(" or ")]
        return index
    if feature.cuts is None:
        (index,) = [i for i, group in enumerate(feature.groups) if value in group]
        return index
    return sum(value > cut if right_closed else value >= cut for cut in feature.cuts)


def draw_edit(data, bins, frame, values, score):
    """Draw an edit and make it. It may be refused."""
    feature, table = bins["x"], bins.table()
    index, value = st.integers(0, table.height - 1), st.sampled_from(values)
    draw = data.draw
    match draw(st.sampled_from(["merge", "separate", "split", "best", "move", "score", "refit"])):
        case "merge":
            first = draw(index)
            return bins.merge("x", first, draw(st.just(first + 1) | index))
        case "separate":
            return bins.separate("x", draw(index))
        case "split":
            return bins.split(frame, "x", at=draw(value))
        case "best":
            return bins.split(frame, "x", index=draw(index))
        case "move" if feature.cuts:
            return bins.move(frame, "x", draw(st.sampled_from(feature.cuts)), to=draw(value))
        case "move":
            return bins.move(frame, "x", draw(value), to=draw(index) if feature.groups else 0)
        case "score":
            return bins.override("x", draw(index), **{score: draw(st.sampled_from([7, 7, None]))})
    method = draw(st.none() | st.sampled_from(METHODS))
    return bins.refit(frame, method and {"x": method}, reason=draw(st.none() | st.text()))


@given(
    st.data(),
    st.sampled_from(list(VALUES)),
    st.sampled_from(list(TARGETS)),
    st.sampled_from([None, "w", cb.Repeats("w")]),
    st.sampled_from(["separate", "nearest", "riskiest"]),
    st.booleans(),
)
def test_any_edits(tmp_path_factory, data, kind, target, weight, missing, right_closed):
    specials, values = ([*map(VALUES[kind], codes)] for codes in ((-2, -1), range(10)))
    column = [None if code == 10 else VALUES[kind](int(code)) for code in CODES]
    frame, score = FRAME.with_columns(x=pl.Series(column)), "woe" if target == "bad" else "mean"
    bins = frame.chibin.fit(
        "x",
        target=TARGETS[target],
        weight=weight,
        method=METHODS[0],
        special=specials,
        missing=missing,
        ordinal={"x": values} if kind == "ordinal" else None,
        right_closed=right_closed,
    )
    file, edits = tmp_path_factory.getbasetemp() / "edited.json", 0
    for _ in range(8):
        before = bins
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                bins = draw_edit(data, bins, frame, values, score)
            except ValueError as error:
                if not REFUSALS.search(str(error)):
                    raise
                continue
        said, edits, table = [str(each.message) for each in caught], edits + 1, bins.table()
        assert all("dropped" in message for message in said)

        indices = [bin_of(value, bins["x"], table, specials, right_closed) for value in column]
        assert frame.select(bins.index()).to_series().to_list() == indices
        sums = defaultdict(lambda: np.zeros(3))
        for index, row in zip(indices, frame.iter_rows(named=True), strict=True):
            exposure = row["years"] if target == "claims" else 1
            sums[index] += np.array([1, row[target], exposure]) * (row["w"] if weight else 1)
        totals = sum(sums.values())
        for row in table.iter_rows(named=True):
            count, amount, exposure = sums[row["index"]]
            assert row["count"] == count
            if row["kind"] == "regular" and row[score] != 7 and 0 < amount != count:
                odds = (count / amount - 1) / (totals[0] / totals[1] - 1)
                right = np.log(odds) if score == "woe" else amount / exposure
                assert row[score] == pytest.approx(right, rel=1e-10, abs=1e-10)

        action, *_ = bins.edits().drop("feature").row(edits - 1)
        if action != "override" and not said:
            assert overrides(bins) == overrides(before)
        if action in ("split", "move", "override"):
            assert apart(table) == apart(before.table()) or said

        bins.save(file)
        loaded = cb.load(file)
        assert (loaded, loaded["x"].method) == (bins, bins["x"].method)
        for view in (cb.Binning.table, cb.Binning.summary, cb.Binning.edits):
            assert view(loaded).equals(view(bins))
        bins = loaded if data.draw(st.booleans()) else bins


def overrides(bins):
    return sum(len(note.details["bins"]) for note in bins["x"].notes if note.code == "overridden")


def apart(table):
    return table.filter(pl.col("kind") != "regular")["bin"].to_list()
