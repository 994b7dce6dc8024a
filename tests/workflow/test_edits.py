"""Edits by hand: what each does, what survives it, and the record."""

import datetime as dt
import math
import pickle
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polars_chibin as cb
from tests.helpers import DRAW, applied, assert_reproduces_table, fit_x, quiet, rows_of

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "v1"
NUMBERS = rows_of(
    *[(1, 95, 5), (2, 90, 10), (3, 85, 15), (4, 50, 50), (5, 45, 55), (6, 20, 80)],
    *[(-1, 30, 9), (-2, 9, 30), (None, 52, 48)],
)
LEVELS = rows_of(("a", 95, 5), ("b", 90, 10), ("c", 50, 50), ("d", 20, 80), (None, 60, 40))


def cut_at(*cuts, **options):
    return fit_x(NUMBERS, special=[-1, -2], method=cb.Fixed(cuts=cuts), **options)


def grouped(*groups, **options):
    return fit_x(LEVELS, method=cb.Fixed(groups=[list(group) for group in groups]), **options)


def labels(bins):
    return bins.table()["bin"].to_list()


def woe(bins):
    return dict(bins.table().select("bin", "woe").rows())


@pytest.mark.parametrize("weight", [None, "age", cb.Repeats("age")])
@pytest.mark.parametrize(
    "target", ["bad", cb.Continuous("amount"), cb.Poisson("late_payments", exposure="amount")]
)
def test_splits_and_moves_equal_a_fit_with_those_bins(loans, target, weight):
    def fit(income, month, region):
        methods = {
            "income": cb.Fixed(cuts=income),
            "month": cb.Fixed(cuts=[dt.date(2024, each, 1) for each in month]),
            "region": cb.Fixed(groups=[group.split() for group in region]),
        }
        return loans.chibin.fit(
            list(methods), target=target, weight=weight, overrides=methods, special=[-1]
        )

    rows = [loans.head(7000).lazy(), loans.slice(7000).lazy()]
    edited = (
        fit([30_000], [3], ["north west east", "centre south islands"])
        .split(rows, "income", at=60_000.5)
        .move(rows, "income", 30_000, to=25_000)
        .split(rows, "month", at=dt.date(2024, 9, 1))
        .move(rows, "month", dt.date(2024, 3, 1), to="2024-04-01")
        .move(rows, "region", "east", to=1)
        .split(rows, "region", at=["south", "islands"])
    )
    direct = fit([25_000, 60_000.5], [4, 9], ["north west", "centre east", "south islands"])
    assert_frame_equal(edited.table(), direct.table())


def test_the_best_split_of_a_bin_has_the_highest_iv_of_all():
    bins = cut_at(1)
    best = max((2, 3, 4, 5), key=lambda cut: cut_at(1, cut)["x"].iv)
    assert bins.split(NUMBERS, "x", index=1)["x"].cuts == [1, best] == [1, 3]
    assert grouped("a", "dbc").split(LEVELS, "x", index=1)["x"].groups[1:] == [["b"], ["d", "c"]]


@pytest.mark.parametrize("target", [cb.Continuous("y"), cb.Poisson("y"), cb.Classes("y")])
def test_the_best_split_finds_a_step_in_any_target(target):
    x = (DRAW * 20).astype(int)
    frame = pl.DataFrame({"x": x, "y": (x > 4) * 9 + (x > 13) * 2})
    bins = frame.chibin.fit("x", target=target, weight=pl.col("x") + 1, method=cb.Fixed(cuts=[4]))
    assert bins.split(frame, "x", index=1, weight=pl.col("x") + 1)["x"].cuts == [4, 13]


