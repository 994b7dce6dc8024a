"""What is refused, and the text for databases that are not run, against their documentation."""

import datetime as dt
import re
from decimal import Decimal

import polars as pl
import pytest
import sqlglot

import polars_chibin as cb
from polars_chibin.export.sql import Writer
from polars_chibin.export.sql.dialects import DIALECTS
from tests import databases
from tests.helpers import fit_x, rows_of

NOT_RUN = sorted(DIALECTS.keys() - databases.ENGINES.keys())
DAY, NOON = dt.date(2024, 1, 9), dt.datetime(2024, 1, 9, 12, 0, 0, 500_000)
TOKYO = pl.Series([NOON]).dt.replace_time_zone("Asia/Tokyo").item()
WAIT = -dt.timedelta(days=400, seconds=3723.5)


def cut_at(cut, dtype=None, **options):
    return fit_x(rows_of((cut, 5, 5), dtype=dtype), method=cb.Fixed(cuts=[cut]), **options)


def grouped(*levels):
    frame = rows_of(*((level, 1, 1) for level in levels))
    return fit_x(frame, method=cb.Fixed(groups=[levels]))


def last_test(bins, dialect):
    case = bins.to_sql(dialect, "index", quote_names=False)["x_index"]
    return case.rpartition(" WHEN ")[2].rpartition(" THEN ")[0]


@pytest.mark.parametrize(
    ("dialect", "cut", "expected"),
    [
        # No date or time depends on the session's language, date format or zone.
        ("oracle", DAY, "TRUNC(x) <= DATE '2024-01-09'"),
        ("oracle", NOON, "x <= TIMESTAMP '2024-01-09 12:00:00.5'"),
        ("oracle", TOKYO, "x <= TIMESTAMP '2024-01-09 03:00:00.5 +00:00'"),
        ("oracle", WAIT, "x <= INTERVAL '-400 01:02:03.5' DAY(9) TO SECOND(9)"),
        ("tsql", DAY, "x <= CAST('2024-01-09' AS DATE)"),
        ("tsql", NOON, "x <= CAST('2024-01-09 12:00:00.5' AS DATETIME2)"),
        ("tsql", TOKYO, "x <= CAST('2024-01-09 03:00:00.5 +00:00' AS DATETIMEOFFSET)"),
        ("tsql", NOON.time(), "x <= CAST('12:00:00.5' AS TIME)"),
        ("snowflake", DAY, "x <= TO_DATE('2024-01-09', 'YYYY-MM-DD')"),
        (
            "snowflake",
            NOON,
            "x <= TO_TIMESTAMP_NTZ('2024-01-09 12:00:00.500000000', 'YYYY-MM-DD HH24:MI:SS.FF9')",
        ),
        (
            "snowflake",
            TOKYO,
            "x <= TO_TIMESTAMP_TZ('2024-01-09 03:00:00.500000000 +00:00', "
            "'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')",
        ),
        ("bigquery", NOON, "x <= DATETIME '2024-01-09 12:00:00.5'"),
        ("bigquery", TOKYO, "x <= TIMESTAMP '2024-01-09 03:00:00.5+00:00'"),
        ("teradata", DAY, "x <= DATE '2024-01-09'"),
        ("teradata", TOKYO, "x <= TIMESTAMP '2024-01-09 03:00:00.5+00:00'"),
        # A bare number with a point is a float in BigQuery, and one with an exponent is a
        # decimal of limited range in Oracle and Snowflake.
        ("bigquery", Decimal("0.11"), "x <= BIGNUMERIC '0.11'"),
        ("oracle", 1e200, "x <= 1e+200d"),
        ("snowflake", 1e200, "x <= '1e+200'::DOUBLE"),
        ("tsql", 0.1 + 0.2, "x <= 0.30000000000000004e0"),
    ],
)
def test_cuts(dialect, cut, expected):
    assert last_test(cut_at(cut), dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "levels", "expected"),
    [
        # SQL Server and Teradata ignore trailing spaces under every collation, and often case.
        (
            "tsql",
            ["北京", "a ", "$(x)"],
            "CONCAT(x, N'|') COLLATE Latin1_General_100_BIN2 "
            "IN (N'北京|', N'a |', (NCHAR(36) + N'(x)|'))",
        ),
        (
            "teradata",
            ["a ", "né"],
            "(x || '|') (CASESPECIFIC) IN ('a |', ('n' || _UNICODE '00E9'XC || '|'))",
        ),
        (
            "oracle",
            ["O'Neil", "né", "&x"],
            "x COLLATE BINARY "
            r"IN (N'O''Neil', (N'n' || UNISTR('\00E9')), (UNISTR('\0026') || N'x'))",
        ),
        # A backslash starts an escape in both, and BigQuery has no doubled quote.
        ("snowflake", ["a\\", "'"], "COLLATE(x, 'utf8') IN (('a' || CHR(92)), '''')"),
        ("bigquery", ["a\\", "'", "\n"], "COLLATE(x, '') IN (('a' || CHR(92)), CHR(39), CHR(10))"),
        *((dialect, [True], "x = 1") for dialect in ("oracle", "tsql", "teradata")),
    ],
)
def test_levels(dialect, levels, expected):
    def pieces(test):  # the levels of a group come in any order
        return sorted(re.split(r", | IN \(", test.removesuffix(")")))

    assert pieces(last_test(grouped(*levels), dialect)) == pieces(expected)


