"""Running SQL on a frame's rows, in real databases.

Each is set up as unhelpfully as a bank's may be: away from UTC, and where it can, with a
collation that ignores case and accents. A test is skipped where its database is absent.
"""

import atexit
import datetime as dt
import json
import os
import sqlite3
import tempfile
import warnings
from contextlib import closing
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import polars as pl
import psycopg
import pymysql
import pytest

ZONE = "Europe/Berlin"
_SHARED_TYPES = {
    "Boolean": "boolean",
    "Int8": "smallint",
    "Int32": "integer",
    "Int64": "bigint",
    "Float32": "real",
    "Float64": "double precision",
    "Decimal": "decimal({0.precision}, {0.scale})",
    "Date": "date",
    "Time": "time(6)",
    "Datetime": "timestamp(6)",
    "zoned": "timestamp(6) with time zone",
}


def run(dialect, frame, columns):
    """Select `columns` from the rows of `frame`, in order."""
    query = f"SELECT {', '.join(columns)} FROM loans ORDER BY _row"
    return ask(dialect, frame.with_row_index("_row").cast({"_row": pl.Int64}), query)


def ask(dialect, frame, query):
    """Run a query on the table `loans`, which holds the rows of `frame`."""
    return [tuple(row) for row in ENGINES[dialect](frame, query)]


def storable(dialect, frame):
    """Put null for NaN and infinity where the database has neither."""
    floats = pl.selectors.float()
    finite = frame.with_columns(pl.when(floats.is_finite()).then(floats))
    return finite if dialect in ("mariadb", "mysql") else frame


def _setting(name):
    if name not in os.environ:
        pytest.skip(f"{name} is not set")
    return os.environ[name]


def _quoted(name, quote='"'):
    return quote + name.replace(quote, quote * 2) + quote


def _types(frame, **own):
    kinds = [
        "zoned" if getattr(dtype, "time_zone", None) else type(dtype).__name__
        for dtype in frame.dtypes
    ]
    return [(_SHARED_TYPES | own)[k].format(t) for k, t in zip(kinds, frame.dtypes, strict=True)]


def _definitions(frame, types, quote='"'):
    return ", ".join(f"{_quoted(n, quote)} {t}" for n, t in zip(frame.columns, types, strict=True))


def _sqlite(frame, query):
    def held(value):
        if isinstance(value, dt.date | dt.time):
            return value.isoformat()
        return float(value) if isinstance(value, Decimal) else value

    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE loans ({_definitions(frame, ['COLLATE NOCASE'] * frame.width)})")
        rows = [tuple(map(held, row)) for row in frame.rows()]
        db.executemany(f"INSERT INTO loans VALUES ({', '.join('?' * frame.width)})", rows)
        return db.execute(query).fetchall()


@cache
def _duckdb_connection():
    db = duckdb.connect()
    db.execute(f"SET TimeZone = '{ZONE}'; SET default_collation = 'nocase.noaccent'")
    return db


def _duckdb(frame, query):
    db = _duckdb_connection()
    db.register("given", frame.to_arrow())
    db.execute("CREATE OR REPLACE TABLE loans AS SELECT * FROM given")
    return db.execute(query).fetchall()


def _postgres(frame, query):
    types = _types(frame, String="text COLLATE pg_temp.loose", Duration="interval")
    with psycopg.connect(_setting("CHIBIN_TEST_POSTGRES")) as db, db.cursor() as cursor:
        cursor.execute(
            f"SET TIME ZONE '{ZONE}'; CREATE COLLATION pg_temp.loose "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
        cursor.execute(f"CREATE TEMPORARY TABLE loans ({_definitions(frame, types)})")
        with cursor.copy("COPY loans FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return cursor.execute(query).fetchall()


def mysql_connection(dialect):
    url = urlsplit(_setting(f"CHIBIN_TEST_{dialect.upper()}"))
    return pymysql.connect(
        host=url.hostname,
        port=url.port,
        user=url.username,
        password=url.password or "",
        database=url.path[1:],
    )


def _mysql(dialect, frame, query):
    types = _types(
        frame,
        Float32="float",
        String="varchar(99) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci",
        Datetime="datetime(6)",
    )
    insert = f"INSERT INTO loans VALUES ({', '.join(['%s'] * frame.width)})"
    with mysql_connection(dialect) as db, db.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE loans ({_definitions(frame, types, '`')})")
        cursor.executemany(insert, frame.rows())
        cursor.execute("SET time_zone = '+05:30', sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'")
        cursor.execute(query)
        return cursor.fetchall()


@cache
def clickhouse_session():
    session = pytest.importorskip("chdb.session").Session()
    atexit.register(session.close)
    session.query(f"SET session_timezone = '{ZONE}', output_format_json_quote_64bit_integers = 0")
    return session


def _clickhouse(frame, query):
    session = clickhouse_session()
    types = _types(
        frame,
        String="String",
        Date="Date32",
        Datetime="DateTime64(6, 'America/Lima')",
        zoned="DateTime64(6, 'UTC')",
    )
    columns = _definitions(frame, [f"Nullable({each})" for each in types])
    session.query(f"CREATE OR REPLACE TABLE loans ({columns}) ENGINE = Memory")
    naive = pl.selectors.datetime(time_zone=None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loans.parquet")
        frame.with_columns(naive.dt.replace_time_zone("America/Lima")).write_parquet(path)
        session.query(f"INSERT INTO loans SELECT * FROM file('{path}')")
    return json.loads(session.query(query, "JSONCompact").bytes())["data"]


@cache
def _spark_session():
    master = _setting("CHIBIN_TEST_SPARK")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.timestampType": "TIMESTAMP_NTZ",
    }
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    atexit.register(session.stop)
    return session


def _spark(frame, query):
    with warnings.catch_warnings(action="ignore"):  # it leaves its sockets to the collector
        spark = _spark_session()
        plain = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        spark.createDataFrame(plain).createOrReplaceTempView("loans")
        return spark.sql(query).collect()


def _trino(frame, query):
    url = _setting("CHIBIN_TEST_TRINO")
    from trino.dbapi import connect

    types = _types(frame, String="varchar")
    row = f"({', '.join(f'CAST(? AS {each})' for each in types)})"
    with connect(url, user="chibin", catalog="memory", schema="default", timezone=ZONE) as db:
        cursor = db.cursor()
        cursor.execute("DROP TABLE IF EXISTS loans").fetchall()
        cursor.execute(f"CREATE TABLE loans ({_definitions(frame, types)})").fetchall()
        for part in frame.iter_slices(200):
            # As text, since the client spells floats and the least integer in ways that fail.
            values = [_trino_text(value) for each in part.rows() for value in each]
            insert = f"INSERT INTO loans VALUES {', '.join([row] * part.height)}"
            cursor.execute(insert, values).fetchall()
        return cursor.execute(query).fetchall()


def _trino_text(value):
    if isinstance(value, float):
        return json.dumps(value)
    return None if value is None else str(value)


ENGINES = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mariadb": partial(_mysql, "mariadb"),
    "clickhouse": _clickhouse,
    "mysql": partial(_mysql, "mysql"),
    "spark": _spark,
    "trino": _trino,
}