@pytest.mark.parametrize(("right_closed", "first"), [(True, ["d", "a"]), (False, ["d"])])
def test_ordinal_levels_are_cut_in_their_order(right_closed, first):
    options = {"ordinal": {"x": list("dabc")}, "right_closed": right_closed}
    bins = fit_x(LEVELS, method=cb.ChiMerge(max_bins=1), **options)
    assert bins.split(LEVELS, "x", index=0)["x"].groups == [["d"], ["a", "b", "c"]]
    split = bins.split(LEVELS, "x", at="a")
    assert split["x"].groups[0] == first
    moved = split.move(LEVELS, "x", first[-1], to=1)
    assert [level for group in moved["x"].groups for level in group] == list("dabc")


def test_a_level_that_no_group_named_can_be_moved_into_one():
    bins = grouped("ab", "c")
    assert_frame_equal(bins.move(LEVELS, "x", "d", to=1).table(), grouped("ab", "cd").table())
    with pytest.warns(match="spelling"), pytest.raises(cb.ChibinError, match="no level is named"):
        bins.move(LEVELS, "x", "e", to=1)


def test_special_bins_merge_with_each_other_and_with_missing_and_come_apart():
    bins = cut_at(3, missing="riskiest")
    merged = bins.merge("x", 2, 3).merge("x", 2, 3)
    assert labels(merged)[2:] == ["-1 or -2 or missing"]
    assert applied(merged, [-1, -2, None], "woe") == pytest.approx(
        [math.log((91 / 476) / (87 / 302))] * 3
    )
    assert_reproduces_table(merged, NUMBERS, "bad")
    assert_frame_equal(merged.refit(NUMBERS, {"x": cb.Fixed(cuts=[3])}).table(), merged.table())
    assert_frame_equal(merged.separate("x", 2).table(), cut_at(3).table())


def test_missing_rows_that_are_separated_stay_so():
    apart = cut_at(3, missing="nearest").separate("x", 1)
    assert labels(apart.refit(NUMBERS))[-1] == "missing"


def test_joins_and_overrides_survive_moves_and_other_bins_edits():
    bins = cut_at(2, 4).merge("x", 0, 3).merge("x", 1, 4).override("x", 0, woe=0.5)
    bins = bins.override("x", 3, woe=-0.25).move(NUMBERS, "x", 2, to=1).split(NUMBERS, "x", at=5)
    bins = bins.merge("x", 1, 2).refit(NUMBERS)
    assert labels(bins) == ["(-inf, 1] or -1", "(1, 5] or missing", "(5, inf)", "-2"]
    assert applied(bins, [1, -1, -2], "woe") == [0.5, 0.5, -0.25]
    again = bins.refit(NUMBERS, {"x": cb.Fixed(cuts=[1, 4])})
    assert labels(again) == ["(-inf, 1] or -1", "(1, 4] or missing", "(4, inf)", "-2"]
    assert applied(again, [1, -1, -2], "woe") == [0.5, 0.5, -0.25]


def test_joined_rows_follow_the_more_alike_half_of_a_split_bin():
    split = cut_at().merge("x", 0, 1, 2).split(NUMBERS, "x", at=3)
    assert labels(split)[:2] == ["(-inf, 3]", "(3, inf) or -1 or -2"]
    split = cut_at().merge("x", 0, 1).split(NUMBERS, "x", at=3)
    assert labels(split)[:2] == ["(-inf, 3] or -1", "(3, inf)"]


def test_joins_and_overrides_stay_with_a_group_that_gains_or_loses_a_level():
    bins = grouped("ab", "c", "d").merge("x", 0, 3).override("x", 2, woe=-1)
    moved = bins.move(LEVELS, "x", "b", to=2).move(LEVELS, "x", "c", to=0)
    assert labels(moved) == ["a, c or missing", "d, b", "unseen"]
    assert woe(moved)["d, b"] == -1


@pytest.mark.parametrize(
    "edit",
    [
        lambda bins: bins.merge("x", 0, 1),
        lambda bins: bins.split(NUMBERS, "x", at=3),
        lambda bins: bins.refit(NUMBERS, {"x": cb.Fixed(cuts=[2, 5])}),
    ],
)
def test_an_override_whose_bin_is_gone_is_dropped_with_a_warning(edit):
    with pytest.warns(cb.ChibinWarning, match=r"dropped overrides.*'\(2, 4\]'"):
        edited = edit(cut_at(2, 4).override("x", 1, woe=7))
    assert_frame_equal(edited.table(), cut_at(*edited["x"].cuts).table())


