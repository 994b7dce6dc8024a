"""The editor's Python side, given the actions that its page sends."""

import datetime as dt
import json
from decimal import Decimal

import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import DRAW, fit_x, quiet, rows_of, with_signal


def act(editor, do, **action):
    editor.action = {"do": do, "turn": editor.state["turn"], **action}
    return json.loads(json.dumps(editor.state, allow_nan=False))


def done(editor, do, **action):
    state = act(editor, do, **action)
    assert state["refusal"] is None
    return state["feature"]


def assert_code_reproduces(editor, bins, frame, **options):
    names = {"cb": cb, "bins": bins, "frame": frame, "options": options}
    exec(editor.code, names)
    assert names["bins"] == editor.bins != bins
    assert names["bins"].edits().equals(editor.bins.edits())


def test_each_action_is_one_edit_and_one_line_of_code(loans):
    fixed = {"age": cb.Fixed(cuts=[30, 50]), "housing": cb.Fixed(groups=[["own"], ["rent"]])}
    bins = loans.chibin.fit(["age", "housing", "amount"], target="bad", overrides=fixed)
    editor = bins.editor(loans)
    done(editor, "show", feature="age")
    done(editor, "split", at=" 45 ")
    done(editor, "reason", text='the "policy"\nband')
    done(editor, "move", cut="30", to="32")
    done(editor, "merge", indices=[0, 4])
    done(editor, "separate", index=0)
    done(editor, "override", index=1, score="0.25")
    done(editor, "override", index=1, score="")
    done(editor, "show", feature="housing")
    done(editor, "move", level="family", to=1)
    done(editor, "split", index=1)
    done(editor, "show", feature="amount")
    done(editor, "refit", method="Optimal", trend=None, cap="3")
    assert editor.code.splitlines() == [
        "bins = bins.split(frame, 'age', at=45, reason='the \"policy\"\\nband')",
        "bins = bins.move(frame, 'age', 30, to=32)",
        "bins = bins.merge('age', 0, 4)",
        "bins = bins.separate('age', 0)",
        "bins = bins.override('age', 1, woe=0.25)",
        "bins = bins.override('age', 1, woe=None)",
        "bins = bins.move(frame, 'housing', 'family', to=1)",
        "bins = bins.split(frame, 'housing', index=1)",
        "bins = bins.refit(frame, {'amount': cb.Optimal(max_bins=3, trend=None)})",
    ]
    assert_code_reproduces(editor, bins, loans)


def test_undo_and_redo_walk_the_edits_and_show_their_feature(bins, loans):
    editor = bins.editor(loans)
    done(editor, "show", feature="age")
    done(editor, "merge", indices=[0, 1])
    once = editor.bins
    done(editor, "show", feature="region")
    done(editor, "merge", indices=[0, 1])
    twice = editor.bins
    assert (done(editor, "undo")["name"], editor.bins) == ("region", once)
    done(editor, "reason", text="too few")
    assert (done(editor, "redo")["name"], editor.bins) == ("region", twice)
    assert editor.bins.edits()["reason"].to_list() == ["too few", None]
    for _ in range(3):
        done(editor, "undo")
    assert (editor.bins, editor.code) == (bins, "")
    assert not act(editor, "override", index=0, score="1")["canRedo"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"do": "merge", "indices": [0, 2]}, "only neighbouring"),
        ({"do": "split", "at": "old"}, "'old' is not a value"),
        ({"do": "split", "at": "500"}, "no rows"),
        ({"do": "override", "index": 0, "score": "1,5"}, "'1,5' is not a number"),
        ({"do": "override", "index": 0, "score": "nan"}, "finite"),
        ({"do": "refit", "method": "ChiMerge", "trend": None, "cap": "0"}, "max_bins"),
        ({"do": "show", "feature": "agee"}, "did you mean 'age'"),
    ],
)
def test_a_refused_edit_has_a_message_and_changes_nothing(bins, loans, action, message):
    editor = bins.select("age").editor(loans)
    assert message in act(editor, **action)["refusal"]
    assert (editor.bins, editor.code) == (bins.select("age"), "")


def test_an_action_on_bins_that_have_changed_since_is_ignored(bins, loans):
    editor = bins.select("age").editor(loans)
    done(editor, "merge", indices=[0, 1])
    editor.action = {"do": "merge", "indices": [1, 2], "turn": 0}
    assert editor.bins.edits().height == 1


def test_an_undone_cut_leaves_no_trace_in_the_prebins(bins, loans):
    editor = bins.editor(loans)
    before = done(editor, "show", feature="income")
    assert len(done(editor, "split", at="40000.5")["prebins"]) == len(before["prebins"]) + 1
    assert done(editor, "undo") == before


def test_warnings_are_shown_on_the_page(bins, loans, later):
    editor = bins.select("age").override("age", 0, woe=0).editor(loans)
    assert "dropped overrides" in act(editor, "merge", indices=[0, 1])["warnings"][0]
    assert "not the rows" in bins.editor(later).state["warnings"][0]


def test_a_refit_keeps_the_options_that_the_page_does_not_show(loans, tmp_path):
    method = cb.ChiMerge(min_bin_size=0.2, alpha=0.01)
    loans.chibin.fit("age", target="bad", method=method).save(tmp_path / "bins.json")
    editor = cb.load(tmp_path / "bins.json").editor(loans)
    done(editor, "refit", method="ChiMerge", trend="descending", cap="")
    assert "(max_bins=None, alpha=0.01, min_bin_size=0.2, trend='descending')" in editor.code
    assert done(editor, "refit", method="Optimal", trend="peak", cap="4")["method"]["cap"] == 4
    assert "cb.Optimal(max_bins=4, min_bin_size=0.2, trend='peak')" in editor.code


