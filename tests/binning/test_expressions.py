import io

import polars as pl
import pytest

import polars_chibin as cb
from tests.helpers import assert_reproduces_table


def test_names_and_types(loans, bins):
    age = bins.select("age")
    labels = pl.Enum(age.table()["bin"])
    schema = loans.lazy().select(*age.woe(), *age.cut(), *age.index()).collect_schema()
    assert schema == {"age_woe": pl.Float64, "age_bin": labels, "age_index": pl.UInt32}


def test_transform_is_lazy_for_lazy(loans, bins):
    lazy = loans.lazy().chibin.transform(bins, output="cut")
    assert isinstance(lazy, pl.LazyFrame)
    assert lazy.collect().equals(loans.chibin.transform(bins, "cut"))
    with pytest.raises(cb.ChibinError, match="'age'"):
        bins.transform(loans.lazy().drop("age"))
    with pytest.raises(ValueError, match="output must be one of"):
        bins.transform(loans, "label")


def test_the_namespace_keeps_names_and_takes_any_expression(loans, bins):
    expected = bins.transform(loans)
    kept = loans.select(pl.col("age", "region").chibin.woe(bins))
    assert kept.equals(expected.select(age="age_woe", region="region_woe"))
    then = loans.with_columns(then=pl.col("income") * 2).select(
        (pl.col("then") / 2).chibin.woe(bins["income"])
    )
    assert then.equals(expected.select(then="income_woe"))
    with pytest.raises(cb.ChibinError, match="no feature is named 'bad'"):
        loans.select(pl.col("bad").chibin.woe(bins))


def test_plans_are_native_and_filters_and_projections_push_through(loans, bins, tmp_path):
    loans.write_parquet(tmp_path / "loans.parquet")
    bins |= loans.chibin.fit("age", target="bad", method=cb.EqualFrequency(30))
    rows = pl.scan_parquet(tmp_path / "loans.parquet").with_columns(*bins.woe(), *bins.cut())
    plan = (
        rows.filter(pl.col("amount") > 5000).select("age_woe", "income_woe", "region_bin").explain()
    )
    assert "python" not in plan.lower()
    assert "pipe" not in plan.lower().replace(str(tmp_path).lower(), "")
    assert "PROJECT 4/9 COLUMNS" in plan
    assert "SELECTION: " in plan


def test_a_query_can_be_serialised(loans, bins):
    query = loans.lazy().select(bins.woe())
    again = pl.LazyFrame.deserialize(io.BytesIO(query.serialize()))
    assert again.collect().equals(query.collect())


def test_hundreds_of_bins(loans):
    method = cb.EqualFrequency(300)
    bins = loans.chibin.fit(["income", "month", "age"], target="bad", method=method, special=[-1])
    assert len(bins["income"].cuts) == 299
    assert_reproduces_table(bins, loans, "bad")


@pytest.mark.parametrize("name", ["age", "region", "month"])
@pytest.mark.parametrize("output", ["woe", "cut", "index"])
def test_on_the_elements_of_a_list_and_the_fields_of_a_struct(loans, bins, name, output):
    def apply(column):
        return getattr(column.chibin, output)(bins[name])

    expected = loans.select(apply(pl.col(name)))
    lists = loans.select(pl.col(name).implode().list.eval(apply(pl.element())))
    structs = loans.select(pl.struct(name).struct.with_fields(apply(pl.field(name))))
    assert lists[name][0].equals(expected[name])
    assert structs.unnest(name).equals(expected)