def test_a_join_whose_bin_is_gone_is_dropped_with_a_warning():
    with pytest.warns(cb.ChibinWarning, match=r"dropped merges.*'\(2, 4\] or missing'"):
        edited = cut_at(2, 4).merge("x", 1, 5).refit(NUMBERS, {"x": cb.Fixed(cuts=[3])})
    assert_frame_equal(edited.table(), cut_at(3).table())


def test_an_override_changes_the_score_and_not_the_evidence():
    bins = cut_at(3, missing="riskiest")
    changed = bins.override("x", 0, woe=-9)
    assert applied(changed, [1, None], "woe") == [-9, -9]
    same = ["iv", "p_value"]
    assert_frame_equal(changed.summary().select(same), bins.summary().select(same))
    assert changed.summary()["gini"][0] < 0
    assert [note.code for note in changed["x"].notes] == ["overridden"]
    assert changed.override("x", 0, woe=None) == bins != changed


def test_a_mean_is_overridden_by_its_own_name(loans):
    bins = loans.chibin.fit("age", target=cb.Poisson("late_payments"), method=cb.Fixed(cuts=[40]))
    changed = bins.override("age", 0, mean=0.5)
    assert pl.DataFrame({"age": [20]}).select(changed.mean()).item() == 0.5
    assert changed.edits().row(0)[-2:] == (bins["age"].explained,) * 2
    assert changed.edits().columns[-2:] == ["explained_before", "explained_after"]
    with pytest.raises(TypeError, match="give mean="):
        bins.override("age", 0, woe=0)
    with pytest.raises(cb.ChibinError, match="negative"):
        bins.override("age", 0, mean=-1)


def test_an_overridden_missing_bin_is_not_joined_by_its_policy():
    few = rows_of((1, 90, 10), (2, 50, 50), (None, 2, 1))
    bins = fit_x(few, missing="nearest").override("x", 2, woe=0.1)
    assert woe(bins.refit(pl.concat([few] * 30)))["missing"] == 0.1


def test_the_record_and_the_method_are_saved_and_pickled(tmp_path):
    steps = [cut_at(2, 4)]
    steps.append(steps[-1].move(NUMBERS, "x", 2, to=3, reason="policy\nband"))
    steps.append(steps[-1].merge("x", 0, 1))
    steps.append(steps[-1].refit(NUMBERS, {"x": cb.EqualWidth(3)}, reason="again"))
    ivs = [step["x"].iv for step in steps]
    steps[-1].save(tmp_path / "bins.json")
    for bins in (steps[-1], cb.load(tmp_path / "bins.json"), pickle.loads(pickle.dumps(steps[-1]))):
        assert bins["x"].method == "EqualWidth(bins=3)"
        assert bins.edits().rows() == [
            ("x", "move", "moved the cut at 2 to 3", "policy\nband", *ivs[:2]),
            ("x", "merge", "joined '(-inf, 3]', '(3, 4]'", None, *ivs[1:3]),
            ("x", "refit", "fitted again with EqualWidth(bins=3)", "again", *ivs[2:]),
        ]
    assert steps[0].edits().is_empty()
    assert steps[2].refit(NUMBERS)["x"].method == "Fixed"


def test_cuts_placed_by_hand_count_as_searched():
    frame = rows_of(*[(x, 500, 50) for x in range(19)], (19, 500, 85))
    table = [[500 * 19, 50 * 19], [500, 85]]
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    whole, given, fine = (fit_x(frame, method=cb.Fixed(cuts=c)) for c in ([], [18], range(19)))
    assert given.summary()["p_value"][0] == pytest.approx(stats.chi2.sf(g, 1))
    for edited in (
        whole.split(frame, "x", at=18),
        whole.split(frame, "x", index=0).move(frame, "x", 18, to=3).move(frame, "x", 3, to=18),
        fine.merge("x", *range(19)),
    ):
        assert edited.summary()["p_value"][0] == pytest.approx(stats.chi2.sf(g, 7))


