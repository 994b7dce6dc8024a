"""SQL gives what polars gives, in real databases, or is refused."""

import datetime as dt
import sqlite3
from contextlib import closing, suppress
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import polars_chibin as cb
from polars_chibin.export.sql import Writer
from polars_chibin.export.sql.dialects import DIALECTS
from tests import databases
from tests.helpers import fit_x, rows_of

every_dialect = pytest.mark.parametrize("dialect", databases.ENGINES)
NOON, TICK = dt.datetime(2024, 3, 31, 12), dt.timedelta(microseconds=1)
MOMENTS = [NOON + ticks * TICK for ticks in (-1, 0, 1, 500_000, 500_001, 86_400_000_000)]
# Berlin's clocks show the hour from 02:00 twice on this night.
AUTUMN = [dt.datetime(2024, 10, 27, tzinfo=dt.UTC) + dt.timedelta(minutes=20 * n) for n in range(6)]
BIRTHS = [dt.date(year, 6, 15) for year in (1900, 1931, 1955, 1969, 1970, 2200)]
FLOATS = [-np.inf, -999.9, -0.0, 0.1, 0.2, 0.3, 0.1 + 0.2, 0.7, 1e30, np.inf, np.nan]
LONG = [Decimal(f"{sign}1234567890123456.78{last}") for sign in "-+" for last in (1, 2, 3)]
LEVELS = [
    *("a", "A", "a ", " a", "á", "a\u0301", "a|", "ss", "ß", "", " ", "北京", "😀", "😁"),
    *("O'Neil", "''", "a, b", "back\\slash", "\\", "\\n", "x\ny", "x\r\ny", "x\ty"),
    *('"; DROP TABLE loans; --', "%s ?", "${x}", "${env:HOME}", "$(x)", "&x", "{x}", "NULL"),
]

# Values, their type, and the places among them of the cuts and the special values.
COLUMNS = {
    "Float64": (FLOATS, pl.Float64, [2, 3, 5, 6, 7, 8], [0, 1]),
    "Float32": (FLOATS, pl.Float32, [2, 3, 5, 7, 8], [1, 4, 9]),
    "zero": ([-1.0, -0.0, 0.0, 1.0, 2.0], pl.Float64, [3], [0, 2]),
    "Int64": ([-(2**63), -1, 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 1], pl.Int64, [2, 3], [0, 4]),
    "Decimal": (list(map(Decimal, ["-1.5", "0.1", "0.11", "7"])), pl.Decimal(9, 2), [1, 2], [0]),
    "long Decimal": (sorted(LONG), pl.Decimal(20, 3), [1, 4], [0, 5]),
    "Date": ([dt.date(2024, 1, day) for day in (1, 9, 10, 11)], pl.Date, [1, 2], [0]),
    "old Date": (BIRTHS, pl.Date, [2, 3], [0, 5]),
    "Datetime": (MOMENTS, pl.Datetime("us"), [1, 3], [0, 5]),
    "old Datetime": (
        [dt.datetime.combine(day, dt.time(1, 2, 3, 400)) for day in BIRTHS[1:]],
        pl.Datetime("us"),
        [1, 2],
        [4],
    ),
    "Time": ([moment.time() for moment in MOMENTS[:5]], pl.Time, [1, 3], [0]),
    "zoned": (
        [moment.replace(tzinfo=dt.UTC) for moment in MOMENTS] + AUTUMN,
        pl.Datetime("us", "Asia/Tokyo"),
        [1, 3, 7, 9],
        [5, 11],
    ),
    "Duration": ([moment - NOON for moment in MOMENTS], pl.Duration("us"), [0, 3, 5], [1]),
}
REFUSED = {
    "sqlite": {"zoned", "Duration", "long Decimal"},
    "mariadb": {"zoned", "Duration"},
    "mysql": {"zoned", "Duration"},
    "clickhouse": {"Time", "Duration"},
    "spark": {"Time"},
    "trino": {"Duration"},
}


def assert_same(dialect, bins, frame, **options):
    frame = databases.storable(dialect, frame)
    cases, expected = {}, []
    for output in ("woe", "cut", "index"):
        cases |= bins.to_sql(dialect, output, **options)
        expected += getattr(bins, output)()
    expected = frame.select(expected)
    assert list(cases) == expected.columns
    assert databases.run(dialect, frame, cases.values()) == expected.rows()


