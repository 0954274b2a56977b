"""The things in real histories that send a forecast wrong without a word."""

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from hypothesis import given
from hypothesis import strategies as st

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
from tests.support import sheet_text, workbook

FUTURE = truth(48)[36:]


def with_product(name, months, sales):
    added = pd.DataFrame({"Month": months, "Region": "North", "Product": name, "Sales": sales})
    result = xlnn.forecast(pd.concat([panel(), added]))
    return result, result.forecast[result.forecast.Product == name]


def test_working_days_have_a_week_of_five():
    days = pd.bdate_range("2024-01-01", periods=110)
    calls = pd.DataFrame({"Date": days[:100], "Calls": noisy(100, season=5, growth=0)})

    result = xlnn.forecast(calls.drop(index=[17, 40]), ahead=10)

    assert list(result.forecast.Date) == list(days[100:])
    assert miss(result, truth(10, season=5, growth=0)) < 0.05


def test_a_day_that_is_always_closed_is_forecast_as_zero():
    days = pd.date_range("2024-01-01", periods=84)
    sold = np.random.default_rng(0).poisson(20, 84) * (days.day_of_week != 6)

    forecast = numbers(xlnn.forecast(pd.DataFrame({"Date": days, "Sold": sold})))

    assert forecast[6].tolist() == [0, 0, 0]
    np.testing.assert_allclose(forecast[:6, 0], 20, rtol=0.2)


def test_missing_months_are_bridged_and_do_not_shift_the_season():
    result = xlnn.forecast(monthly().drop(index=[7, 8, 9, 26]))

    assert miss(result, FUTURE) < 0.08
    assert "4 missing months" in result.warnings[0]


def test_a_period_without_transactions_is_zero():
    log = orders(rows=300)

    result = xlnn.forecast(log, per="day", ahead=28)

    assert numbers(result)[:, 0].sum() == pytest.approx(log.Sales.sum() * 28 / 730, rel=0.3)


def test_a_repeated_month_is_summed_and_named():
    frame = panel()
    frame.loc[100, "Sales"] /= 2

    result = xlnn.forecast(pd.concat([frame, frame.loc[[100]]]))

    np.testing.assert_allclose(numbers(result), numbers(xlnn.forecast(panel())))
    assert "rows 102 and 218" in result.warnings[0]


def test_repeated_prices_are_averaged():
    prices = monthly().rename(columns={"Sales": "Unit price"})

    result = xlnn.forecast(pd.concat([prices, prices]))

    assert result.combine == "mean"
    assert miss(result, FUTURE) < 0.08


def test_the_total_price_of_orders_is_summed():
    assert xlnn.forecast(orders().rename(columns={"Sales": "Total price"})).combine == "sum"


def test_an_unfinished_month_of_transactions_is_forecast_and_not_learnt_from():
    log = orders(days=730 + 12)
    whole = xlnn.forecast(log[log["Order Date"] < "2024"], ahead=3)

    result = xlnn.forecast(log, ahead=3)

    assert result.forecast["Order Date"][0] == pd.Timestamp("2024-01-01")
    np.testing.assert_allclose(numbers(result), numbers(whole))
    assert "2024-01-12" in result.warnings[0]
    assert f"{log[log['Order Date'] >= '2024'].Sales.sum():,.0f} so far" in result.forecast.Note[0]


def test_a_month_that_ends_on_a_weekend_is_finished_on_its_friday():
    days = pd.bdate_range("2022-01-03", "2024-03-29")

    result = xlnn.forecast(pd.DataFrame({"Date": days, "Sales": 10}), per="month", ahead=1)

    assert result.forecast.Date[0] == pd.Timestamp("2024-04-01")


def test_a_sudden_final_drop_is_doubted():
    frame = monthly()
    frame.loc[35, "Sales"] *= 0.55

    result = xlnn.forecast(frame)

    assert "Dec 2023, drops suddenly" in result.warnings[0]
    assert miss(result, FUTURE) < 0.08


