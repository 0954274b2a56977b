"""However the same numbers are laid out or dated, they give the same forecast."""

import numpy as np
import pandas as pd
import pytest

import xlnn
from tests.forecasting.series import (
    MONTHS,
    miss,
    monthly,
    noisy,
    numbers,
    orders,
    panel,
    said,
    truth,
)
from tests.support import workbook


@pytest.fixture(scope="module")
def lone():
    return xlnn.forecast(monthly())


@pytest.fixture(scope="module")
def long():
    return xlnn.forecast(panel())


def test_a_date_and_a_value_are_continued_for_one_season(lone):
    assert list(lone.forecast) == ["Month", "Forecast Sales", "Low", "High", "Note"]
    assert list(lone.forecast.Month) == list(pd.date_range("2024-01", periods=12, freq="MS"))
    assert miss(lone, truth(48)[36:]) < 0.08
    assert lone.warnings == []


def test_a_long_table_is_split_by_the_columns_that_make_its_rows_unique(long):
    assert (long.by, long.series, len(long.forecast)) == (["Region", "Product"], 6, 72)
    assert miss(long, np.concatenate([truth(48, level=100 * n)[36:] for n in range(1, 7)])) < 0.08


def test_numbered_stores_are_series_and_a_promotion_is_not():
    frame = panel(regions=[1, 2, 3], products=["Tea"]).rename(columns={"Region": "Store"})
    frame["Promotion"] = np.random.default_rng(0).choice(["Yes", "No"], len(frame))

    result = xlnn.forecast(frame)

    assert (result.target, result.by) == ("Sales", ["Store"])
    assert sorted(set(result.forecast.Store)) == [1, 2, 3]


def test_row_order_does_not_matter(long):
    shuffled = xlnn.forecast(panel().sample(frac=1, random_state=0)).forecast

    both = long.forecast.merge(shuffled, on=["Region", "Product", "Month"])
    np.testing.assert_allclose(both["Forecast Sales_x"], both["Forecast Sales_y"], rtol=1e-4)


@pytest.mark.parametrize("header", [None, "%b-%y", "%Y-%m", "Sales %b %Y"])
def test_months_across_the_columns_skip_their_totals(long, header):
    wide = panel().pivot_table("Sales", ["Region", "Product"], "Month", sort=False)
    totals = {"2021": wide.iloc[:, :12].sum(axis=1), "Total": wide.sum(axis=1)}
    wide.columns = wide.columns.strftime(header) if header else wide.columns.astype(object)
    wide.insert(12, "2021", totals["2021"])
    book = workbook(Plan=wide.assign(Total=totals["Total"]).reset_index())

    result = xlnn.forecast(book)

    np.testing.assert_allclose(numbers(result), numbers(long))
    assert "left out '2021' and 'Total'" in said(result)
    january = "Jan 2024" if header is None else pd.Timestamp("2024-01").strftime(header)
    assert any(row[1] == january.removeprefix("Sales ") for row in book["Plan outlook"].values)


def test_years_down_and_months_across_or_the_other_way_round(lone):
    grid = pd.DataFrame(monthly().Sales.to_numpy().reshape(3, 12), [2021, 2022, 2023])
    grid.columns = MONTHS[:12].strftime("%b")

    for frame in (grid.reset_index(names="Year"), grid.T.reset_index(names="Month")):
        result = xlnn.forecast(workbook(Data=frame))

        np.testing.assert_allclose(numbers(result), numbers(lone))
        assert result.forecast.loc[0, ["Year", "Month"]].tolist() == [2024, "Jan"]


def test_a_column_for_each_region_and_their_total():
    stacked = panel(regions=["North", "South", "West"], products=["Tea"]).drop(columns="Product")
    wide = stacked.pivot_table("Sales", "Month", "Region")

    result = xlnn.forecast(wide.assign(Total=wide.sum(axis=1)).reset_index())

    assert list(result.forecast.Series.unique()) == ["North", "South", "West"]
    np.testing.assert_allclose(numbers(result), numbers(xlnn.forecast(stacked)))


