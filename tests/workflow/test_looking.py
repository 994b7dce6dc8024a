import re
import sys
from html.parser import HTMLParser

import polars as pl
import pytest
import vl_convert

import polars_chibin as cb
from tests.helpers import rows_of

NAME, LEVELS = "<script>x</script>", ["<b>", "北京", "O'Neil & co"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def odd():
    frame = rows_of(*zip(LEVELS, (90, 60, 30), (10, 40, 70), strict=True), (None, 1, 1))
    frame = frame.rename({"x": NAME}).with_columns(when=pl.lit("<i>"))
    return frame, frame.chibin.fit(NAME, target="bad")


def marks(chart):
    """Render a chart, and list how it describes each mark to a screen reader."""
    return re.findall(
        r'aria-label="([^"]*)" role="graphics-symbol"', vl_convert.vegalite_to_svg(chart.to_dict())
    )


def test_a_feature_chart_has_bars_for_each_class_and_a_point_for_each_bin(bins):
    table, drawn = bins["income"].table(), marks(bins["income"].plot("woe"))
    for label, good, bad, woe in table.select("bin", "good", "bad", "woe").rows():
        assert f"{label}: rows, good: {good:,}" in drawn
        assert f"{label}: rows, bad: {bad:,}" in drawn
        assert f"{label}: WOE: {woe:.2f}" in drawn


def test_the_ranking_is_by_iv(bins):
    assert marks(bins.plot())[-len(bins) :] == [
        f"{name}: {iv:.3f}" for name, iv in bins.summary().select("feature", "iv").rows()
    ]


def test_drift_shows_shares_and_with_a_target_bad_rates(bins, later):
    alone, both = (marks(bins["age"].plot_stability(later, t, by="month")) for t in (None, "bad"))
    assert sum(": share, " in mark for mark in alone) == 12 * (len(bins["age"].cuts) + 1)
    assert not any("bad rate" in mark for mark in alone)
    young = later.filter(pl.col("age") <= bins["age"].cuts[0], pl.col("month").dt.month() == 12)
    assert f"2024-12: bad rate, {bins['age'].table()['bin'][0]}: {young['bad'].mean():.1%}" in both


def test_the_report_is_self_contained_and_text_stays_text(odd, tmp_path):
    frame, bins = odd
    bins.report(tmp_path / "bins.html", frame, "bad", by="when")
    page = Page((tmp_path / "bins.html").read_text(encoding="utf-8"))
    assert not {"script", "b", "i", "link", "img"} & set(page.tags)
    assert all(value.startswith("#") for key, value in page.attributes if key in ("href", "src"))
    assert page.tags.count("svg") == 3
    assert {NAME, "<i>", "PSI", *LEVELS} <= set(page.texts)
    assert any("scored as neutral" in text for text in page.texts)


@pytest.mark.parametrize("target", [None, "region"])
def test_bins_without_woe_can_be_reported(loans, target, tmp_path):
    bins = loans.chibin.fit("age", target=target, method=cb.EqualFrequency(3))
    bins.report(tmp_path / "bins.html", loans, target, by="month")
    assert set(bins.table()["bin"]) <= set(Page((tmp_path / "bins.html").read_text()).texts)


def test_printing_is_whole_aligned_and_escaped(odd):
    bins = odd[1]
    lines = repr(bins[NAME]).splitlines()[1:5]
    assert {line.index("regular") + 2 * ("北京" in line) for line in lines[1:]} == {
        lines[0].index("kind")
    }
    assert NAME in repr(bins)
    for shown in (bins, bins[NAME], bins.scorecard([-1], 0)):
        page = Page(shown._repr_html_())
        assert "script" not in page.tags
        assert any(NAME in text for text in page.texts)


@pytest.mark.parametrize(
    ("module", "extra", "use"),
    [
        ("altair", "plot", lambda bins, _: bins.plot()),
        ("vl_convert", "plot", lambda bins, _: bins.report("unused.html")),
        ("tqdm.auto", "progress", lambda _, loans: cb.fit(loans, target="bad", progress=True)),
    ],
)
def test_a_missing_extra_gives_the_install_command(bins, loans, monkeypatch, module, extra, use):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install .*\[{extra}\]"):
        use(bins, loans)


def test_html_is_not_written_under_another_format_s_name(bins, tmp_path):
    with pytest.raises(ValueError, match=r"\.html"):
        bins.report(tmp_path / "bins.pdf")
    assert not list(tmp_path.iterdir())


def texts(chart):
    return Page(vl_convert.vegalite_to_svg(chart.to_dict())).texts


def test_a_chart_writes_its_values_and_leaves_out_empty_bins(bins, loans):
    shown = texts(bins["region"].plot())
    assert f"all: {loans['bad'].mean():.1%}" in shown
    assert f"{loans.filter(region='islands')['bad'].mean():.1%}" in shown
    assert not {"missing", "unseen"} & set(shown)


def test_drift_charts_and_rankings_can_be_joined(bins, later):
    drift = bins["age"].plot_stability(later, "bad", by="month")
    assert set(marks(drift)) < set(marks(drift & bins.plot()))


def test_labels_are_level_and_whole():
    levels = [f"a rather long name of level {letter}" for letter in "abcd"]
    frame = rows_of(*zip(levels, (90, 90, 30, 30), (10, 10, 70, 70), strict=True))
    chart = frame.chibin.fit("x", target="bad")["x"].plot()
    assert ", ".join(levels[:2]) in " ".join(texts(chart))
    angles = re.findall(r"rotate\((.*?)\)", vl_convert.vegalite_to_svg(chart.to_dict()))
    assert angles == ["-90", "-90"]  # the titles of the two axes


def test_one_stray_row_does_not_stretch_the_axis():
    frame = rows_of((1, 980, 20), (2, 950, 50), (None, 0, 1))
    shown = texts(frame.chibin.fit("x", target="bad")["x"].plot())
    assert "100.00%" in shown
    assert max(int(text[:-1]) for text in shown if re.fullmatch(r"\d+%", text)) <= 5


@pytest.mark.parametrize("name", ["age", "utilization"])
def test_drift_colours_run_from_blue_for_safe_to_red_for_risky(bins, later, name):
    svg = vl_convert.vegalite_to_svg(bins[name].plot_stability(later, by="month").to_dict())
    fills = dict(re.findall(r'"2024-01: share, (.*?): [^>]*? fill="#(\w+)"', svg))
    labels = bins[name].table().filter(kind="regular").sort("bad_rate")["bin"]
    (red, green, blue), *_, riskiest = (bytes.fromhex(fills[label]) for label in labels)
    assert blue > green > red
    assert riskiest[0] > 3 * max(riskiest[1:])


def test_a_crossed_feature_is_a_heat_map(bins, loans):
    crossed = bins.cross(loans, "age", "housing").select("age*housing")
    cells = loans.select("bad", *bins.select(["age", "housing"]).cut(), i=crossed.index()[0])
    cells = cells.select("age_bin", "housing_bin", "i", pl.mean("bad").over("i")).unique()
    expected = {f"{a} &amp; {b}: bin {i}, {rate:.2%}" for a, b, i, rate in cells.rows()}
    assert expected <= set(marks(crossed["age*housing"].plot()))


@pytest.mark.parametrize("target", ["bad", cb.Continuous("amount")])
def test_a_printed_feature_ends_with_its_total(loans, target):
    last = repr(loans.chibin.fit("income", target=target)["income"]).split("total")[1].split()
    assert last[:2] == ["20,000", "100.00%"]
    mean = f"{loans['bad'].mean():.2%}" if target == "bad" else f"{loans['amount'].mean():,.2f}"
    assert mean in last


def test_printed_tables_group_thousands_and_fit_the_screen(loans):
    frame = loans.with_columns(
        code=pl.format("branch number {}", pl.col("age")), noise=pl.int_range(pl.len()) % 7
    )
    bins = frame.chibin.fit(["code", "noise", "income"], target="bad")
    for shown in (bins, bins["code"], bins.scorecard([-1, -1, -1], 0)):
        assert max(map(len, repr(shown).splitlines())) <= 115
    assert "one bin: no split" in repr(bins)
    assert f" {loans['income'].null_count():,} " in repr(bins["income"])