def fixed(values, dtype, cuts, special=(), **options):
    frame = rows_of(*((value, 3, i + 1) for i, value in enumerate([*values, None])), dtype=dtype)
    return frame, fit_x(frame, method=cb.Fixed(cuts=cuts), special=list(special), **options)


@every_dialect
@pytest.mark.parametrize("right_closed", [True, False])
@pytest.mark.parametrize("kind", COLUMNS)
def test_values_on_and_beside_cuts(dialect, kind, right_closed):
    values, dtype, *places = COLUMNS[kind]
    cuts, special = ([values[i] for i in each] for each in places)
    frame, bins = fixed(values, dtype, cuts, special, right_closed=right_closed)
    if kind in REFUSED.get(dialect, ()):
        with pytest.raises(cb.ChibinError, match=r"'x' cannot be written.*(no exact way|digits)"):
            bins.to_sql(dialect)
    else:
        assert_same(dialect, bins, frame)


@every_dialect
@pytest.mark.parametrize("right_closed", [True, False])
def test_floats_of_any_length_are_read_exactly(dialect, right_closed):
    random = np.random.default_rng(0)
    draws = random.normal(size=45) * 10.0 ** random.integers(-9, 16, 45)
    cuts = sorted({float(f"{draw:.{3 + place % 15}g}") for place, draw in enumerate(draws)})
    cuts = sorted([*cuts, -6.68075869e-05])  # almost halfway between two doubles
    _, bins = fixed(cuts, pl.Float64, cuts, right_closed=right_closed)
    beside = [np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf)]
    assert_same(dialect, bins, pl.DataFrame({"x": np.concatenate(beside)}))


@every_dialect
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64, pl.Int32, pl.Decimal(9, 2)])
@pytest.mark.parametrize("right_closed", [True, False])
def test_a_table_may_hold_other_number_types_than_were_fitted(dialect, dtype, right_closed):
    values = pl.Series("x", [-9, 0.1, 0.7, 1.0, 2.5, 3, np.nan, np.inf], dtype=pl.Float64)
    scored = values.cast(dtype, strict=False).to_frame()
    fits = [(pl.Float32, [0.1, 0.7]), (pl.Int64, [1, 2.5])]
    if dtype != pl.Float32:  # 4-byte floats cannot hold what these were fitted on
        fits += [(pl.Float64, [0.1, 0.7]), (pl.Decimal(9, 2), [0.1, 0.7])]
    for fitted, cuts in fits:
        _, bins = fixed([0, 1], fitted, cuts, [-9], right_closed=right_closed)
        assert_same(dialect, bins, scored)


@pytest.mark.parametrize("dialect", [each for each in databases.ENGINES if each != "sqlite"])
@pytest.mark.parametrize("right_closed", [True, False])
def test_a_table_of_the_longest_decimals_rounds_neither_cuts_nor_values(dialect, right_closed):
    for fitted, cuts, values, scale in [
        (pl.Float64, [-25856.31, -9045.05], ["-25856.31", "-9045.05"], 18),
        (pl.Float64, [0.4, 2.5], ["0", "1", "2", "3"], 0),
        (pl.Int64, [0.4, 2.5], ["0", "1", "2", "3"], 0),
        (pl.Decimal(38, 18), [0.1], ["0.1", "0.100000000000000001", "0.099999999999999999"], 18),
        (pl.Decimal(38, 0), [10**30], [str(10**30 + step) for step in (-1, 0, 1)], 0),
    ]:
        _, bins = fixed([0, 1], fitted, cuts, right_closed=right_closed)
        assert_same(dialect, bins, pl.DataFrame({"x": values}).cast(pl.Decimal(38, scale)))


@every_dialect
def test_a_float32_code_is_found_short_or_widened_and_nowhere_between(dialect):
    _, bins = fixed([-999.9, 0, 1], pl.Float32, [0.5], [-999.9])
    rows = pl.DataFrame({"x": [-999.9, float(np.float32(-999.9)), -999.90001]})
    assert rows.select(bins.index()).to_series().to_list() == [2, 2, 0]
    assert_same(dialect, bins, rows)