def test_notes_on_bins_that_are_gone_go_too():
    frame = rows_of((1, 70, 30), (2, 71, 29))
    assert fit_x(frame)["x"].notes[0].startswith("one bin")
    assert fit_x(frame).split(frame, "x", at=1)["x"].notes == ["edited by hand: split"]


@quiet
def test_version_1_bins_keep_the_scores_that_an_edit_does_not_touch(tmp_path):
    old = cb.load(VERSION_1 / "thin.json")
    for name, feature in old.items():
        before, last = woe(old.select(name)), feature.table().height - 1
        old.select(name).override(name, last, woe=0.125).save(tmp_path / "bins.json")
        overridden = cb.load(tmp_path / "bins.json")
        assert overridden[name].iv == feature.iv
        assert woe(overridden.override(name, last, woe=None)) == before
        after = woe(old.select(name).merge(name, 0, 1))
        assert len(after.keys() - before.keys()) == 1
        assert all(after[label] == before[label] for label in after.keys() & before.keys())
        assert feature.method is None
    assert any(note.code == "thin" for feature in old.values() for note in feature.notes)


def test_other_rows_get_a_warning_and_a_line_in_the_record():
    swapped = NUMBERS.with_columns(pl.col("x").replace({1: 6, 6: 1}))  # with the same totals
    with pytest.warns(cb.ChibinWarning, match="fitted on other rows"):
        edited = cut_at(2).split(swapped, "x", at=4)
    assert_reproduces_table(edited, swapped, "bad")
    assert edited.edits()["detail"][0].endswith("counted on other rows")
    with pytest.raises(cb.ChibinError, match="no rows now"):
        cut_at(2).split(NUMBERS.drop_nulls(), "x", at=4)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda bins: bins.split(NUMBERS, "x", at=2), "cut at 2 already"),
        (lambda bins: bins.split(NUMBERS, "x", at=2.5), r"no rows in '\(2, 2.5\]'"),
        (lambda bins: bins.split(NUMBERS, "x", at=math.inf), "finite"),
        (lambda bins: bins.split(NUMBERS, "x", at=dt.date(2024, 1, 1)), "not a value"),
        (lambda bins: bins.split(NUMBERS, "x", index=2), r"no split of '\(5, inf\)'"),
        (lambda bins: bins.split(NUMBERS, "x", index=3), "not a regular"),
        (lambda bins: bins.split(NUMBERS, "y", at=3), "no feature is named 'y'"),
        (lambda bins: bins.move(NUMBERS, "x", 3, to=4), "its cuts are 2, 5"),
        (lambda bins: bins.move(NUMBERS, "x", 2, to=5), "cannot reach or pass"),
        (lambda bins: bins.move(NUMBERS, "x", 5, to=6), "no rows"),
        (lambda bins: bins.override("x", 6, woe=0), "are 0 to 5"),
        (lambda bins: bins.override("x", -1, woe=0), "are 0 to 5"),
        (lambda bins: bins.override("x", 0, woe=math.nan), "finite"),
        (lambda bins: bins.override("x", 0, woe="1"), "finite"),
        (lambda bins: bins.override("x", 0, woe=None), "no override"),
        (lambda bins: bins.separate("x", 0), "was merged into"),
        (lambda _: grouped("ab", "cd").split(LEVELS, "x", at=["a", "c"]), "of one bin"),
        (lambda _: grouped("a", "bcd").split(LEVELS, "x", at="a"), "no other level"),
        (lambda _: grouped("a", "bcd").move(LEVELS, "x", "a", to=0), "already"),
        (lambda _: grouped("a", "bcd").move(LEVELS, "x", "a", to=2), "not a regular"),
        (lambda _: grouped("a", "bc", special=["d"]).move(LEVELS, "x", "d", to=0), "special"),
    ],
)
def test_impossible_edits_are_refused(edit, message):
    with pytest.raises(cb.ChibinError, match=message):
        edit(cut_at(2, 5))


