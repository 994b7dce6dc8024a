"""Reports, read back from the workbook, whose cells are easy to compare, and from the page."""

import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import openpyxl
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import polars_chibin as cb
from tests.helpers import quiet
from tests.workflow.test_looking import Page

OK, UNSURE, WATCH, ACT = "✓ OK", "? Unsure", "▲ Watch", "✖ Act"


def draw(rows, seed, *, months=6, slope=1.0, base=-2.0, shift=0.0):
    """Make rows whose risk rises with `x` and with `z`, and is the same in every month."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(shift, size=rows), rng.normal(size=rows)
    bad = rng.random(rows) < 1 / (1 + np.exp(-(base + slope * x + 0.5 * z)))
    return pl.DataFrame({"x": x, "z": z, "month": rng.integers(months, size=rows), "bad": bad})


@pytest.fixture(scope="module")
def train():
    return draw(20_000, 0)


@pytest.fixture(scope="module")
def card(train):
    return train.chibin.fit(["x", "z"], target="bad").fit_scorecard(train)


@pytest.fixture
def book(tmp_path):
    def write(model, *args, **options):
        model.report(tmp_path / "report.xlsx", *args, **options)
        return openpyxl.load_workbook(tmp_path / "report.xlsx")

    return write


def table(sheet, title=None):
    """Read the table under a title, or the first. A light is named after the column before it."""
    rows = list(sheet.values)[2:]
    start = [row[0] for row in rows].index(title) + 1 if title else 0
    while rows[start][1] is None:
        start += 1
    head, *body = rows[start:]
    names = [f"{head[i - 1]} light" if name == "light" else name for i, name in enumerate(head)]
    stop = next((i for i, row in enumerate(body) if all(v is None for v in row)), len(body))
    return [{k: v for k, v in zip(names, row, strict=True) if k} for row in body[:stop]]


def lights(row):
    return {name[:-6]: value for name, value in row.items() if name.endswith(" light")}


def gini(card, frame):
    return 2 * roc_auc_score(frame["bad"], -frame.select(card.score()).to_series()) - 1


def test_the_sections_come_in_order_in_both_forms(card, train, book, tmp_path):
    samples = {"train": train, "test": draw(3000, 1)}
    first = ["Overview", "Verdict", "Periods", "Coefficients", "Selection", "Points"]
    first += ["Gains and cut-offs", "Curves", "Features"]
    workbook = book(card, samples, by="month")
    assert workbook.sheetnames == [*first, "1 x", "2 z", "Edits", "Chart data"]
    assert [len(workbook[name]._charts) for name in ("Periods", "Curves", "1 x")] == [2, 8, 3]
    assert not any(sheet._images for sheet in workbook)
    card.report(tmp_path / "card.html", samples, by="month")
    text = (tmp_path / "card.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", text) == [*first, "x", "z", "Edits"]
    assert f"{gini(card, samples['test']):.4f}" in Page(text).texts


def test_the_figures_are_numbers_and_right(card, train, book):
    later = draw(8000, 1, slope=0.6, shift=0.5)
    workbook = book(card, {"train": train, "later": later}, by="month")
    sample, verdict = table(workbook["Overview"], "Samples")[1], table(workbook["Verdict"])[1]
    predicted = later.select(card.probability().mean()).item()
    assert (sample["count"], sample["bad"]) == (8000, later["bad"].sum())
    assert sample["Gini"] == pytest.approx(gini(card, later))
    assert verdict["fall in Gini"] == pytest.approx(1 - gini(card, later) / gini(card, train))
    assert verdict["calibration gap"] == pytest.approx(later["bad"].mean() / predicted - 1)

    now, then = (
        np.bincount(np.searchsorted(card.bins["x"].cuts, each["x"])) / len(each)
        for each in (later, train)
    )
    drift = table(workbook["Verdict"], "Each feature's drift (PSI)")[0]
    assert (drift["feature"], drift["later"]) == (
        "x",
        pytest.approx((now - then) @ np.log(now / then)),
    )
    assert [r["share, later"] for r in table(workbook["1 x"], "In each sample")] == pytest.approx(
        now
    )

    last, rows = table(workbook["Periods"], "Figures")[-1], later.filter(month=5)
    assert (last["sample"], last["month"], last["count"]) == ("later", "5", len(rows))
    assert last["Gini"] == pytest.approx(gini(card, rows))
    assert [row["points"] for row in table(workbook["Points"])] == card.table()["points"].to_list()


def test_a_native_chart_points_at_its_numbers(card, train, book):
    workbook = book(card.bins)
    sheet, cells = workbook["1 x"]._charts[0].series[1].val.numRef.f.split("!")
    bins = np.searchsorted(card.bins["x"].cuts, train["x"])
    assert [cell.value for cell in workbook[sheet.strip("'")][cells][0]] == [
        *np.bincount(bins, train["bad"])
    ]


@pytest.mark.parametrize(
    ("change", "check", "light"),
    [
        ({"slope": 0.8}, "fall in Gini", WATCH),
        ({"slope": 0.4}, "fall in Gini", ACT),
        ({"base": -1.8}, "calibration gap", WATCH),
        ({"base": -2.6}, "calibration gap", ACT),
        ({"shift": 0.45}, "score PSI", WATCH),
        ({"shift": 0.8}, "score PSI", ACT),
        ({"shift": 0.8}, "highest feature PSI", ACT),
        ({"slope": -0.5}, "reversals", ACT),
    ],
)
def test_each_light_turns_for_its_own_fault(card, book, change, check, light):
    samples = {"same": draw(60_000, 1), "changed": draw(60_000, 2, **change)}
    same, changed = map(lights, table(book(card, samples)["Verdict"]))
    assert list(same.values()) == [OK] * 5
    assert changed[check] == light


def test_the_month_in_which_a_feature_reverses_is_named(card, book):
    reverse = pl.when(month=4).then(-pl.col("x")).otherwise("x").alias("x")
    sheet = book(card, {"later": draw(6000, 1).with_columns(reverse)}, by="month")["Verdict"]
    (row,) = table(sheet, "Reversals")
    assert (row["feature"], row["month"], [*lights(row).values()]) == ("x", "4", [ACT])
    assert row["bad rate of riskier bins"] < row["bad rate of safer bins"]
    assert table(sheet)[0]["periods flagged"] == 1


@pytest.mark.parametrize("weight", [None, 1000])
def test_noise_in_small_samples_seldom_turns_a_light(card, book, weight):
    samples = {str(seed): draw(240, seed) for seed in range(1, 21)}
    options = {"weight": pl.lit(weight)} if weight else {}
    sheet = book(card, samples, by="month", **options)["Verdict"]
    found = [{*lights(row).values()} for row in table(sheet)]
    assert len(table(sheet, "Reversals that may be noise")) > 10
    assert sum(UNSURE in each for each in found) > 5
    assert sum(WATCH in each for each in found) <= 3
    assert sum(ACT in each for each in found) <= 1


def test_too_few_bads_are_not_a_pass(card, train, book):
    few = pl.concat([train.filter(bad=False).head(30), train.filter("bad").top_k(3, by="x")])
    verdict = lights(table(book(card, few)["Verdict"])[0])
    assert verdict["fall in Gini"] == verdict["calibration gap"] == UNSURE


@pytest.mark.parametrize("options", [{}, {"target": "bad", "event": True}])
def test_samples_without_outcomes_get_what_needs_none(card, train, book, options):
    new = draw(5000, 1, shift=1)
    samples = {
        "old": train,
        "new": new.drop("bad"),
        "open": new.with_columns(bad=pl.lit(None, bool)),
    }
    _, *rows = table(book(card, samples, by="month", **options)["Verdict"])
    for row in rows:
        assert row["score PSI light"] == ACT
        assert row["fall in Gini"] is row["calibration gap"] is row["reversals"] is None


def test_lazy_frames_partitions_and_repeats_give_the_same_report(card, book):
    rows = draw(3000, 1).with_columns(n=pl.int_range(pl.len()) % 3 + 1)
    repeated = rows[np.repeat(np.arange(len(rows)), rows["n"])]

    def cells(frame, **options):
        sheets = book(card, frame, by="month", **options)
        return [cell for sheet in sheets for row in sheet.values for cell in row]

    expected = pytest.approx(cells(repeated))
    assert cells(repeated.lazy()) == expected
    with ThreadPoolExecutor(2) as pool:
        assert cells([repeated[:900].lazy(), repeated[900:]], executor=pool) == expected
    assert cells(rows, weight=cb.Repeats("n")) == expected


def test_a_sample_is_read_once(card, train, book):
    read = []

    def counted(batch):
        read.append(len(batch))
        return batch

    book(card, train.lazy().map_batches(counted, streamable=True), by="month")
    assert sum(read) == len(train)


def test_the_training_s_target_and_weights_are_the_samples_too(train, book):
    frame = train.with_columns(w=1 + 4 * ~pl.col("bad"), y=pl.when("bad").then(2).otherwise(1))
    bins = train.chibin.fit(["x", "z"], target="bad")
    card = bins.fit_scorecard(frame, target="y", event=2, weight="w")
    workbook = book(card, frame.drop("bad"))
    (row,) = table(workbook["Overview"], "Samples")
    assert (row["count"], row["rows"], row["bad"]) == (frame["w"].sum(), 20_000, train["bad"].sum())
    assert table(workbook["Verdict"])[0]["highest feature PSI"] == pytest.approx(0)
    assert {"setting": "Target", "value": "y, where 2 is bad"} in table(workbook["Overview"])


def test_a_card_from_given_coefficients_takes_the_first_sample_as_its_baseline(card, book):
    given = card.bins.scorecard([-1, -1], -1.7)
    first, second = draw(9000, 1), draw(9000, 2, slope=0.4)
    sheet = book(given, {"first": first, "second": second})["Verdict"]
    fall = 1 - gini(given, second) / gini(given, first)
    assert [row["fall in Gini"] for row in table(sheet)] == pytest.approx([0, fall])
    assert "'first'" in table(sheet, "Limits")[0]["what it is"]


def test_a_joint_card_has_points_and_no_coefficients(train, book):
    card, later = train.chibin.fit_joint_scorecard(["x", "z"], target="bad"), draw(5000, 1)
    workbook = book(card, {"train": train, "later": later}, by="month")
    assert "Coefficients" not in workbook
    assert [row["points"] for row in table(workbook["Points"])] == card.table()["points"].to_list()
    fall = 1 - gini(card, later) / gini(card, train)
    assert table(workbook["Verdict"])[1]["fall in Gini"] == pytest.approx(fall)


def test_edits_methods_and_what_was_left_out_are_on_record(train, book):
    bins = train.chibin.fit(["x", "z", "month"], target="bad", method=cb.Optimal(max_bins=4))
    card = bins.merge("z", 0, 1, reason="policy").fit_scorecard(train)
    workbook = book(card)
    (edit,) = table(workbook["Edits"])
    assert (edit["feature"], edit["action"], edit["reason"]) == ("z", "merge", "policy")
    assert edit["IV before"] == pytest.approx(bins["z"].iv)
    assert [row["feature"] for row in table(workbook["Selection"], "Left out")] == ["month"]
    settings = {row["setting"]: row["value"] for row in table(workbook["Overview"])}
    assert settings["Binned by"].startswith("Optimal(max_bins=4")


@pytest.mark.parametrize("weight", [None, "age"])
@pytest.mark.parametrize(
    "target", [cb.Continuous("amount"), cb.Poisson("late_payments", "income"), "housing", None]
)
@quiet
def test_bins_of_every_target_are_reported(loans, book, tmp_path, target, weight):
    frame = loans.filter(pl.col("income") > 0).with_columns(pl.col("housing").fill_null("own"))
    method = cb.EqualFrequency(3)
    bins = frame.chibin.fit(["utilization", "income"], target=target, method=method, weight=weight)
    mirrored = frame.with_columns(-pl.col("utilization") + 1.2, pl.col("amount").reverse() + 1e6)
    samples = {"train": frame, "later": mirrored, "new": frame.select("age", "month", *bins)}
    workbook = book(bins, samples, by="month")
    train, later, _ = table(workbook["Verdict"])
    assert (train["highest feature PSI light"], later["highest feature PSI light"]) == (OK, ACT)
    if isinstance(target, cb.Poisson):
        assert (train["reversals light"], later["reversals light"]) == (OK, ACT)
    if isinstance(target, cb.Continuous):
        mean = np.average(mirrored["amount"], weights=weight and frame[weight])
        assert table(workbook["Overview"], "Samples")[1]["mean"] == pytest.approx(mean)
    bins.report(tmp_path / "bins.html", samples, by="month")
    page = Page((tmp_path / "bins.html").read_text(encoding="utf-8"))
    assert set(bins.table()["bin"]) <= set(page.texts)


def test_a_crossed_feature_is_a_map_of_its_cells(train, book):
    bins = train.chibin.fit(["x", "z"], target="bad").cross(train, "x", "z").select("x*z")
    sheet = book(bins.fit_scorecard(train), train, by="month")["1 x_z"]
    for index, cells in bins["x*z"].table().select("index", "cells").rows():
        for first, second in cells:
            assert sheet.cell(6 + first, 2 + second).value in (index, None)
    assert sheet.cell(6, 2).fill.fgColor != sheet.cell(10, 6).fill.fgColor
    assert sheet.cell(10, 6).value is not None


TEXTS = ["=1+1", "=Verdict!$A$1", "http://a.example", "<r>a</r>", "<b>&", "a\nb", "'\"\\", "0012"]


@pytest.mark.parametrize("text", [*TEXTS, "feature", "count", "period", "a:[b]/" * 9])
def test_users_text_stays_text(book, tmp_path, text):
    frame = draw(2000, 0).select("bad", pl.when(pl.col("x") > 0).then(pl.lit(text)).alias(text))
    bins = frame.chibin.fit(text, target="bad").override(text, 0, woe=-1.0, reason=text)
    card, by = bins.fit_scorecard(frame), pl.col(text).alias(text)
    shown = text.replace("\n", "\\n")
    workbook = book(card, {text: frame}, by=by)
    cells = [cell for sheet in workbook for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert table(workbook["Edits"])[0]["reason"] == table(workbook["Verdict"])[0]["sample"] == shown
    with zipfile.ZipFile(tmp_path / "report.xlsx") as parts:
        for name in (name for name in parts.namelist() if "charts/chart" in name):
            formulas = ElementTree.fromstring(parts.read(name)).findall(".//{*}f")
            assert all(each.text.startswith("'Chart data'!") for each in formulas)
    card.report(tmp_path / "card.html", {text: frame}, by=by)
    page = Page((tmp_path / "card.html").read_text(encoding="utf-8"))
    assert not {"r", "b", "script"} & set(page.tags)
    assert f"{shown}, by {shown}" in " ".join(page.texts) or len(text) > 40
    assert shown in page.texts


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        (lambda f: {}, {}, TypeError, "need names"),
        (lambda f: {2024: f}, {}, TypeError, "need names"),
        (lambda f: {"a": f, "b": f.drop("x")}, {}, cb.ChibinError, "sample 'b'.*'x'"),
        (lambda f: {"a": f, "b": f.clear()}, {}, cb.ChibinError, "sample 'b'.*no rows"),
        (lambda f: {"a": f.drop("month")}, {"by": "month"}, cb.ChibinError, "sample 'a'.*month"),
        (lambda f: {"a": f}, {"target": "bda"}, cb.ChibinError, "did you mean 'bad'"),
        (lambda f: f, {"by": ["month", "z"]}, TypeError, "one column"),
        (lambda f: None, {"by": "month"}, TypeError, "need a frame"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_old_report(
    card, train, tmp_path, samples, options, error, message
):
    (path := tmp_path / "card.xlsx").write_text("old")
    with pytest.raises(error, match=message):
        card.report(path, samples(train), **options)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
