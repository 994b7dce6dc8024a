"""All that differs between databases, as data. The defaults are standard SQL.

In a template, `{x}` is a column. None of them may depend on a setting of the session, such as its
time zone, date format or collation, since a wrong guess would move rows between bins unnoticed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from polars_chibin.export.sql import reserved_words


@dataclass(frozen=True)
class Type:
    """How a database compares one family of values."""

    # The column, in the form that is compared with literals.
    column: str = "{x}"
    # What means missing, besides NULL.
    missing: str | None = None
    # What the database lets into such a column although it is no such value.
    invalid: str | None = None
    # Whether `IN` compares as `=` does.
    has_in: bool = True


@dataclass(frozen=True, kw_only=True)
class TimeType(Type):
    """A family of dates or times, with its literal.

    A literal takes `{iso}`, which is in UTC where there is a zone, or `{padded}`, the same with
    nine decimals; that of a duration takes `{microseconds}` or `{days_and_clock}`. Both `literal`
    and `column` can take the fitted type's `{decimals}`.
    """

    literal: str
    decimals: int = 6
    years: range = range(1, 10_000)


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One database. A family of times that is `None` is refused."""

    title: str

    quotes: str = '""'
    reserved: frozenset[str]
    # Whether "age" and "Age", in quotes, are two columns.
    names_keep_case: bool = False
    # Patterns: for a name that can go without quotes, and for what even quotes do not protect.
    bare_name: str = r"[A-Za-z_][A-Za-z0-9_]*"
    not_in_names: str = r"\x00"

    # What ends a step of a query, where the database would otherwise compute it anew for each use.
    fence: str = ""

    numbers: Type = Type()
    # A literal that is read as a double, from its `{plain}` or `{scientific}` digits.
    double: str = "{scientific}"
    double_digits: int = 17
    least_double: float = 0.0
    # Whether it may misread digits that lie almost halfway between two doubles.
    rounds_twice: bool = False
    # A literal that is read exactly, for a number that is no 64-bit integer.
    decimal: str = "{plain}"
    decimal_digits: int = 38
    # Whether it may round such a literal to the column's decimals, as 2.5 to 3, before comparing.
    rounds_decimals: bool = False
    infinity: str | None = None

    text: Type = Type()
    string: str = "'{}'"
    # A pattern for the characters that the database, or its usual client, may read as something
    # else. They are written by their codes, as `character`, and joined to the rest by `concat`.
    coded: str = r"[\x00-\x1f\\]"
    character: str = "CHR({})"
    concat: tuple[str, str] = (" || ", "({})")
    # Where `=` ignores trailing spaces, `text.column` and each level end in this mark.
    end_mark: str = ""
    # Patterns for text that cannot be written, each with the cause.
    not_text: Mapping[str, str] = field(default_factory=dict)

    booleans: Type = Type()
    false_and_true: tuple[str, str] = ("FALSE", "TRUE")

    dates: TimeType = TimeType(literal="DATE '{iso}'")
    timestamps: TimeType = TimeType(literal="TIMESTAMP '{iso}'")
    zoned_timestamps: TimeType | None = TimeType(literal="TIMESTAMP '{iso}+00:00'")
    times: TimeType | None = TimeType(literal="TIME '{iso}'")
    durations: TimeType | None = None


_CONCAT = (", ", "CONCAT({})")
_ZERO_AND_ONE = ("0", "1")
_LEAST_NORMAL_DOUBLE = 2.23e-308
_CODED_WITH_QUOTE = r"[\x00-\x1f\\']"
_RARE_CHARACTERS = {"[\U00010000-\U0010ffff]": "has no safe spelling for characters past U+FFFF"}
_TIMESTAMPTZ = TimeType(literal="TIMESTAMPTZ '{iso}+00:00'")
_MICROSECONDS = TimeType(literal="INTERVAL '{microseconds} microseconds'")

