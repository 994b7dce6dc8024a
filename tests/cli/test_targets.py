"""Each kind of target and of weight, through every command."""

from pathlib import Path

import polars as pl
import pytest

import polars_chibin as cb
from polars_chibin.views.display import text_table
from tests import databases
from tests.helpers import quiet

FEATURES = ["age", "utilization", "region"]
# The flags, the library's options, the default output, and the rate that the opening line gives.
KINDS = {
    "continuous": (
        "--target amount --kind continuous",
        {"target": cb.Continuous("amount")},
        "mean",
        ("a mean of {:,.4f}", pl.mean("amount")),
    ),
    "poisson": (
        "--target late_payments --kind poisson --exposure years",
        {"target": cb.Poisson("late_payments", exposure="years")},
        "mean",
        ("{:.4f} events per exposure", pl.sum("late_payments") / pl.sum("years")),
    ),
    "classes": ("--target grade --kind classes", {"target": cb.Classes("grade")}, "cut", None),
    "repeats": (
        "--target bad --repeats n",
        {"target": "bad", "weight": cb.Repeats("n")},
        "woe",
        ("a bad rate of {:.2%}", pl.col("bad").dot("n") / pl.sum("n")),
    ),
}


def extended(rows):
    row = pl.int_range(pl.len())
    return rows.with_columns(
        years=0.5 + row % 4 / 2, grade=pl.col("late_payments").clip(0, 2), n=1 + row % 3
    )


@quiet
@pytest.mark.parametrize("kind", KINDS)
def test_every_command(chibin, loans, later, kind):
    flags, options, output, rate = KINDS[kind]
    train, new = extended(loans), extended(later)
    train.write_csv("loans.csv")
    new.write_csv("new.csv", separator=";", decimal_comma=True)
    line = f"fit loans.csv {flags} --columns {' '.join(FEATURES)} --trend auto"
    opening = chibin(f"{line} -o bins.json --report bins.html").ok().splitlines()[0]
    bins = cb.fit(train, FEATURES, method=cb.ChiMerge(trend="auto"), **options)
    assert cb.load("bins.json").table().equals(bins.table())
    assert "<svg" in Path("bins.html").read_text(encoding="utf-8")
    assert not rate or rate[0].format(train.select(rate[1]).item()) in opening

    expected = new.select(getattr(bins, output)())
    chibin("apply bins.json new.csv -o out.parquet").ok()
    assert pl.read_parquet("out.parquet")[:, new.width :].equals(expected)
    columns = chibin("sql bins.json --dialect duckdb --no-quotes").ok()
    assert databases.run("duckdb", new, [columns]) == expected.rows()

    # The kind, the exposure and the weights are the fit's, whether or not they are typed again.
    for typed in (flags, " ".join(flags.split()[:2])):
        opening, table = chibin(f"stability bins.json new.csv {typed}").ok().split("\n\n")
        assert table == f"{text_table(bins.stability(new, **options))}\n"
        assert not rate or rate[0].format(new.select(rate[1]).item()) in opening


def test_the_mean_of_a_bad_rate(chibin, bins, later):
    bins.save("bins.json")
    later.write_parquet("new.parquet")
    chibin("apply bins.json new.parquet -o out.parquet --output mean").ok()
    assert pl.read_parquet("out.parquet").equals(later.with_columns(bins.mean()))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target grade", "(--kind continuous or poisson or classes)"),
        ("--target amount --kind continuous --exposure years", "--exposure is for --kind poisson"),
        ("--kind continuous --method equal-width", "need --target"),
        ("--target bad --weight n --repeats n", "not allowed with"),
        ("--target region --kind continuous", "convert it to numbers"),
        ("--target amount --kind continuous --event 1", "event is for goods and bads"),
    ],
)
def test_a_mistake_gets_one_line(chibin, later, flags, message):
    extended(later).write_csv("loans.csv")
    assert message in chibin(f"fit loans.csv {flags}").error()