@pytest.mark.parametrize("padding", [None, np.nan, 0])
def test_a_new_product_borrows_the_season(padding):
    sales = np.r_[np.full(32, padding, float), truth(36, level=50)[32:]]
    start = 32 if padding is None else 0

    _, new = with_product("Chai", MONTHS[start:], sales[start:])

    np.testing.assert_allclose(new["Forecast Sales"], FUTURE / 2, rtol=0.15)
    assert set(new.Note) == {"Only 4 months of history."}


def test_one_value_is_enough_among_other_series():
    _, new = with_product("Chai", MONTHS[-1:], 40)

    assert ((new.Low > 0) & (new.Low < new["Forecast Sales"]) & (new.High < 120)).all()


@pytest.mark.parametrize("padding", [None, np.nan, 0])
def test_a_discontinued_product_is_listed_and_not_revived(padding):
    sales = np.r_[noisy(24), np.full(12, padding, float)]
    end = 24 if padding is None else 36

    result, old = with_product("Mate", MONTHS[:end], sales[:end])

    assert (old[["Forecast Sales", "Low", "High"]] == 0).all(axis=None)
    assert set(old.Note) == {"Discontinued: nothing since Dec 2022."}
    assert "discontinued: 'North, Mate'" in result.warnings[-1]


def test_a_product_that_is_out_of_season_is_not_discontinued():
    in_summer = MONTHS.month.isin([5, 6, 7])

    _, iced = with_product("Iced tea", MONTHS, noisy(36, growth=0, season=1) * in_summer)

    assert iced["Forecast Sales"].iloc[4:7].min() > 70
    assert iced["Forecast Sales"].iloc[8:].max() < 15


@pytest.mark.parametrize("lists_zeros", [True, False])
def test_mostly_zero_demand_adds_up_to_the_real_total(lists_zeros):
    random = np.random.default_rng(2)
    rates = random.uniform(0.1, 0.6, 120)
    demand = pd.DataFrame(random.poisson(rates, (36, 120)), MONTHS).add_prefix("Part ")
    frame = demand.reset_index(names="Month").melt("Month", var_name="Part", value_name="Units")

    result = xlnn.forecast(frame if lists_zeros else frame[frame.Units > 0])

    assert numbers(result)[:, 0].sum() == pytest.approx(12 * rates.sum(), rel=0.1)
    assert numbers(result).min() == 0


def test_total_rows_are_not_counted_twice():
    frame = panel()
    regions = frame.groupby(["Month", "Region"], as_index=False).Sales.sum().assign(Product="Total")
    grand = frame.groupby("Month", as_index=False).Sales.sum().assign(Region="All", Product="All")

    result = xlnn.forecast(pd.concat([frame, regions, grand]))

    pd.testing.assert_frame_equal(result.forecast, xlnn.forecast(frame).forecast)


def test_the_total_is_the_sum_of_its_parts_but_its_range_is_not():
    result = xlnn.forecast(panel())

    sums = result.forecast.groupby("Month")[["Forecast Sales", "Low", "High"]].sum()
    total = result.total.set_index("Month")
    np.testing.assert_allclose(total["Forecast Sales"], sums["Forecast Sales"])
    assert (total.High - total.Low < 0.8 * (sums.High - sums.Low)).all()


def test_what_was_never_negative_stays_so_and_real_losses_go_on():
    falling = monthly().assign(Sales=np.linspace(360, 10, 36))

    assert numbers(xlnn.forecast(falling)).min() == 0
    assert numbers(xlnn.forecast(falling.assign(Sales=falling.Sales - 50)))[:, 0].max() < 0


def test_a_percentage_stays_below_100():
    frame = pd.DataFrame({"Month": MONTHS, "On time %": np.linspace(70, 99, 36)})

    assert numbers(xlnn.forecast(frame)).max() == 100