# Any column can hold any text. Importing a CSV file leaves its empty cells and its NA as such.
_BLANK = "{x} IN ('', 'NA')"
_SQLITE = Dialect(
    title="SQLite",
    quotes="``",  # a name in double quotes is read as text if no column has it
    reserved=reserved_words.SQLITE,
    fence="LIMIT -1 OFFSET 0",
    numbers=Type(missing=_BLANK, invalid="TYPEOF({x}) IN ('text', 'blob')"),
    least_double=1e-280,  # nearer to 0, it misreads the last digit
    rounds_twice=True,
    decimal_digits=15,
    infinity="9e999",
    text=Type("{x} COLLATE BINARY"),
    character="CHAR({})",
    booleans=Type(missing=_BLANK, invalid="{x} NOT IN (0, 1)"),
    false_and_true=_ZERO_AND_ONE,
    # Times are ISO text, which sorts rightly once it is padded to one length.
    dates=TimeType("DATE({x})", _BLANK, "DATE({x}) IS NOT SUBSTR({x}, 1, 10)", literal="'{iso}'"),
    timestamps=TimeType(
        "REPLACE({x}, 'T', ' ') || SUBSTR('0000-00-00 00:00:00.000000000', LENGTH({x}) + 1)",
        _BLANK,
        "DATE(SUBSTR({x}, 1, 19)) IS NOT SUBSTR({x}, 1, 10) OR SUBSTR({x}, 12) GLOB '*[^:.0-9]*'",
        literal="'{padded}'",
        decimals=9,
    ),
    zoned_timestamps=None,
    times=TimeType(
        "{x} || SUBSTR('00:00:00.000000000', LENGTH({x}) + 1)",
        _BLANK,
        "{x} NOT GLOB '??:??*' OR {x} GLOB '*[^:.0-9]*'",
        literal="'{padded}'",
        decimals=9,
    ),
)

_DUCKDB = Dialect(
    title="DuckDB",
    reserved=reserved_words.DUCKDB,
    numbers=Type(missing="ISNAN({x})"),
    infinity="CAST('Infinity' AS DOUBLE)",
    text=Type('CAST({x} AS TEXT) COLLATE "C"'),
    zoned_timestamps=_TIMESTAMPTZ,
    times=TimeType(literal="'{iso}'"),  # bare, as its two types of time do not compare
    durations=_MICROSECONDS,
)

_POSTGRES = Dialect(
    title="PostgreSQL",
    reserved=reserved_words.POSTGRES,
    names_keep_case=True,
    fence="OFFSET 0",
    numbers=Type(missing="{x} = 'NaN'::float8"),
    double="{plain}::float8",
    infinity="'Infinity'::float8",
    # CONCAT gives the text that a client reads; a cast would drop the padding of CHAR(n).
    text=Type('CONCAT({x}) COLLATE "C"'),
    not_text={r"\x00": "has no text with the character NUL"},
    zoned_timestamps=_TIMESTAMPTZ,
    durations=_MICROSECONDS,
)

_ZERO_DATE = "DAYOFMONTH({x}) = 0"
_MYSQL = Dialect(
    title="MySQL",
    quotes="``",
    reserved=reserved_words.MYSQL,
    fence="LIMIT 18446744073709551615",  # all rows
    bare_name=r"[A-Za-z][A-Za-z0-9_]*",  # _latin1 and its like name character sets
    text=Type("CONVERT({x} USING utf8mb4) COLLATE utf8mb4_0900_bin"),
    character="CHAR({} USING utf8mb4)",
    concat=_CONCAT,
    dates=TimeType(invalid=_ZERO_DATE, literal="DATE '{iso}'"),
    timestamps=TimeType(invalid=_ZERO_DATE, literal="TIMESTAMP '{iso}'"),
    # MySQL and MariaDB compare in the session's zone, which repeats an hour each autumn, and
    # MySQL's AT TIME ZONE drops fractions of a second.
    zoned_timestamps=None,
)

