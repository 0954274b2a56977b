"""Time is read from a date, or from a year and its parts, however they are spelt."""

import numpy as np
import pandas as pd
import pytest

from tests.table.helpers import table
from xlnn.common.serials import to_moments
from xlnn.errors import OptionError
from xlnn.table.timeline import find_timelines, named_timeline

MONTHS = pd.date_range("2021-04-01", periods=30, freq="MS")
QUARTERS = pd.date_range("2019-01-01", periods=14, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=70, freq="W-MON")
DAYS = pd.date_range("2021-11-20", periods=400)
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"


def read(**columns):
    frame = pd.DataFrame({name: list(values) for name, values in columns.items()})
    frame["Sales"] = np.sqrt(np.arange(len(frame)))
    return table([list(frame), *frame.astype(object).to_numpy().tolist()])


@pytest.mark.parametrize(
    ("dates", "per", "columns"),
    [
        (MONTHS, "month", {"Year": MONTHS.year, "Month": MONTHS.strftime("%b")}),
        (MONTHS, "month", {"A": MONTHS.year, "B": MONTHS.month}),
        (
            MONTHS,
            "month",
            {"Jahr": MONTHS.year, "M": [GERMAN.split()[m - 1] for m in MONTHS.month]},
        ),
        (MONTHS, "month", {"FY": MONTHS.year - (MONTHS.month < 4), "M": MONTHS.strftime("%B")}),
        (QUARTERS, "quarter", {"Year": QUARTERS.year, "Quarter": QUARTERS.quarter}),
        (QUARTERS, "quarter", {"Year": QUARTERS.year, "X": [f"Q{q}" for q in QUARTERS.quarter]}),
        (WEEKS, "week", {"Year": WEEKS.isocalendar().year, "Week": WEEKS.isocalendar().week}),
        (DAYS, "day", {"Year": DAYS.year, "Month": DAYS.month, "Day": DAYS.day}),
    ],
)
def test_a_year_and_its_parts_give_each_periods_first_day(dates, per, columns):
    sheet = read(**columns)
    for found in find_timelines(sheet.columns[:-1])[0], named_timeline(sheet, ",".join(columns)):
        assert (found.names, found.per) == (tuple(columns), per)
        assert list(to_moments(found.values)) == list(dates)


def test_a_blank_part_leaves_the_time_unknown():
    sheet = read(Year=MONTHS.year, Month=[None, *MONTHS.strftime("%b")[1:]])
    assert np.isnan(named_timeline(sheet, "Year, Month").values).tolist() == [True] + [False] * 29


def test_columns_that_tell_no_time_are_refused():
    sheet = read(Year=MONTHS.year, Region=["North", "South"] * 15)
    with pytest.raises(OptionError, match="not a year with its month"):
        named_timeline(sheet, "Year,Region")
    with pytest.raises(OptionError, match="'Region' holds text"):
        named_timeline(sheet, "Region")
