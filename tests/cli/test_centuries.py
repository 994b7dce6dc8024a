"""Two-digit years."""

import datetime as dt
import re
from pathlib import Path

import polars as pl
import pytest

import polars_chibin as cb

FIT = "fit loans.csv --method equal-frequency --max-bins 4 -o bins.json"
DAYS = [dt.date(year, 3, 31) for year in (1962, 1968, 1985, 2002)]


def write(date, days=DAYS):
    pl.DataFrame({"born": [day.strftime(date) for day in days]}).write_csv("loans.csv")


@pytest.mark.parametrize(
    "date", ["%d-%b-%y", "%m/%d/%y", "%d.%m.%y", "%d %B %y", "%d%b%y", "%d/%m/%y %H:%M"]
)
def test_the_advice_leads_to_the_right_dates(chibin, date):
    write(date)
    flags = re.search("--date-format '.+?'", chibin(FIT).error())[0]
    flags += " " + re.search("--latest-year '.+?'", chibin(f"{FIT} {flags}").error())[0]
    chibin(f"{FIT} {flags}").ok()
    born = pl.DataFrame({"born": DAYS}).cast(pl.Datetime("us") if "%H" in date else pl.Date)
    bins = cb.load("bins.json")
    assert bins.table().equals(cb.fit(born, method=cb.EqualFrequency(4)).table())
    chibin("apply bins.json loans.csv -o out.csv --output index").ok()
    assert pl.read_csv("out.csv")["born_index"].to_list() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "command",
    [FIT, "apply bins.json loans.csv -o out.csv --output cut", "stability bins.json loans.csv"],
)
def test_one_late_date_in_the_future_stops_the_command(chibin, command):
    write("%d-%b-%y", DAYS[2:])
    chibin(f"{FIT} --date-format %d-%b-%y").ok()
    write("%d-%b-%y", DAYS[2:] * 2000 + DAYS[1:2])
    error = chibin(f"{command} --date-format %d-%b-%y").error()
    assert re.search("'31-Mar-68'.*--latest-year 'born=", error)


def test_each_column_has_its_own_format_and_century(chibin):
    Path("loans.csv").write_text("born,due\n5-Mar-65,03/15/65\n5-Mar-02,03/15/71\n")
    formats = "--date-format %d-%b-%y --date-format %m/%d/%y"
    chibin(f"{FIT} {formats} --latest-year BORN=2010 --latest-year due=2099").ok()
    dates = {
        "born": [dt.date(1965, 3, 5), dt.date(2002, 3, 5)],
        "due": [dt.date(2065, 3, 15), dt.date(2071, 3, 15)],
    }
    expected = cb.fit(pl.DataFrame(dates), method=cb.EqualFrequency(4))
    assert cb.load("bins.json").table().equals(expected.table())