_MARIADB = replace(
    _MYSQL,
    title="MariaDB",
    reserved=reserved_words.MARIADB,
    text=Type("CONVERT({x} USING utf8mb4) COLLATE utf8mb4_nopad_bin"),
)

# It clamps a time to its type's range, and IN first converts each value to the column's type.
_CLICKHOUSE_YEARS = range(1900, 2300)
_CLICKHOUSE_INSTANT = TimeType(
    has_in=False,
    literal="toDateTime64('{iso}', {decimals}, 'UTC')",
    decimals=9,
    years=_CLICKHOUSE_YEARS,
)
_CLICKHOUSE = Dialect(
    title="ClickHouse",
    reserved=reserved_words.CLICKHOUSE,
    names_keep_case=True,
    not_in_names=r"[\x00\\]",
    numbers=Type(missing="isNaN(toFloat64({x}))", has_in=False),
    decimal="toDecimal256('{plain}', {decimals})",
    infinity="inf",
    text=Type("toString({x})"),
    character="char({})",
    dates=TimeType(has_in=False, literal="toDate32('{iso}')", years=_CLICKHOUSE_YEARS),
    # Every column has a zone, so a timestamp without one is the time that the column shows.
    timestamps=replace(
        _CLICKHOUSE_INSTANT, column="toDateTime64(toString({x}), {decimals}, 'UTC')"
    ),
    zoned_timestamps=_CLICKHOUSE_INSTANT,
    times=None,
)

_SPARK = Dialect(
    title="Spark",
    quotes="``",
    reserved=reserved_words.SPARK,
    not_in_names=r"\x00|\$\{",
    numbers=Type(missing="ISNAN({x})"),
    rounds_decimals=True,
    infinity="CAST('Infinity' AS DOUBLE)",
    text=Type("CAST({x} AS STRING)"),
    # It replaces ${name} anywhere in a query, and its versions differ on a doubled quote.
    coded=_CODED_WITH_QUOTE + r"|\$(?=\{)",
    timestamps=TimeType("CAST({x} AS TIMESTAMP_NTZ)", literal="TIMESTAMP_NTZ '{iso}'"),
    zoned_timestamps=TimeType(literal="TIMESTAMP_LTZ '{iso}+00:00'"),
    times=None,
    durations=TimeType(literal="INTERVAL '{days_and_clock}' DAY TO SECOND"),
)

_TRINO = Dialect(
    title="Trino",
    reserved=reserved_words.TRINO,
    numbers=Type(missing="IS_NAN({x})"),
    decimal="DECIMAL '{plain}'",
    infinity="INFINITY()",
)

_SQL_SERVER = Dialect(
    title="SQL Server",
    quotes="[]",
    reserved=reserved_words.SQL_SERVER,
    not_in_names=r"\x00|\$\(",
    least_double=_LEAST_NORMAL_DOUBLE,
    text=Type("CONCAT({x}, N'|') COLLATE Latin1_General_100_BIN2"),
    string="N'{}'",
    coded=Dialect.coded + r"|\$(?=\()",  # sqlcmd replaces $(name)
    character="NCHAR({})",
    concat=(" + ", "({})"),
    end_mark="|",
    false_and_true=_ZERO_AND_ONE,
    # Unlike DATETIME, these types read the year, month and day in that order in every language.
    dates=TimeType(literal="CAST('{iso}' AS DATE)"),
    timestamps=TimeType(literal="CAST('{iso}' AS DATETIME2)", decimals=7),
    zoned_timestamps=TimeType(literal="CAST('{iso} +00:00' AS DATETIMEOFFSET)", decimals=7),
    times=TimeType(literal="CAST('{iso}' AS TIME)", decimals=7),
)