@pytest.mark.parametrize(
    "edit",
    [
        lambda bins: bins.split(NUMBERS, "x"),
        lambda bins: bins.split(NUMBERS, "x", at=3, index=1),
        lambda bins: bins.override("x", 0),
        lambda bins: bins.merge("x", 0, 1, reason=1),
    ],
)
def test_wrong_arguments_are_refused(edit):
    with pytest.raises(TypeError, match=r"either|give woe=|must be text"):
        edit(cut_at(2, 5))


@quiet
def test_refit_takes_the_options_for_values(loans):
    order = ["own", "mortgage", "family", "rent"]
    options = {
        "special": {"income": {"unverified": [-1]}, "region": ["islands"]},
        "missing": {"income": "riskiest"},
        "unseen": "riskiest",
        "ordinal": {"housing": order, "late_payments": range(20)},
    }
    names = ["income", "region", "housing", "late_payments"]
    bins = loans.chibin.fit(target="bad")
    again = bins.refit(loans, dict.fromkeys(names, cb.ChiMerge()), **options)
    assert again == bins | loans.chibin.fit(names, target="bad", **options)
    assert "missing='riskiest'" in again.select("income").edits()["detail"][0]


def test_options_without_a_method_keep_the_cuts_and_groups():
    bins = fit_x(NUMBERS, special=[-1], method=cb.Fixed(cuts=[3])).merge("x", 0, 2, 3)
    again = bins.refit(NUMBERS, special={"x": [-1, -2]})
    assert labels(again) == ["(-inf, 3] or -1 or missing", "(3, inf)", "-2"]
    assert labels(again.refit(NUMBERS, missing="separate"))[-1] == "missing"
    again = grouped("ab", "cd").refit(LEVELS, special=["d"], ordinal={"x": list("abcd")})
    assert_frame_equal(again.table(), grouped("ab", "c", special=["d"]).table())
    assert again.summary()["trend"][0] == "ascending"
    with pytest.raises(cb.ChibinError, match="give a method"):
        bins.refit(NUMBERS, ordinal={"x": [1, 2]})
    with pytest.raises(cb.ChibinError, match="no feature is named 'y'"):
        bins.refit(NUMBERS, missing={"y": "nearest"})


def test_a_crossed_feature_takes_merges_overrides_and_a_refresh(bins, loans, later, tmp_path):
    name = "age*region"
    crossed = bins.cross(loans, "age", "region").select(name)
    edited = crossed.override(name, 3, woe=0.125).merge(name, 0, 2).refit(later)
    assert edited.table()["woe"][2] == 0.125
    assert edited.table()["bin"][2] == crossed.table()["bin"][3]
    assert_reproduces_table(edited, later, "bad")
    edited.save(tmp_path / "bins.json")
    assert cb.load(tmp_path / "bins.json") == edited
    assert edited.edits()["action"].to_list() == ["override", "merge", "refit"]
    assert edited[name].method == "cross(max_bins=8)"
    for edit in (
        lambda: crossed.split(loans, name, index=0),
        lambda: crossed.move(loans, name, 30, to=32),
        lambda: crossed.refit(loans, {name: cb.MDLP()}),
    ):
        with pytest.raises(cb.ChibinError, match="is crossed"):
            edit()


def test_a_card_scores_an_override(bins, loans):
    edited = bins.select(["age", "utilization"]).override("age", 0, woe=0).override("age", 1, woe=0)
    points = edited.fit_scorecard(loans).table().filter(feature="age")["points"]
    assert points[0] == points[1] != points[2]
