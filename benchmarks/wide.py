"""Every method, kind of column, interface and feature, on a small input and a large one."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl

import polars_chibin as cb
from benchmarks.common import best, duration, floats, header, row
from polars_chibin.sklearn import ScorecardClassifier, WOEEncoder

SIZES = (2_000, 2_000_000)
METHODS = (
    *(cb.ChiMerge(), cb.ChiMerge(trend="auto"), cb.ChiMerge(trend="peak")),
    *(cb.Optimal(), cb.Optimal(trend="auto"), cb.Optimal(trend="peak", alpha=0.05)),
    *(cb.MDLP(), cb.CAIM(), cb.CACC(), cb.Ameva(), cb.Chi2(), cb.ModifiedChi2(), cb.ExtendedChi2()),
    *(cb.EqualFrequency(), cb.EqualWidth(), cb.Fixed(cuts=[0.5, 1, 2])),
)


def name_of(method):
    changed = [f"{k}={v!r}" for k, v in vars(method).items() if v != getattr(type(method), k)]
    return f"{type(method).__name__}({', '.join(changed)})"


def methods(rows, _):
    """Three float columns."""
    frame = floats(rows, 3, seed=7)
    grouped = frame.with_columns(group=pl.int_range(rows) % 10)
    counts = frame.chibin.counts("x0", target="bad").collect()
    for method in METHODS:
        yield (
            f"`{name_of(method)}`",
            lambda m=method: frame.chibin.fit(target="bad", method=m),
            lambda m=method: frame.lazy().chibin.fit(target="bad", method=m),
            lambda m=method: grouped.group_by("group").agg(
                pl.col("x0").chibin.fit_iv("bad", method=m)
            ),
            lambda m=method: cb.fit_counts(counts, "x0", method=m),
        )


def columns(rows, _):
    rng, base = np.random.default_rng(8), floats(rows, seed=8)
    x = pl.col("x0")
    level = pl.Series(rng.integers(0, 100_000, rows))
    kinds = {
        "Float32": x.cast(pl.Float32),
        "integers, few values": (x * 3).cast(pl.Int64),
        "integers, many values": (x * 1e6).cast(pl.Int64),
        "row number": pl.int_range(rows),
        "Decimal": (x * 1000).cast(pl.Decimal(38, 2)),
        "dates": (x * 300 + 15_000).cast(pl.Int32).cast(pl.Date),
        "Boolean": x > 1,
        "text, 10 levels": pl.format("level {}", (x * 3).cast(pl.Int64).clip(0, 9)),
        "Categorical, 10 levels": pl.format("c{}", pl.lit(level) % 10).cast(pl.Categorical),
        "text, 100,000 levels": pl.format("level {}", pl.lit(level)),
    }
    cases = {kind: (base.with_columns(x0=values), {}) for kind, values in kinds.items()}
    cases["floats, weighted"] = base.with_columns(w=rng.random(rows) * 3), {"weight": "w"}
    cases["text, weighted"] = cases["text, 10 levels"][0].with_columns(w=2.5), {"weight": "w"}
    classes, claims = (level + x * 5).cast(int) % 50, (x * level / 1e5).cast(int)
    cases["floats, 50 classes"] = base.with_columns(bad=classes), {"target": cb.Classes("bad")}
    cases["floats, an amount"] = base.with_columns(bad=x * level), {"target": cb.Continuous("bad")}
    cases["floats, claims"] = base.with_columns(bad=claims), {"target": cb.Poisson("bad")}
    cases["2,000 columns, a hundredth of the rows"] = floats(max(rows // 100, 200), 2000), {}
    for kind, (frame, given) in cases.items():
        bins = frame.chibin.fit(**(options := {"target": "bad"} | given))
        yield (
            kind,
            lambda f=frame, o=options: f.chibin.fit(**o),
            lambda f=frame, b=bins: b.transform(f, "index"),
            lambda f=frame, b=bins, o=options: b.evaluate(f, **o),
        )


def features(rows, folder):
    """The eight columns of the synthetic loans."""
    loans = cb.datasets.loans(rows, seed=9)
    groups = loans.with_columns(group=pl.int_range(rows) % min(1000, rows // 200))
    bins, one = loans.chibin.fit(target="bad"), loans.head(1)
    card, x = bins.fit_scorecard(loans), loans.drop("bad")
    crossed = bins.cross(loans, "age", "income").select("age*income")
    halves = {"train": loans[: rows // 2], "test": loans[rows // 2 :]}
    card.save(saved_card := folder / "card.json")
    encoder, pandas = WOEEncoder().fit(x, loans["bad"]), x.to_pandas()
    loans.write_csv(csv := folder / "loans.csv")
    bins.save(saved := folder / "bins.json")
    income, applicant = pl.col("income").chibin, one.row(0, named=True)

    def python(*arguments):
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    def chibin(*arguments):
        python("-m", "polars_chibin", *arguments)

    yield from {
        "`fit`": lambda: loans.chibin.fit(target="bad"),
        "`fit`, 8 partitions": lambda: cb.fit([*loans.iter_slices(rows // 8)], target="bad"),
        "`evaluate`": lambda: bins.evaluate(loans, "bad"),
        "`evaluate` by month": lambda: bins.evaluate(loans, "bad", by="month"),
        "`stability`": lambda: bins.stability(loans, "bad"),
        "`stability` by month": lambda: bins.stability(loans, "bad", by="month"),
        "`fit_woe().over`, 10 or 1,000 groups": lambda: groups.select(
            income.fit_woe("bad").over("group")
        ),
        "`group_by` and `fit_iv`, the same": lambda: groups.group_by("group").agg(
            income.fit_iv("bad")
        ),
        "`counts`": lambda: loans.chibin.counts("income", target="bad").collect(),
        "`transform`": lambda: bins.transform(loans),
        "`transform` of one row": lambda: bins.transform(one),
        "`summary` and `table`": lambda: (bins.summary(), bins.table()),
        "`save` and `load`": lambda: (bins.save(saved), cb.load(saved)),
        "`merge`": lambda: bins.merge("utilization", 0, 1),
        "`split`": lambda: bins.split(loans, "income", at=33_333),
        "`move`": lambda: bins.move(
            loans, "utilization", (cut := bins["utilization"].cuts[0]), to=cut / 2
        ),
        "`refit` of one, by `Optimal`": lambda: bins.refit(loans, {"income": cb.Optimal()}),
        "`editor`, opening": lambda: bins.editor(loans).close(),
        "`interactions`": lambda: bins.interactions(loans),
        "`cross`": lambda: bins.cross(loans, "age", "income"),
        "`transform`, crossed": lambda: crossed.transform(loans),
        "`refit`": lambda: bins.refit(loans),
        "`screen` and `select`": lambda: bins.select(bins.screen(loans).filter("keep")["feature"]),
        "`inconsistency`": lambda: bins.inconsistency(loans, "bad"),
        "`scorecard`": lambda: bins.scorecard([-1] * 8, -2.2),
        "`score`": lambda: loans.lazy().select(card.score()).collect(),
        "`fit_scorecard`": lambda: bins.fit_scorecard(loans),
        "`fit_scorecard`, lazy": lambda: bins.fit_scorecard(loans.lazy()),
        "`fit_joint_scorecard`": lambda: loans.chibin.fit_joint_scorecard(target="bad"),
        "`fit_joint_scorecard`, pairs": lambda: loans.chibin.fit_joint_scorecard(
            target="bad", pairs=5
        ),
        "`transform` of a card": lambda: card.transform(loans),
        "`score_row`": lambda: card.score_row(applicant),
        "`performance` by month": lambda: card.performance(loans, "month"),
        "`gains`": lambda: card.gains(loans),
        "`stability` of a card": lambda: card.stability(loans, "month"),
        "`calibrate`": lambda: card.calibrate(loans, 0.05),
        "`to_select`": lambda: card.to_select("postgres", "loans"),
        "`to_pmml`": lambda: card.to_pmml(folder / "card.pmml"),
        "`report` of a card": lambda: card.report(folder / "r.html", halves, "month"),
        "The same as a workbook": lambda: card.report(folder / "r.xlsx", halves, "month"),
        "`ScorecardClassifier.fit`": lambda: ScorecardClassifier().fit(x, loans["bad"]),
        "`to_sql`": lambda: bins.to_sql("postgres"),
        "`plot`": lambda: bins["age"].plot(),
        "`plot_stability`": lambda: bins["age"].plot_stability(loans, "bad", by="month"),
        "`report` with stability": lambda: bins.report(folder / "r.html", loans, "bad", "month"),
        "`WOEEncoder.fit`": lambda: WOEEncoder().fit(x, loans["bad"]),
        "`WOEEncoder.fit`, pandas": lambda: WOEEncoder().fit(pandas, loans["bad"]),
        "`WOEEncoder.transform`": lambda: encoder.transform(x),
        "Python, importing polars and numpy": lambda: python("-c", "import polars, numpy"),
        "Python, importing polars_chibin": lambda: python("-c", "import polars_chibin"),
        "`chibin fit`": lambda: chibin("fit", csv, "--target", "bad"),
        "`chibin apply`": lambda: chibin("apply", saved, csv, "-o", folder / "out.parquet"),
        "`chibin scorecard`": lambda: chibin("scorecard", csv, "--target", "bad"),
        "`chibin apply`, a card": lambda: chibin(
            "apply", saved_card, csv, "-o", folder / "out.parquet"
        ),
        "`chibin stability`": lambda: chibin("stability", saved, csv, "--by", "month"),
        "`chibin show`": lambda: chibin("show", saved),
        "`chibin sql`": lambda: chibin("sql", saved, "--dialect", "postgres"),
    }.items()


def many_groups():
    """Time each method on 1,000 groups of 200 rows, once, and its bins on one row."""
    header("Method", "`over`, 1,000 groups", "`group_by`, 1,000 groups", "Scoring one row")
    frame = floats(200_000, seed=10).with_columns(group=pl.int_range(200_000) % 1000)
    x, one = pl.col("x0").chibin, frame.head(1)
    for method in METHODS:
        bins = frame.chibin.fit("x0", target="bad", method=method)
        over = partial(frame.select, x.fit_woe("bad", method=method).over("group"))
        grouped = partial(frame.group_by("group").agg, x.fit_iv("bad", method=method))
        times = timeit(over, number=1), timeit(grouped, number=1)
        row(
            f"`{name_of(method)}`",
            *map(duration, (*times, best(partial(bins.transform, one), 0.1))),
        )


def main():
    print(f"\nEach cell: {SIZES[0]:,} rows / {SIZES[1]:,} rows")
    tables = {
        methods: ("Method", "Eager x 3", "Lazy x 3", "`group_by`, 10 groups", "`fit_counts`"),
        columns: ("Column", "`fit`", "`transform`", "`evaluate`"),
        features: ("Eight columns of loans", "Time"),
    }
    for jobs, titles in tables.items():
        header(*titles)
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            both = jobs(SIZES[0], Path(small)), jobs(SIZES[1], Path(large))
            for (label, *on_small), (_, *on_large) in zip(*both, strict=True):
                pairs = zip(on_small, on_large, strict=True)
                row(label, *(" / ".join(duration(best(j, 0.3)) for j in pair) for pair in pairs))
    many_groups()
