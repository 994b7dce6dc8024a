import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_chibin as cb
from tests.helpers import quiet


def test_columns_by_default_name_and_selector(loans):
    frame = loans.with_columns(w=pl.lit(2), dpd=pl.col("bad") * 120).drop("bad")
    options = {"target": pl.col("dpd") > 90, "weight": "w"}
    assert list(frame.chibin.fit(**options)) == loans.columns[:-1]
    assert list(frame.chibin.fit(pl.selectors.integer(), **options)) == ["age", "late_payments"]
    assert list(frame.chibin.fit(["region", "age"], **options)) == ["region", "age"]


def test_a_column_that_cannot_be_binned_is_skipped_unless_named(loans):
    frame = loans.select("age", "bad", tags=pl.lit([1]))
    with pytest.warns(cb.ChibinWarning, match=r"skipped.*'tags' \(List"):
        assert list(frame.chibin.fit(target="bad")) == ["age"]
    with pytest.raises(cb.ChibinError, match="'tags' has type List"):
        frame.chibin.fit("tags", target="bad")


def test_overrides_apply_to_their_columns(loans, bins):
    fitted = loans.chibin.fit(target="bad", overrides={"age": cb.Fixed(cuts=[40])})
    assert fitted["age"].cuts == [40]
    assert fitted["region"] == bins["region"]


@pytest.mark.parametrize("engine", ["auto", "streaming", "in-memory"])
def test_files_and_engines_change_nothing(loans, bins, engine, tmp_path):
    loans.head(9000).write_parquet(tmp_path / "a.parquet", row_group_size=700)
    loans.slice(9000).write_parquet(tmp_path / "b.parquet")
    loans.write_csv(tmp_path / "all.csv")
    csv = pl.scan_csv(tmp_path / "all.csv", schema=loans.schema)
    for frame in (loans, pl.scan_parquet(tmp_path / "*.parquet"), csv):
        assert cb.fit(frame, target="bad", special={"income": [-1]}, engine=engine) == bins


def test_counts_read_nothing_until_collected(loans):
    reads = []
    frame = loans.lazy().map_batches(lambda batch: reads.append(1) or batch)
    counts = frame.chibin.counts("housing", target="bad", good="paid", bad="lost")
    assert counts.collect_schema().names() == ["housing", "paid", "lost"]
    assert not reads
    bad = pl.col("bad").cast(pl.Int64)
    expected = loans.group_by("housing").agg(paid=(1 - bad).sum(), lost=bad.sum())
    assert_frame_equal(counts.collect(), expected.sort("housing", nulls_last=True))
    assert (
        counts.select("lost").head(1).collect().item()
        == expected.filter(housing="family")["lost"][0]
    )


def test_counts_check_the_target_when_collected(loans):
    with pytest.raises(cb.ChibinError, match="two labels"):
        loans.chibin.counts("age", target="region", event="north").collect()


def test_fit_counts_takes_several_columns_and_repeated_values(loans, bins):
    bad = pl.col("bad")
    table = loans.group_by("age", "region").agg(good=(bad == 0).sum(), bad=bad.sum())
    assert cb.fit_counts(table).table().equals(bins.select(["age", "region"]).table())


@quiet
@pytest.mark.parametrize("lazy", [False, True])
def test_fitting_in_a_query_fits_each_group(loans, lazy):
    frame = loans.with_columns(
        bad=pl.col("bad") * (pl.col("region") != "west"), w=pl.col("age") % 3
    )
    both, options = pl.col("income", "housing").chibin, {"weight": "w", "special": {"income": [-1]}}
    source = frame.lazy() if lazy else frame
    over = source.with_columns(
        both.fit_woe("bad", **options).over("region").name.suffix("_got"),
        both.fit_cut("bad", **options).over("region").name.suffix("_label"),
    )
    ivs = source.group_by("region").agg(both.fit_iv("bad", **options)).lazy().collect()
    for (region,), rows in over.lazy().collect().group_by("region"):
        for name in ("income", "housing"):
            iv = ivs.filter(region=region)[name].item()
            if region == "west":
                assert (iv, rows[f"{name}_got"].count(), rows[f"{name}_label"].count()) == (
                    None,
                    0,
                    0,
                )
                continue
            own = rows.chibin.fit(name, target="bad", **options)
            assert iv == own[name].iv
            assert rows[f"{name}_got"].equals(rows.select(own.woe()).to_series())
            assert rows[f"{name}_label"].equals(rows.select(own.cut()).to_series().cast(pl.String))


@pytest.mark.parametrize("name", ["income", "pay"])
def test_options_in_a_query_follow_an_alias(loans, name):
    labels = pl.col("income").alias("pay").chibin.fit_cut("bad", special={name: [-1]})
    assert "-1" in loans.select(labels)["pay"]


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("whole", ["all", "class", "row"])
def test_counts_that_are_shares_are_refused(loans, scale, whole):
    both, counts = pl.col("good") + pl.col("bad"), pl.col("good", "bad")
    total = {"all": both.sum(), "class": counts.sum(), "row": both}[whole]
    shares = loans.chibin.counts("age", target="bad").with_columns(
        (counts / total * scale).round(2)
    )
    with pytest.raises(cb.ChibinError, match="look like shares"):
        cb.fit_counts(shares)


def test_a_pandas_frame_gets_the_remedy(loans):
    with pytest.raises(TypeError, match=r"pl\.from_pandas"):
        cb.fit(loans.to_pandas(), target="bad")


def test_a_misspelt_column_in_a_query_is_an_error(loans):
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="incme"):
        loans.select(pl.col("income").chibin.fit_iv("bad", special={"incme": [-1]}))


def test_the_synthetic_loans_are_seeded():
    assert cb.datasets.loans(100).equals(cb.datasets.loans(100))
    assert not cb.datasets.loans(100).equals(cb.datasets.loans(100, seed=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "late_payments"}, "the target 'late_payments' has"),
        ({"target": cb.Continuous("region")}, "'region' has type String"),
        ({"target": "bad", "weight": "region"}, "the weights in 'region' have"),
    ],
)
def test_an_error_in_a_query_names_the_column_as_the_user_does(loans, options, message):
    with pytest.raises(cb.ChibinError, match=message):
        loans.select(pl.col("age").chibin.fit_cut(**options))