@pytest.mark.parametrize(
    ("dialect", "missing", "special"),
    [
        ("oracle", "(x IS NULL OR x IS NAN)", "(x = -1 OR x = BINARY_DOUBLE_INFINITY)"),
        ("snowflake", "(x IS NULL OR x = 'NaN'::DOUBLE)", "(x = -1 OR x = 'inf'::DOUBLE)"),
        ("bigquery", "(x IS NULL OR IS_NAN(x))", "(x = -1 OR x = CAST('inf' AS FLOAT64))"),
        ("tsql", "x IS NULL", "x = -1"),
        ("teradata", "x IS NULL", "x = -1"),
    ],
)
def test_nan_and_infinity_are_named_where_they_exist(dialect, missing, special):
    bins = cut_at(2.0, special={"x": {"codes": [-1, float("inf")]}})
    assert bins.to_sql(dialect, "index", quote_names=False) == {
        "x_index": f"CASE WHEN {missing} THEN 3 WHEN {special} THEN 2 WHEN x <= 2 THEN 0 ELSE 1 END"
    }


def test_oracle_lists_have_at_most_1000_items():
    test = last_test(grouped(*map(str, range(2500))), "oracle")
    assert [each.count("N'") for each in test.split(" OR ")] == [1000, 1000, 500]


def test_teradata_floats_have_at_most_15_digits(bins):
    case = bins.to_sql("teradata")["age_woe"]
    results = re.findall(r"(?:THEN|ELSE) (-?[\d.]+)e", case)
    assert max(len(each.lstrip("-0.").replace(".", "")) for each in results) == 15
    assert sorted(map(float, results)) == pytest.approx(
        sorted(bins["age"].table()["woe"]), rel=1e-14
    )


# sqlglot does not parse Oracle's IS NAN or Teradata's (CASESPECIFIC).
@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql"])
def test_another_parser_finds_each_column_and_level(dialect, bins):
    score = bins.scorecard([-1] * len(bins), -2, decimals=1).to_sql(dialect)["score"]
    tree = sqlglot.parse_one(f"SELECT {score}", dialect)
    assert {column.name for column in tree.find_all(sqlglot.exp.Column)} == set(bins)
    texts = {each.name for each in tree.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
    levels = {level for each in bins.values() for group in each.groups or () for level in group}
    assert levels <= {text.removesuffix("|") for text in texts}


@pytest.mark.parametrize(
    ("dialect", "make", "cause"),
    [
        ("clickhouse", lambda: cut_at(dt.date(1899, 12, 31)), "the years 1900 to 2299"),
        ("clickhouse", lambda: cut_at(DAY, special=[dt.date(9999, 12, 31)]), "the years 1900"),
        ("oracle", lambda: grouped("", "a"), "empty text from NULL"),
        ("oracle", lambda: grouped("😀"), "past U"),
        ("oracle", lambda: cut_at(NOON.time()), "times of day"),
        ("postgres", lambda: grouped("a\0"), "NUL"),
        ("postgres", lambda: cut_at(10**38, pl.Int128), "38 digits"),
        ("teradata", lambda: cut_at(0.1 + 0.2), "15 digits"),
        ("teradata", lambda: cut_at(0.3, pl.Float32), "15 digits"),
        ("teradata", lambda: cut_at(NOON.time()), "times of day"),
        ("tsql", lambda: cut_at(5e-324), "cannot read the float"),
        ("sqlite", lambda: cut_at(1e-300), "cannot read the float"),
        *((each, lambda: cut_at(WAIT), "durations") for each in NOT_RUN if each != "oracle"),
    ],
)
def test_what_a_database_cannot_express_is_refused(dialect, make, cause):
    with pytest.raises(cb.ChibinError, match=f"feature 'x' cannot be written in SQL: .*{cause}"):
        make().to_sql(dialect)


def test_a_cut_finer_than_the_databases_times_is_refused():
    frame = rows_of((NOON, 5, 5), dtype=pl.Datetime("ns"))
    bins = fit_x(frame, method=cb.Fixed(cuts=["2024-01-09 12:00:00.0000001"]))
    assert "12:00:00.0000001'" in last_test(bins, "tsql")
    with pytest.raises(cb.ChibinError, match="6 decimals"):
        bins.to_sql("postgres")


@pytest.mark.parametrize(
    ("dialect", "name", "quoted"),
    [("tsql", "a]b", "[a]]b]"), ("snowflake", 'a"b', '"a""b"'), ("bigquery", "a b", "`a b`")],
)
def test_a_name_that_needs_quotes_gets_them_or_is_refused(dialect, name, quoted):
    assert Writer(dialect).name(name) == quoted
    for each in (name, "2nd", "é", "Order", "a\n"):
        with pytest.raises(cb.ChibinError, match=r"needs quotes|cannot read"):
            Writer(dialect, quote_names=False).name(each)


@pytest.mark.parametrize(
    ("dialect", "name"),
    [("spark", "${x}"), ("oracle", 'a"b'), ("bigquery", "a`b"), ("clickhouse", "a\\")],
)
def test_a_name_that_quotes_do_not_protect_is_refused(dialect, name):
    with pytest.raises(cb.ChibinError, match="cannot read the name"):
        Writer(dialect).name(name)


def test_names_that_a_database_takes_for_one_are_refused():
    bins = cb.fit(pl.DataFrame({"age": [1, 2], "Age": [3, 4]}), method=cb.Fixed(cuts=[1]))
    assert len(bins.to_sql("postgres", "index")) == 2
    for dialect, quote_names in (("postgres", False), ("mysql", True)):
        with pytest.raises(cb.ChibinError, match=r"'Age'.*read it as 'age'"):
            bins.to_sql(dialect, "index", quote_names=quote_names)


@pytest.mark.parametrize("dialect", ["postgress", "redshift", "hive", ""])
def test_any_other_dialect_is_refused(bins, dialect):
    with pytest.raises(ValueError, match=r"must be one of .*'postgres'"):
        bins.to_sql(dialect)