@pytest.mark.parametrize(("first", "last", "reached"), [(70, 99, 100), (0.29, 0.99, 1.23)])
def test_a_percent_sign_that_is_only_text_means_a_whole_of_100(first, last, reached):
    book = workbook(Data=pd.DataFrame({"Month": MONTHS, "Late": np.linspace(first, last, 36)}))
    for cell in book["Data"]["B"]:
        cell.number_format = '0.00"%"'

    assert numbers(xlnn.forecast(book))[:, 0].max() == pytest.approx(reached, rel=0.05)


@pytest.mark.parametrize(("month", "factor"), [(29, 10), (33, 0), (35, 6)])
def test_an_outlier_is_listed_and_has_no_pull(month, factor):
    frame = monthly()
    frame.loc[month, "Sales"] *= factor
    book = workbook(Data=frame)

    assert miss(xlnn.forecast(book), FUTURE) < 0.08
    assert f"{MONTHS[month]:%b %Y}" in sheet_text(book, "Data outlook").split("Unusual past")[1]


def test_a_peak_that_recurs_is_season():
    frame = monthly()
    frame.loc[MONTHS.month == 12, "Sales"] *= 3

    assert miss(xlnn.forecast(frame), FUTURE * np.r_[np.ones(11), 3]) < 0.1


def test_a_step_is_followed_and_not_repeated():
    frame = monthly()
    frame.loc[29:, "Sales"] *= 1.6

    assert miss(xlnn.forecast(frame), 1.6 * FUTURE) < 0.25


def test_a_mistyped_year_is_left_out():
    log = orders()
    log.loc[7, "Order Date"] = pd.Timestamp("2032-03-01")

    result = xlnn.forecast(log)

    assert result.forecast["Order Date"][0] == pd.Timestamp("2024-01-01")
    assert "row 9" in result.warnings[0]


def promoted_weeks():
    random = np.random.default_rng(3)
    price, promotion = random.uniform(8, 12, 112).round(2), random.random(112) < 0.2
    promotion[106] = True
    expected = 1000 * (price / 10) ** -1.5 * (1 + 0.4 * promotion)
    units = np.r_[(expected * random.lognormal(0, 0.03, 112))[:104].round(), np.full(8, np.nan)]
    weeks = pd.date_range("2022-01-02", periods=112, freq="7D")
    columns = {"Units": units, "Price": price, "Promotion": np.where(promotion, "x", None)}
    return pd.DataFrame({"Week": weeks, **columns}), expected[104:]


def test_drivers_are_read_from_the_future_rows():
    frame, expected = promoted_weeks()
    book = workbook(Data=frame)

    result = xlnn.forecast(book)

    assert (result.target, result.ahead, result.drivers) == ("Units", 8, ["Price", "Promotion"])
    assert miss(result, expected) < 0.05
    effects = {row[0]: row[2] for row in book["Data outlook"].values}
    assert effects["Promotion"] == pytest.approx(0.4, abs=0.04)
    assert effects["Price"] == pytest.approx(-0.14, abs=0.02)


def test_a_driver_without_future_values_is_dropped():
    frame, _ = promoted_weeks()
    frame.loc[104:, "Price"] = np.nan

    result = xlnn.forecast(frame, target="Units")

    assert result.drivers == ["Promotion"]
    assert "Did not use 'Price'" in result.warnings[0]


@pytest.mark.parametrize("price", [0.01, -500, 5_000])
def test_a_driver_far_outside_its_history_does_not_run_away(price):
    frame, _ = promoted_weeks()
    frame.loc[104, ["Price", "Promotion"]] = price, None

    result = xlnn.forecast(frame)

    assert frame.Units.min() / 2 < numbers(result)[0, 0] < frame.Units.max() * 1.5
    assert result.forecast.Note[0] == "Outside its history: Price."
    assert "'Price' lie outside" in said(result)