@every_dialect
def test_levels_that_look_alike_or_like_code_stay_apart(dialect):
    frame = rows_of(*((level, 40, i + 5) for i, level in enumerate([*LEVELS, None])))
    new = pl.DataFrame({"x": ["new", "a  ", "Á", "SS", "o'neil", "ONeil"]})
    for size in (1, 3):
        groups = [LEVELS[start : start + size] for start in range(0, len(LEVELS), size)]
        bins = fit_x(frame, method=cb.Fixed(groups=groups))
        assert_same(dialect, bins, pl.concat([frame.select("x").unique(), new]))


@every_dialect
def test_odd_names_flags_and_codes(dialect):
    name = 'it\'s "x" `y` [z] {x}'
    frame = rows_of(*((level, 40, 5 * i + 5) for i, level in enumerate([*LEVELS[:12], None])))
    frame = frame.with_columns(
        flag=pl.col("x") < "a", code=pl.col("x").str.len_chars().cast(float)
    ).rename({"x": name})
    method = cb.ChiMerge(alpha=None, max_bins=8)
    bins = frame.chibin.fit(
        target="bad", method=method, special=["A"], categorical="code", unseen="riskiest"
    )
    new = pl.DataFrame({name: ["new", "a"], "flag": [None, True], "code": [np.nan, -0.0]})
    assert_same(dialect, bins, pl.concat([frame.unique(), new], how="diagonal_relaxed"))


@every_dialect
def test_thousands_of_levels(dialect):
    levels = [f"shop {number}" for number in range(2500)]
    frame = rows_of(*((level, 1, 1) for level in levels))
    bins = fit_x(frame, method=cb.Fixed(groups=[levels[:2100], levels[2100:]]))
    rows = pl.DataFrame({"x": [levels[i] for i in (0, 999, 1000, 2099, 2100)] + ["new"]})
    cases = bins.to_sql(dialect, "index").values()
    assert databases.run(dialect, rows, cases) == rows.select(bins.index()).rows()


@every_dialect
def test_fitted_loans_and_their_scorecard(dialect, bins, later):
    rows, merged = later.head(600), bins.merge("income", 0, len(bins["income"].cuts) + 1)
    assert_same(dialect, merged, rows)
    # The last scale has more millionths than a 32-bit integer can count.
    for scale in ({"decimals": 0}, {"decimals": 2}, {"decimals": 6, "points": 5000}):
        card = merged.scorecard([-0.9] * len(bins), -2.2, **scale)
        expected, cases = rows.select(*card.points(), card.score()), card.to_sql(dialect)
        assert list(cases) == expected.columns
        assert databases.run(dialect, rows, cases.values()) == expected.rows()


@every_dialect
def test_names_without_quotes(dialect, bins, later):
    card, rows = bins.select(["age", "income"]).scorecard([-1, -1], -2), later.head(50)
    score = card.to_sql(dialect, quote_names=False)["score"]
    assert not set(score) & set('"`[')
    assert databases.run(dialect, rows, [score]) == rows.select(card.score()).rows()


@every_dialect
def test_a_keyword_without_quotes_is_refused_or_finds_its_column(dialect):
    words = sorted({word for each in DIALECTS.values() for word in each.reserved} | {"_binary"})
    writer, allowed = Writer(dialect, quote_names=False), []
    for word in words:
        with suppress(cb.ChibinError):
            allowed.append(writer.name(word))
    assert len(allowed) > 200
    for start in range(0, len(allowed), 100):
        frame = pl.DataFrame({word: [4711, 4712, None] for word in allowed[start : start + 100]})
        bins = cb.fit(frame, method=cb.Fixed(cuts=[4711]))
        cases = bins.to_sql(dialect, "index", quote_names=False).values()
        assert databases.run(dialect, frame, cases) == frame.select(bins.index()).rows()


@every_dialect
def test_a_level_that_is_an_error_gives_null(dialect):
    bins = fit_x(rows_of(("a", 90, 10), ("b", 50, 50)), unseen="error")
    rows = pl.DataFrame({"x": ["z"]})
    assert databases.run(dialect, rows, bins.to_sql(dialect).values()) == [(None,)]