_ORACLE = Dialect(
    title="Oracle",
    reserved=reserved_words.ORACLE,
    fence="WHERE ROWNUM > 0",
    names_keep_case=True,
    bare_name=r"[A-Za-z][A-Za-z0-9_]*",
    not_in_names=r'[\x00"]',
    numbers=Type(missing="{x} IS NAN"),
    double="{plain}d",  # without the d it is a NUMBER, which ends at 1e126
    infinity="BINARY_DOUBLE_INFINITY",
    text=Type("{x} COLLATE BINARY"),
    string="N'{}'",
    # A query passes through the database's character set, and SQL*Plus replaces &name.
    coded=r"[^ -~]|&",
    character="UNISTR('\\{:04X}')",
    not_text={r"\A\Z": "cannot tell empty text from NULL", **_RARE_CHARACTERS},
    false_and_true=_ZERO_AND_ONE,
    dates=TimeType("TRUNC({x})", literal="DATE '{iso}'"),  # its dates have a time of day
    timestamps=TimeType(literal="TIMESTAMP '{iso}'", decimals=9),
    zoned_timestamps=TimeType(literal="TIMESTAMP '{iso} +00:00'", decimals=9),
    times=None,
    durations=TimeType(literal="INTERVAL '{days_and_clock}' DAY(9) TO SECOND(9)", decimals=9),
)

_SNOWFLAKE = Dialect(
    title="Snowflake",
    reserved=reserved_words.SNOWFLAKE,
    names_keep_case=True,
    numbers=Type(missing="{x} = 'NaN'::DOUBLE"),
    double="'{plain}'::DOUBLE",
    infinity="'inf'::DOUBLE",
    text=Type("COLLATE({x}, 'utf8')"),
    dates=TimeType(literal="TO_DATE('{iso}', 'YYYY-MM-DD')"),
    timestamps=TimeType(
        literal="TO_TIMESTAMP_NTZ('{padded}', 'YYYY-MM-DD HH24:MI:SS.FF9')", decimals=9
    ),
    zoned_timestamps=TimeType(
        literal="TO_TIMESTAMP_TZ('{padded} +00:00', 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')",
        decimals=9,
    ),
    times=TimeType(literal="TO_TIME('{padded}', 'HH24:MI:SS.FF9')", decimals=9),
)

_BIGQUERY = Dialect(
    title="BigQuery",
    quotes="``",
    reserved=reserved_words.BIGQUERY,
    not_in_names=r"[\x00-\x1f\\`.]",
    numbers=Type(missing="IS_NAN({x})"),
    decimal="BIGNUMERIC '{plain}'",
    infinity="CAST('inf' AS FLOAT64)",
    text=Type("COLLATE({x}, '')"),
    coded=_CODED_WITH_QUOTE,
    timestamps=TimeType(literal="DATETIME '{iso}'"),
)

_TERADATA = Dialect(
    title="Teradata",
    reserved=reserved_words.TERADATA,
    double_digits=15,
    least_double=_LEAST_NORMAL_DOUBLE,
    text=Type("({x} || '|') (CASESPECIFIC)"),
    coded=r"[^ -~]",  # a session's character set is ASCII unless it is told otherwise
    character="_UNICODE '{:04X}'XC",
    end_mark="|",
    not_text=_RARE_CHARACTERS,
    false_and_true=_ZERO_AND_ONE,
    times=None,  # it compares them in UTC, so their order depends on the session's zone
)

DIALECTS = {
    "bigquery": _BIGQUERY,
    "clickhouse": _CLICKHOUSE,
    "duckdb": _DUCKDB,
    "mariadb": _MARIADB,
    "mysql": _MYSQL,
    "oracle": _ORACLE,
    "postgres": _POSTGRES,
    "snowflake": _SNOWFLAKE,
    "spark": _SPARK,
    "sqlite": _SQLITE,
    "teradata": _TERADATA,
    "trino": _TRINO,
    "tsql": _SQL_SERVER,
}
