"""The reported errors and ranges are honest."""

import numpy as np
import pandas as pd
import pytest

import xlnn
from tests.forecasting.series import MONTHS, monthly, numbers, panel

KEY = ["Region", "Product", "Known until", "Month"]


def test_later_values_cannot_change_an_earlier_forecast():
    frame = panel()
    before = xlnn.forecast(frame).backtest
    origins = before["Known until"].unique()
    assert len(origins) >= 3

    for origin in origins:
        later = frame.Month > pd.Timestamp(origin)
        noise = np.random.default_rng(0).choice([-2, 0, 0.5, 9], len(frame))
        after = xlnn.forecast(frame.assign(Sales=frame.Sales.mask(later, frame.Sales * noise)))

        both = before[before["Known until"] == origin].merge(after.backtest, on=KEY)
        assert len(both) == (before["Known until"] == origin).sum()
        assert both["Forecast Sales_x"].equals(both["Forecast Sales_y"])
        assert not both["Actual Sales_x"].equals(both["Actual Sales_y"])


def test_an_earlier_forecast_is_what_xlnn_would_have_said_then():
    tested = xlnn.forecast(panel()).backtest
    tested = tested[tested["Known until"] == tested["Known until"].iloc[0]]

    then = xlnn.forecast(panel().query("Month < @tested.Month.min()"), ahead=12)

    np.testing.assert_allclose(tested["Forecast Sales"], numbers(then)[:, 0])


def test_the_figures_and_the_baselines_agree_with_pandas():
    result = xlnn.forecast(panel())
    sales = panel().set_index(["Region", "Product", "Month"]).Sales
    tested = result.backtest

    def error(when):
        guesses = sales[pd.MultiIndex.from_arrays([tested.Region, tested.Product, when])]
        return np.abs(tested["Actual Sales"] - guesses.to_numpy()).mean()

    own = (tested["Actual Sales"] - tested["Forecast Sales"]).abs().mean()
    assert result.metrics["mae"] == pytest.approx(own)
    last_year, last_month = tested.Month - pd.DateOffset(years=1), tested["Known until"]
    assert result.baselines["seasonal_naive"]["mae"] == pytest.approx(error(last_year))
    assert result.baselines["naive"]["mae"] == pytest.approx(
        error(pd.to_datetime(last_month, format="%b %Y"))
    )
    assert "no better" not in " ".join(result.verdict)


def walks(series=60, periods=48):
    steps = np.random.default_rng(5).normal(0, 10, (periods, series))
    months = pd.date_range("2021-01", periods=periods, freq="MS")
    return (
        pd.DataFrame(1000 + steps.cumsum(0), months)
        .add_prefix("Branch ")
        .reset_index(names="Month")
    )


def test_on_random_walks_it_says_that_it_is_no_better_and_its_ranges_widen_and_hold():
    frame = walks()

    result = xlnn.forecast(frame[:36])

    assert 'no better than "the same as last month"' in " ".join(result.verdict)
    _, low, high = numbers(result).T.reshape(3, -1, 12)
    assert (np.diff((high - low).mean(0)) > 0).all()
    actual = frame[36:].drop(columns="Month").T.to_numpy()
    assert 0.85 < ((low <= actual) & (actual <= high)).mean() < 0.95


def test_the_range_of_a_total_allows_for_errors_that_the_series_share():
    apart = walks(series=20)
    together = apart.copy()
    together.iloc[:, 1:] = 0.1 * apart.iloc[:, 1:] + apart.iloc[:, [1]].to_numpy()

    widths = [np.ptp(xlnn.forecast(f).total[["Low", "High"]].iloc[0]) for f in (apart, together)]

    exact = 2 * 1.645 * 10 * np.array([np.sqrt(20), 20])
    np.testing.assert_allclose(widths, exact, rtol=0.5)
    assert widths[1] > 2 * widths[0]


def test_a_short_history_says_how_little_was_tested():
    result = xlnn.forecast(monthly()[:5], ahead=6)

    assert list(result.forecast.Month) == list(MONTHS[5:11])
    assert "could test only 2 months ahead" in " ".join(result.verdict)