def test_different_measures_are_not_taken_for_regions():
    frame = monthly().assign(Units=noisy(36, seed=3), Price=noisy(36, seed=4))

    assert xlnn.forecast(frame).target == "Sales"
    both = xlnn.forecast(frame, target="Sales,Units")
    assert both.series == 2
    assert both.total.empty


@pytest.mark.parametrize(
    ("periods", "following"),
    [
        (MONTHS + pd.offsets.MonthEnd(0), [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-29")]),
        (
            MONTHS + pd.offsets.BMonthEnd(0),
            [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-29")],
        ),
        (MONTHS + pd.Timedelta(days=14), [pd.Timestamp("2024-01-15"), pd.Timestamp("2024-02-15")]),
        (MONTHS.strftime("%b-%y"), ["Jan-24", "Feb-24"]),
        (MONTHS.strftime("%b %y").str.upper(), ["JAN 24", "FEB 24"]),
        (MONTHS.strftime("%B %Y"), ["January 2024", "February 2024"]),
        (MONTHS.strftime("%YM%m"), ["2024M01", "2024M02"]),
        (MONTHS.strftime("%Y%m").astype(int), [202401, 202402]),
    ],
    ids=lambda value: str(value[0]),
)
def test_months_are_answered_as_the_sheet_spells_them(lone, periods, following):
    result = xlnn.forecast(monthly().assign(Month=periods))

    assert result.forecast.Month[:2].tolist() == following
    np.testing.assert_allclose(numbers(result), numbers(lone))


@pytest.mark.parametrize(
    ("spell", "per", "following"),
    [
        (lambda n: f"{2015 + n // 4} Q{n % 4 + 1}", "quarter", "2021 Q1"),
        (lambda n: f"Q{n % 4 + 1} FY{15 + n // 4}", "quarter", "Q1 FY21"),
        (lambda n: f"{2000 + n // 2} H{n % 2 + 1}", "half-year", "2012 H1"),
        (lambda n: f"{1990 + n}/{(91 + n) % 100:02}", "year", "2014/15"),
        (lambda n: f"2020-W{29 + n}", "week", "2020-W53"),
        (lambda n: 2000 + n, "year", 2024),
        (lambda n: n + 1, "period", 25),
        (lambda n: f"{MONTHS[n]:%b}", "month", "Jan"),
    ],
)
def test_other_periods_are_too(spell, per, following):
    result = xlnn.forecast(pd.DataFrame({"Period": map(spell, range(24)), "Sales": noisy(24)}))

    assert (result.per, result.forecast.Period[0]) == (per, following)


@pytest.mark.parametrize("months", [MONTHS.month, MONTHS.strftime("%B")], ids=["numbers", "names"])
@pytest.mark.parametrize("time", [None, "Year,Month"])
def test_year_and_month_columns(lone, months, time):
    frame = pd.DataFrame({"Year": MONTHS.year, "Month": months, "Sales": monthly().Sales})

    result = xlnn.forecast(frame, time=time)

    assert result.forecast.loc[0, ["Year", "Month"]].tolist() == [2024, months[0]]
    np.testing.assert_allclose(numbers(result), numbers(lone))


def test_a_financial_year_runs_from_april():
    months = (MONTHS + pd.offsets.MonthBegin(3)).strftime("%b")
    frame = pd.DataFrame({"Year": [f"FY{22 + n // 12}" for n in range(36)], "Month": months})

    result = xlnn.forecast(frame.assign(Sales=noisy(36)))

    assert result.forecast.iloc[[0, -1], :2].to_numpy().tolist() == [
        ["FY25", "Apr"],
        ["FY25", "Mar"],
    ]
    assert miss(result, truth(48)[36:]) < 0.08


def test_a_date_with_an_hour_column():
    hours = pd.date_range("2024-01-01", periods=240, freq="h")
    load = noisy(240, season=24, growth=0)

    result = xlnn.forecast(
        pd.DataFrame({"Date": hours.normalize(), "Hour": hours.hour, "Load": load})
    )

    assert (result.per, result.forecast.Date[1]) == ("hour", pd.Timestamp("2024-01-11 01:00"))
    assert miss(result, truth(24, season=24, growth=0)) < 0.08


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ({}, "sum"),
        ({"combine": "mean"}, "mean"),
        ({"combine": "count"}, "count"),
        ({"combine": "last"}, "last"),
    ],
    ids=str,
)
def test_transactions_roll_up_as_in_pandas(options, how):
    log = orders().sort_values("Order Date", kind="stable")
    month = pd.Grouper(key="Order Date", freq="MS")
    pivot = log.groupby(["Region", month]).Sales.agg(how).reset_index()

    result = xlnn.forecast(log, target="Sales", by="Region", **options)

    assert (result.per, result.combine) == ("month", how)
    both = result.backtest.merge(pivot, on=["Region", "Order Date"])
    assert len(both) == len(result.backtest) > 0
    np.testing.assert_allclose(both["Actual Sales"], both.Sales)


@pytest.mark.parametrize(("days", "per"), [(730, "month"), (210, "week"), (40, "day")])
def test_transactions_are_one_series_in_a_period_that_suits_their_span(days, per):
    result = xlnn.forecast(orders(days, rows=2_000))

    assert (result.target, result.by, result.per) == ("Sales", [], per)
    assert "transactions" in said(result)


def test_a_log_without_amounts_is_counted():
    result = xlnn.forecast(orders()[["Order ID", "Order Date", "Region"]])

    assert miss(result, 5_000 / 24) < 0.15


def test_by_can_sum_over_a_column():
    summed = panel().groupby(["Region", "Month"], as_index=False).Sales.sum()

    result = xlnn.forecast(panel(), by="region")

    np.testing.assert_allclose(numbers(result), numbers(xlnn.forecast(summed)))


@pytest.mark.parametrize("months", [12, 24])
def test_bare_months_start_again_for_each_series(months):
    names = list(MONTHS[:months].strftime("%b"))
    lines = {product: noisy(months, seed=n) for n, product in enumerate(["Tea", "Cocoa", "Mate"])}
    across = [["Product", *names], *([product, *line] for product, line in lines.items())]
    down = [[p, *cells] for p, line in lines.items() for cells in zip(names, line, strict=True)]

    wide = xlnn.forecast(workbook(Data=across))
    long = xlnn.forecast(workbook(Data=[["Product", "Month", "Sales"], *down]))

    assert (wide.series, wide.forecast.Month[0]) == (3, "Jan")
    np.testing.assert_allclose(numbers(wide), numbers(long))


def test_numbered_weeks_across():
    rows = [["Item", *(f"Week {n}" for n in range(1, 21))], ["Tea", *noisy(20)]]

    assert xlnn.forecast(workbook(Data=rows)).forecast.Week[0] == "Week 21"


def test_dashes_across_are_zeros():
    demand = np.random.default_rng(0).poisson(0.4, (8, 36)).tolist()

    def forecast(zero):
        rows = [[f"Part {n}", *(sold or zero for sold in line)] for n, line in enumerate(demand)]
        return numbers(xlnn.forecast(workbook(Data=[["Part", *MONTHS], *rows])))

    np.testing.assert_allclose(forecast("-"), forecast(0))


def test_the_target_can_name_one_row_of_a_wide_table(lone):
    rows = [["Line", *MONTHS], ["Revenue", *monthly().Sales], ["Costs", *noisy(36, seed=1)]]

    assert xlnn.forecast(workbook(Data=rows)).total.empty
    result = xlnn.forecast(workbook(Data=rows), target="Revenue")
    np.testing.assert_allclose(numbers(result), numbers(lone))


def test_the_columns_left_blank_on_future_rows_are_forecast_and_the_calendar_is_no_driver():
    blank = np.where(MONTHS < "2023-07", 1, np.nan)
    columns = {"Month": MONTHS, "Name": MONTHS.strftime("%b"), "Trend": range(36)}
    columns |= {"North": noisy(36) * blank, "South": noisy(36, seed=1) * blank}

    result = xlnn.forecast(pd.DataFrame(columns).assign(Sunshine=noisy(36, seed=2)))

    assert (result.series, result.ahead, result.drivers) == (2, 6, ["Sunshine"])


@pytest.mark.parametrize(
    "years", [["FY22", "FY23", "FY24"], ["2021/22", "2022/23", "2023/24"], [2021, 2022, 2023]]
)
def test_financial_years_across_run_from_april_to_march(years):
    months = pd.date_range("2021-04", periods=36, freq="MS")
    values = np.array([*noisy(29), *[None] * 7])
    long = xlnn.forecast(pd.DataFrame({"Month": months, "Sales": values.astype(float)}))
    rows = [[month, *values[n::12]] for n, month in enumerate(months[:12].strftime("%b"))]

    result = xlnn.forecast(workbook(Data=[["Month", *years], *rows]))

    assert list(result.forecast.Month) == list(months[29:].strftime("%b"))
    np.testing.assert_allclose(numbers(result), numbers(long))


@pytest.mark.parametrize("order", ["newest first", "latest year first", "by month"])
def test_financial_years_are_seen_in_any_orderly_list(lone, order):
    months = (MONTHS + pd.DateOffset(months=3)).strftime("%b")
    frame = pd.DataFrame({"FY": MONTHS.year, "Month": months, "Sales": monthly().Sales})
    rows = np.arange(36).reshape(3, 12)
    rows = {"newest first": rows[::-1, ::-1], "latest year first": rows[::-1], "by month": rows.T}

    result = xlnn.forecast(frame.iloc[rows[order].ravel()])

    assert result.forecast.iloc[0, :2].tolist() == [2024, "Apr"]
    np.testing.assert_allclose(numbers(result)[:, 0], numbers(lone)[:, 0], rtol=0.02)


def test_numbered_months_may_run_down_under_years(lone):
    rows = [[n + 1, *monthly().Sales[n::12]] for n in range(12)]

    result = xlnn.forecast(workbook(Data=[["Month", 2021, 2022, 2023], *rows]))

    np.testing.assert_allclose(numbers(result), numbers(lone))


def test_thirteen_periods_are_a_year():
    years, periods = np.divmod(np.arange(39), 13)
    frame = {"Year": 2021 + years, "Period": periods + 1, "Sales": noisy(39, season=13)}

    assert miss(xlnn.forecast(pd.DataFrame(frame)), truth(52, season=13)[39:]) < 0.08


def test_periods_such_as_2024_point_01_are_months(lone):
    result = xlnn.forecast(monthly().assign(Month=MONTHS.strftime("%Y.%m").astype(float)))

    assert result.forecast.Month[0] == pd.Timestamp("2024-01-01")
    np.testing.assert_allclose(numbers(result), numbers(lone))


def test_quarters_such_as_1q24_bring_no_warning():
    quarters = [f"{n % 4 + 1}Q{20 + n // 4}" for n in range(16)]

    result = xlnn.forecast(pd.DataFrame({"Quarter": quarters, "Sales": noisy(16, season=4)}))

    assert (result.forecast.Quarter[0], result.warnings) == ("1Q24", [])


def test_a_year_may_be_written_only_on_its_first_row(lone):
    rows = [[m.year if m.month == 1 else None, f"{m:%B}", v] for m, v in monthly().to_numpy()]

    result = xlnn.forecast(workbook(Data=[["Year", "Month", "Sales"], *rows]))

    np.testing.assert_allclose(numbers(result), numbers(lone))


def test_periods_such_as_20240101_are_dates(lone):
    frame = monthly().assign(Month=MONTHS.strftime("%Y%m%d").astype(int))

    pd.testing.assert_frame_equal(xlnn.forecast(workbook(Data=frame)).forecast, lone.forecast)