def test_week_53_does_not_shift_christmas():
    weeks = pd.date_range("2017-01-02", "2021-12-27", freq="7D")
    christmas = (weeks.month == 12) & (weeks.day >= 15) & (weeks.day < 22)
    sales = noisy(len(weeks), growth=0, season=1) * (1 + christmas)
    frame = weeks.isocalendar().assign(Sales=sales).rename(columns=str.title).drop(columns="Day")

    result = xlnn.forecast(frame[frame.Year < 2021].reset_index(drop=True))

    assert result.forecast.loc[0, ["Year", "Week"]].tolist() == [2021, 1]
    assert numbers(result)[:, 0].argmax() == christmas[-52:].argmax()


def test_easter_moves_between_months():
    months = pd.date_range("2012-01", "2024-12", freq="MS")
    holy_week = np.array([(easter(m.year) - pd.Timedelta(days=2)).month == m.month for m in months])
    expected = 100 * (1 + 0.4 * holy_week)
    sales = expected * noisy(len(months), level=1, growth=0, season=1, noise=0.02)

    result = xlnn.forecast(pd.DataFrame({"Month": months, "Eggs": sales})[:-12])

    assert miss(result, expected[-12:]) < 0.1  # in 2024 it fell in March


@pytest.mark.parametrize("start", ["2024-03-10", "2024-10-06"])
def test_a_change_of_the_clocks_keeps_the_hours_in_place(start):
    hours = pd.date_range(start, periods=24 * 28, freq="h", tz="Europe/Berlin").tz_localize(None)
    load = truth(24, season=24, growth=0)

    result = xlnn.forecast(pd.DataFrame({"Time": hours, "Load": load[hours.hour]}))

    assert miss(result, load[result.forecast.Time.dt.hour]) < 0.05


CELLS = st.one_of(st.just(np.nan), st.just(0.0), st.integers(0, 9), st.floats(-1e12, 1e12))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=30),
    st.sampled_from(["h", "D", "B", "7D", "ME", "QS", "YS"]),
)
def test_any_history_gives_ordered_finite_numbers_or_a_message(rows, step):
    dates = pd.date_range("2020-01-01", periods=len(rows), freq=step)
    frame = pd.DataFrame(rows, dates, ["North", "South"]).reset_index(names="Date")
    try:
        result = xlnn.forecast(frame, output=None)
    except xlnn.DataError:
        return

    forecast, low, high = numbers(result)[
        ~result.forecast.Note.astype(str).str.contains("No hist")
    ].T
    assert np.isfinite([low, high]).all()
    assert ((low <= forecast) & (forecast <= high)).all()


def test_a_product_with_only_future_rows_gets_no_number():
    _, planned = with_product("Chai", pd.date_range("2024-01", periods=3, freq="MS"), np.nan)

    assert planned["Forecast Sales"].isna().tolist() == [True] * 3
    assert set(planned.Note) == {"No history to forecast from."}


@pytest.mark.parametrize("years", [6, 12])
def test_a_straight_line_goes_on(years):
    frame = pd.DataFrame({"Year": 2010 + np.arange(years), "Sales": 100 + 10 * np.arange(years)})

    assert miss(xlnn.forecast(frame), 100 + 10 * np.arange(years, years + 3)) < 0.005


@pytest.mark.parametrize("rate", [0.02, 0.05, 0.1])
def test_steady_growth_goes_on_compounding(rate):
    path = 100 * (1 + rate) ** np.arange(48)
    past = path[:36] * np.random.default_rng(0).lognormal(0, 0.02, 36)

    result = xlnn.forecast(monthly().assign(Sales=past))

    assert miss(result, path[36:]) < 0.08
    assert not result.warnings


def test_growth_by_a_steady_amount_is_not_compounded():
    path = 100.0 + 10 * np.arange(48)
    past = path[:36] * np.random.default_rng(0).lognormal(0, 0.02, 36)

    assert miss(xlnn.forecast(monthly().assign(Sales=past)), path[36:]) < 0.05


def test_the_end_of_a_steady_decline_is_no_sudden_drop():
    past = 740 - 20 * np.arange(36) + np.random.default_rng(0).normal(0, 4, 36)

    result = xlnn.forecast(monthly().assign(Sales=past))

    assert not result.warnings
    assert numbers(result)[0, 0] < past[-1]


