import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from benchmarks.common import CREDIT_SETS
from tests.helpers import fit_x, quiet, rows_of, with_signal

X = np.random.default_rng(77).random(20_000)


def test_one_bin_is_explained():
    assert fit_x(rows_of((1, 90, 10), (2, 88, 12)))["x"].notes == [
        "one bin: no split meets alpha=0.05"
    ]


@pytest.mark.parametrize("kind", [cb.ChiMerge, cb.Optimal])
def test_a_note_quotes_what_lifting_a_limit_gives(kind):
    frame = rows_of((1, 700, 300), (2, 950, 50), (3, 690, 310))
    kept, free = (fit_x(frame, method=kind(trend=trend))["x"] for trend in ("monotonic", None))
    (note,) = kept.notes
    assert note == (
        f"trend=None would raise the IV from {kept.iv:.3f} to {free.iv:.3f}; "
        "the bad rate has a valley"
    )
    assert (note.code, note.details["shape"]) == ("limit_cost", "valley")


@quiet
@pytest.mark.parametrize("name", CREDIT_SETS)
def test_notes_on_public_data_quote_real_figures(shared, name):
    frame, (target, event) = pl.read_parquet(shared / f"data/{name}.parquet"), CREDIT_SETS[name]
    bins = frame.chibin.fit(target=target, event=event)
    costs = {f.name: note for f in bins.values() for note in f.notes if note.code == "limit_cost"}
    for feature, note in costs.items():
        method = cb.ChiMerge(**note.details["options"])
        lifted = frame.chibin.fit(feature, target=target, event=event, method=method)
        assert note.details["possible"] == round(lifted[feature].iv, 3)
    assert name != "bank_marketing" or costs["age"].details["shape"] == "valley"


@pytest.mark.parametrize("bads", [(30, 29), (29, 30)])
def test_the_limit_that_stopped_a_split_is_the_one_named(bads):
    frame = rows_of(*((x, 100 - bad, bad) for x, bad in enumerate(bads)))
    assert fit_x(frame)["x"].notes == ["one bin: no split meets alpha=0.05"]


@pytest.mark.parametrize(
    ("codes", "rest"),
    [
        ([-9, -8, -7], (X * 20).astype(int)),
        ([-1], X * 50_000 + 4000),
        ([-1], X),
        ([-999], X * 100 - 50),
        ([-999.9], X.astype(np.float32)),
        ([9999], (X * 120).astype(int)),
        ([96, 98], (X * 12).astype(int)),
    ],
)
def test_likely_codes_are_named(codes, rest):
    frame = with_signal(np.append(rest, np.repeat(codes, 200).astype(rest.dtype)))
    with pytest.warns(cb.ChibinWarning, match=f"codes.*: {', '.join(map(str, codes))} in 'x';"):
        assert not any(note.code == "limit_cost" for note in fit_x(frame)["x"].notes)
    assert fit_x(frame, special=codes)["x"].cuts


@pytest.mark.parametrize(
    "values",
    [
        np.where(X < 0.5, 0, X * 9000 + 5000),
        (X * 11).astype(int) - 3,
        (X * 100).astype(int),
        (X * 6).astype(int) * 5 - 5,
        np.sign(X - 0.5),
        (X * 400).astype(int) - 5,
    ],
)
def test_ordinary_values_are_not_taken_for_codes(values, recwarn):
    fit_x(with_signal(values))
    assert not recwarn


def test_merging_noise_is_no_loss():
    for seed in range(30):
        frame = pl.DataFrame({"x": X[:1000], "bad": np.random.default_rng(seed).random(1000) < 0.2})
        assert not any(note.code == "limit_cost" for note in fit_x(frame)["x"].notes)


def test_a_thin_bin_is_named():
    bins = fit_x(rows_of((1, 900, 100), (2, 500, 500), (None, 1, 19)))
    assert bins.summary()["notes"].item().endswith("5 of a class: 'missing'")


@pytest.mark.filterwarnings("ignore:.*most of its signal")
@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"x": X, "bad": X > 0.83371}),
        pl.DataFrame({"x": X, "bad": abs(X - 0.5) > 0.40111}),
        rows_of(("a", 50, 0), ("b", 0, 50), ("c", 50, 0)),
        rows_of((None, 500, 0), (1, 0, 50), (2, 0, 50)),
    ],
)
def test_a_column_that_separates_the_classes_gets_a_warning(frame):
    with pytest.warns(cb.ChibinWarning, match="'x' separates goods from bads"):
        fit_x(frame)


def test_one_bin_is_not_blamed_on_a_trend_that_was_not_asked_for():
    frame = pl.DataFrame({"x": [0] + [1] * 9 + [2] * 10, "y": ([0] * 5 + [1] * 5) * 2})
    notes = cb.fit(frame, target="y", method=cb.Optimal(trend=None))["x"].notes
    assert notes[0] == "one bin: no split meets min_class_count=1"