@pytest.mark.parametrize(
    ("kind", "declared", "valid", "invalid"),
    [
        ("Float64", "REAL", {"0.3": 0.3}, ["1,200", "n/a", b"1"]),
        ("Float64", "TEXT", {}, ["0.3"]),
        (
            "Date",
            "DATE",
            {"2024-01-09 13:00": dt.date(2024, 1, 9)},
            ["09/01/2024", "2024-1-9", 19731, "now"],
        ),
        (
            "Datetime",
            "DATETIME",
            {
                "2024-03-31 12:00": NOON,
                "2024-03-31T12:00:00.000": NOON,
                "2024-04-01": dt.datetime(2024, 4, 1),
            },
            ["2024-03-31 12:00:00Z", "2024-03-31 12:00:00+02:00", "31.03.2024", 1711886400],
        ),
        ("Time", "TIME", {"12:00": NOON.time()}, ["9:00:00", "01:00 PM", 43200]),
    ],
)
@pytest.mark.parametrize("right_closed", [True, False])
def test_sqlite_takes_blanks_for_missing_and_scores_no_other_stray_text(
    kind, declared, valid, invalid, right_closed
):
    values, dtype, cuts, _ = COLUMNS[kind]
    _, bins = fixed(values, dtype, [values[i] for i in cuts], right_closed=right_closed)
    meant = pl.DataFrame({"x": pl.Series([*valid.values(), None, None], dtype=dtype)})
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE loans (x {declared})")
        db.executemany("INSERT INTO loans VALUES (?)", zip([*valid, "", "NA", *invalid]))
        found = db.execute(f"SELECT {bins.to_sql('sqlite', 'index')['x_index']} FROM loans")
        assert found.fetchall() == meant.select(bins.index()).rows() + [(None,)] * len(invalid)


def test_sqlite_does_not_take_an_absent_column_for_text(bins):
    with pytest.raises(sqlite3.OperationalError, match="no such column: age"):
        databases.run("sqlite", pl.DataFrame({"x": [1]}), [bins.to_sql("sqlite")["age_woe"]])


@pytest.mark.parametrize("dialect", ["mariadb", "mysql"])
def test_a_zero_date_gets_no_score_and_latin1_text_is_found(dialect):
    _, days = fixed(BIRTHS, pl.Date, BIRTHS[2:3])
    towns = fit_x(rows_of(("Zürich", 9, 1), ("Zurich", 5, 5)), method=cb.Fixed(groups=[["Zürich"]]))
    with databases.mysql_connection(dialect) as db, db.cursor() as cursor:
        cursor.execute("SET sql_mode = ''")
        for bins, column, values, expected in [
            (days, "date", ["0000-00-00", "1990-00-00", "1990-01-01"], [None, None, 1]),
            (towns, "char(9) CHARACTER SET latin1", ["Zürich", "ZÜRICH"], [0, 2]),
        ]:
            cursor.execute(f"CREATE TEMPORARY TABLE loans (x {column})")
            cursor.executemany("INSERT INTO loans VALUES (%s)", [*zip(values)])
            cursor.execute(f"SELECT {bins.to_sql(dialect, 'index')['x_index']} FROM loans")
            assert [index for (index,) in cursor.fetchall()] == expected
            cursor.execute("DROP TEMPORARY TABLE loans")


@pytest.mark.parametrize(
    ("kind", "value", "meant"),
    [
        ("old Date", "toDate('1970-01-01')", dt.date(1970, 1, 1)),
        ("Datetime", "toDateTime('2024-03-31 12:00:00', 'Asia/Tokyo')", NOON),
        ("zoned", "toDateTime('2024-03-31 21:00:00', 'Asia/Tokyo')", NOON.replace(tzinfo=dt.UTC)),
    ],
)
def test_clickhouse_columns_may_be_of_its_narrow_types(kind, value, meant):
    values, dtype, *places = COLUMNS[kind]
    _, bins = fixed(values, dtype, *([values[i] for i in each] for each in places))
    case = bins.to_sql("clickhouse", "index")["x_index"]
    found = databases.clickhouse_session().query(
        f"SELECT {case} FROM (SELECT materialize({value}) AS x)", "CSV"
    )
    assert int(found.bytes()) == pl.DataFrame({"x": [meant]}).select(bins.index()).item()


def test_spark_columns_may_have_a_collation():
    bins = fit_x(rows_of(("a", 9, 1), ("A", 5, 5)), method=cb.Fixed(groups=[["a"], ["A"]]))
    case, rows = bins.to_sql("spark", "index")["x_index"], pl.DataFrame({"x": ["a", "A", "a "]})
    collated = case.replace("`x`", "CAST(`x` AS STRING COLLATE UTF8_LCASE_RTRIM)")
    assert databases.run("spark", rows, [collated]) == rows.select(bins.index()).rows()