@pytest.mark.parametrize(
    ("header", "how"),
    [
        *((name, "sum") for name in ("Sales value", "Price paid", "Line price", "Price x Qty")),
        *((name, "sum") for name in ("Sales at list price", "Room rate revenue", "Stock sold")),
        *((name, "sum") for name in ("Net with 20% VAT", "Change in inventory", "Discount")),
        *((name, "mean") for name in ("Sales price", "Price (EUR)", "Unit cost", "Margin %")),
        *((name, "mean") for name in ("Average order value", "Rate of return", "Temp max")),
        *((name, "last") for name in ("Closing balance", "Stock on hand", "Units in stock")),
    ],
)
def test_a_header_s_subject_decides_how_months_join_into_quarters(header, how):
    frame = monthly().rename(columns={"Sales": header})
    expected = frame.groupby(pd.Grouper(key="Month", freq="QS"))[header].agg(how)

    result = xlnn.forecast(frame, per="quarter", ahead=1)

    assert result.combine == how
    assert ("give --combine sum" in said(result)) == (how != "sum")
    np.testing.assert_allclose(result.backtest[f"Actual {header}"], expected[result.backtest.Month])


def test_transactions_show_whether_a_price_or_a_balance_is_an_amount():
    log = orders(rows=1_000).sort_values("Order Date")
    dates, amounts = log[["Order Date"]], log.Sales

    def combine(**columns):
        return xlnn.forecast(dates.assign(**columns), target=[*columns][-1], ahead=1).combine

    assert combine(Price=amounts) == "sum"
    assert combine(Quantity=2, Price=amounts) == "mean"
    assert combine(Price=100 + (amounts - 100).cumsum() / 100) == "mean"
    assert combine(Balance=amounts) == "sum"
    assert combine(Balance=amounts.cumsum()) == "last"


@pytest.mark.parametrize("other", ["Budget", "Last year", "Cumulative"])
def test_a_column_for_comparison_is_not_another_series(other):
    frame = pd.DataFrame({"Month": MONTHS, "Bookings": noisy(36), other: noisy(36, seed=1)})

    assert (xlnn.forecast(frame).target, xlnn.forecast(frame).series) == ("Bookings", 1)


@pytest.mark.parametrize(
    ("lines", "has_total"),
    [
        (["Product sales", "Services", "Rent", "Travel", "Profit"], False),
        (["Sales", "Services", "Rent", "Travel", "Wages"], False),
        (["Cost of sales", "Rent", "Travel", "Insurance", "Wages"], True),
        (["North", "South", "All regions"], False),  # a tenth more than North and South
        (["Net", "VAT", "Gross"], False),
        (["All purpose", "Rye", "Spelt"], True),
    ],
)
def test_only_the_parts_of_a_whole_get_a_total(lines, has_total):
    frame = panel(regions=["Any"], products=lines)
    frame.loc[frame.Product == "All regions", "Sales"] *= 1.1

    assert len(xlnn.forecast(frame, ahead=1).total) == has_total


def test_zeros_in_every_series_are_the_months_to_come():
    frame = panel()
    later = frame.Month >= "2023-09"
    blank = xlnn.forecast(frame.assign(Sales=frame.Sales.mask(later)))

    result = xlnn.forecast(frame.assign(Sales=frame.Sales.mask(later, 0)))

    pd.testing.assert_frame_equal(result.forecast, blank.forecast)
    assert "yet to come" in result.warnings[0]


def test_zeros_that_run_past_today_are_the_months_to_come():
    start = pd.Timestamp.today().to_period("M") - 36
    months = pd.period_range(start, periods=42).to_timestamp()

    result = xlnn.forecast(pd.DataFrame({"Month": months, "Sales": [*noisy(36), *[0] * 6]}))

    assert miss(result, truth(42)[36:]) < 0.08
