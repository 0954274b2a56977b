"""Made-up series whose true future is known."""

import numpy as np
import pandas as pd

MONTHS = pd.date_range("2021-01-01", periods=36, freq="MS")


def truth(periods, *, level=100, season=12, growth=0.005):
    """The values without noise."""
    time = np.arange(periods)
    return level * (1 + growth * time) * (1 + 0.3 * np.sin(2 * np.pi * time / season))


def noisy(periods, *, seed=0, noise=0.03, **shape):
    return (
        truth(periods, **shape) * np.random.default_rng(seed).lognormal(0, noise, periods)
    ).round(2)


def monthly(**keywords):
    return pd.DataFrame({"Month": MONTHS, "Sales": noisy(len(MONTHS), **keywords)})


def panel(regions=("North", "South"), products=("Tea", "Coffee", "Cocoa")):
    pairs = [(region, product) for region in regions for product in products]
    parts = [
        monthly(seed=seed, level=100 * (seed + 1)).assign(Region=region, Product=product)
        for seed, (region, product) in enumerate(pairs)
    ]
    return pd.concat(parts, ignore_index=True)[["Month", "Region", "Product", "Sales"]]


def orders(days=730, rows=5_000, start="2022-01-01"):
    """A log with steady demand, in no order."""
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "Order ID": np.arange(rows) + 10_000,
            "Order Date": pd.Timestamp(start)
            + pd.to_timedelta(random.integers(0, days, rows), "D"),
            "Region": random.choice(["North", "South", "West"], rows),
            "Sales": random.gamma(4, 25, rows).round(2),
            "Discount": random.choice([0, 0.1, 0.2], rows),
        }
    )


def numbers(result):
    """The forecast and its range, without the labels."""
    return result.forecast.iloc[:, -4:-1].to_numpy(float)


def miss(result, expected):
    """The forecast's largest relative error."""
    return np.abs(numbers(result)[:, 0] / expected - 1).max()


def said(result):
    return " ".join(result.lines())