@quiet
def test_every_method_on_offer_runs(bins, loans):
    editor = bins.editor(loans)
    for method in editor.state["feature"]["method"]["offered"]:
        shown = done(editor, "refit", method=method, trend="monotonic", cap="4")
        assert shown["method"]["description"].startswith(method)
    assert_code_reproduces(editor, bins, loans)


DAYS = pl.Series((DRAW * 900).astype(int))
COLUMNS = {
    "floats": pl.Series(DRAW, dtype=pl.Float32),
    "long integers": DAYS + 2**60,
    "decimals": pl.Series([Decimal(day) / 100 for day in DAYS], dtype=pl.Decimal(9, 2)),
    "dates": DAYS.cast(pl.Date),
    "timestamps": (DAYS * 10**13 + 1).cast(pl.Datetime("ns", "Europe/Paris")),
    "times": (DAYS * 10**10).cast(pl.Time),
    "durations": pl.Series([dt.timedelta(minutes=day) for day in DAYS]),
}


@pytest.mark.parametrize("right_closed", [True, False])
@pytest.mark.parametrize("column", COLUMNS)
def test_prebins_add_up_to_the_bins_and_each_edge_can_be_a_cut(column, right_closed):
    frame = with_signal(COLUMNS[column])
    bins = fit_x(frame, method=cb.ChiMerge(max_bins=2), right_closed=right_closed)
    editor = bins.editor(frame)
    prebins = editor.state["feature"]["prebins"]
    assert len(prebins) > 40
    done(editor, "split", at=prebins[1]["edge"])
    shown = done(editor, "move", cut=prebins[1]["edge"], to=prebins[3]["edge"])
    assert shown["bins"][0]["count"] == sum(each["count"] for each in prebins[:4])
    totals = pl.DataFrame(shown["prebins"]).group_by("bin").agg(pl.sum("count")).sort("bin")
    assert totals["count"].to_list() == editor.bins.table()["count"].to_list()[:-1]
    assert_code_reproduces(editor, bins, frame)


@pytest.mark.parametrize("levels", [(True, False), (10, 20), ("", "it's <b>")])
def test_levels_of_any_type_are_split_off_by_their_text(levels):
    frame = rows_of((levels[0], 90, 10), (levels[1], 60, 40))
    bins = fit_x(frame, method=cb.Fixed(groups=[levels]))
    editor = bins.editor(frame)
    done(editor, "split", at=editor.state["feature"]["prebins"][0]["level"])
    assert editor.bins["x"].groups == [[levels[1]], [levels[0]]]
    assert_code_reproduces(editor, bins, frame)


def test_many_levels_are_few_bars_that_still_add_up():
    frame = with_signal(DAYS // 3).with_columns(x=pl.format("level {}", "x"))
    prebins = fit_x(frame).editor(frame).state["feature"]["prebins"]
    assert len(prebins) <= 40
    assert sum(each["count"] for each in prebins) == frame.height


@pytest.mark.parametrize(
    "options",
    [
        {"target": pl.col("bad") == 1, "weight": pl.col("amount") / 1000},
        {"target": "bad", "event": 0, "weight": "age"},
        {"target": cb.Continuous("amount")},
        {"target": cb.Poisson("late_payments", exposure="age")},
        {"target": "region"},
        {},
    ],
)
def test_every_kind_of_target_can_be_edited(loans, options):
    parts = [loans.head(5000).lazy(), loans.tail(5000).lazy()]
    bins = cb.fit(parts, ["utilization", "housing"], method=cb.EqualFrequency(3), **options)
    editor = bins.editor(parts, **options)
    done(editor, "show", feature="housing")
    done(editor, "merge", indices=[0, 1])
    done(editor, "show", feature="utilization")
    assert len(done(editor, "split", index=0)["bins"]) == 5
    assert_code_reproduces(editor, bins, parts, **options)


def test_a_crossed_feature_is_merged_and_not_split(bins, loans):
    crossed = bins.cross(loans, "age", "region").select("age*region")
    editor = crossed.editor(loans)
    assert "is crossed" in act(editor, "split", at="1")["refusal"]
    cells = done(editor, "merge", indices=[0, 1])["cells"]
    assert max(map(max, cells)) == crossed.table().height - 2
    assert_code_reproduces(editor, crossed, loans)


@quiet
@pytest.mark.parametrize("dtype", [pl.Float64, pl.String])
def test_a_column_of_nulls_is_shown(dtype):
    frame = rows_of((None, 90, 10), dtype=dtype)
    state = fit_x(frame).editor(frame).state
    assert sum(each["count"] for each in state["feature"]["bins"]) == 100


def test_rows_that_cannot_be_counted_are_an_error_at_once(bins, loans):
    with pytest.raises(cb.ChibinError, match="'bad'"):
        bins.editor(loans.drop("bad"))
    with pytest.raises(cb.ChibinError, match="no features"):
        cb.Binning().editor(loans)
    editor = bins.editor(loans.drop("age"))
    assert "no column is named 'age'" in act(editor, "show", feature="age")["refusal"]
