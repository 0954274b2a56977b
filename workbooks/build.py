"""Make the example workbooks: python workbooks/build.py [FOLDER]

Each has its data on the first sheet, with the header in row 1, and says on `About` where the data
came from. All of it is made up here, but for the tumours.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState  # its streams never change, so neither do the files
from sklearn.datasets import load_breast_cancer

from xlnn.books import new_workbook
from xlnn.sheet import Block, Field, Sheet, Style

TUMOURS_CREDIT = (
    "Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian (1995), from the UCI "
    "Machine Learning Repository (CC BY 4.0) by way of scikit-learn."
)
FORMATS = {
    "Sales": "#,##0",
    "Month": "mmm yyyy",
    "Price": "#,##0",
    "Monthly bill": "0.00",
    "Cost": "0.00",
}
WIDTHS = {"Message": 90}


def with_blanks(values: np.ndarray, share: float, random: RandomState) -> pd.Series:
    return pd.Series(values).mask(random.rand(len(values)) < share)


def to_predict(values: np.ndarray, count: int) -> pd.Series:
    """Leave the last few answers blank."""
    return pd.Series(values).mask(np.arange(len(values)) >= len(values) - count)


def houses() -> pd.DataFrame:
    random, rows = RandomState(1), 600
    districts = {"Harbour": 1.3, "Hillside": 1.15, "Meadows": 1, "Old Town": 1.2, "Station": 0.85}
    kinds = {"Detached": 150, "Flat": 65, "Terraced": 100}
    district, kind = random.choice(list(districts), rows), random.choice(list(kinds), rows)
    area = np.array([kinds[name] for name in kind]) * random.lognormal(0, 0.22, rows)
    built = random.randint(1900, 2021, rows)
    garden = (kind != "Flat") & (random.rand(rows) < 0.75)
    distance = random.gamma(2, 1.2, rows) + 0.1
    day = random.randint(0, 3 * 365, rows)
    worth = 7_000 * area**0.82 * np.array([districts[name] for name in district])
    # Old and new houses both fetch more than middle-aged ones, and a garden matters most in town.
    worth *= 1 + 0.16 * ((built - 1965) / 60) ** 2 + garden * np.where(distance < 2, 0.14, 0.04)
    worth *= (1 + 0.25 * np.exp(-distance)) * 1.05 ** (day / 365) * random.lognormal(0, 0.05, rows)
    return pd.DataFrame(
        {
            "House ID": [f"H{number:04}" for number in range(1, rows + 1)],
            "Listed": np.datetime64("2022-01-01") + day,
            "District": district,
            "Type": kind,
            "Floor area": area.round(),
            "Bedrooms": (area / 38 + random.normal(0, 0.5, rows)).round().clip(1, 7),
            "Year built": with_blanks(built, 0.05, random),
            "Garden": with_blanks(np.where(garden, "Yes", "No"), 0.02, random),
            "Km to centre": distance.round(1),
            "Price": to_predict((worth / 500).round() * 500, 20),
        }
    )


def customers() -> pd.DataFrame:
    random, rows = RandomState(2), 800
    contract = random.choice(["Monthly", "One year", "Two years"], rows, p=[0.5, 0.3, 0.2])
    fees = {"Basic": 20, "Plus": 40, "Premium": 70}
    plan = random.choice(list(fees), rows)
    extras = random.gamma(2, 5, rows)
    months, calls = random.randint(1, 73, rows), random.poisson(1.6, rows)
    by_debit, rating = random.rand(rows) < 0.6, random.randint(1, 6, rows)
    unrest = (contract == "Monthly") * (1.2 + 2.4 * np.exp(-months / 15)) + 2.2 * (calls >= 4)
    unrest += 0.07 * extras - 0.8 * by_debit - 0.8 * rating + random.logistic(0, 0.4, rows)
    return pd.DataFrame(
        {
            "Customer ID": [f"C{number:05}" for number in range(1, rows + 1)],
            "Region": random.choice(["East", "North", "South", "West"], rows),
            "Plan": plan,
            "Contract": contract,
            "Months with us": months,
            "Monthly bill": (np.array([fees[name] for name in plan]) + extras).round(2),
            "Support calls": calls,
            "Direct debit": np.where(by_debit, "Yes", "No"),
            "Last rating": with_blanks(rating, 0.1, random),
            "Left": to_predict(np.where(unrest > 0, "Yes", "No"), 25),
        }
    )


def plants() -> pd.DataFrame:
    random, rows = RandomState(3), 360
    typical = {  # height, leaf length, leaf width, petals, and the usual soil
        "Dune star": (18, 3.0, 1.0, 8, "Sand"),
        "Marsh bell": (45, 7.0, 1.6, 5, "Peat"),
        "Meadow lace": (38, 5.5, 2.2, 6, "Loam"),
        "Stone cup": (23, 3.6, 1.5, 6, "Chalk"),
    }
    species = random.choice(list(typical), rows)
    sizes = np.array([typical[name][:4] for name in species])
    vigour = random.lognormal(0, 0.18, (rows, 1))
    height, length, width = (sizes[:, :3] * vigour * random.lognormal(0, 0.13, (rows, 3))).T
    usual = [typical[name][4] for name in species]
    return pd.DataFrame(
        {
            "Height cm": height.round(1),
            "Leaf length cm": length.round(1),
            "Leaf width cm": width.round(1),
            "Petals": with_blanks(sizes[:, 3] + random.randint(-1, 2, rows), 0.05, random),
            "Soil": np.where(random.rand(rows) < 0.4, usual, random.permutation(usual)),
            "Species": to_predict(species, 12),
        }
    )


def tickets() -> pd.DataFrame:
    """Messages put together from a few phrases. Some raise two matters, and some raise none."""
    random, rows = RandomState(8), 700
    matters = {
        "Accounts": "I cannot log in|my password is refused|the account is locked|"
        "I want to change my email address|the reset link has expired|please close my account",
        "Billing": "I was charged twice|the invoice shows the wrong amount|my card was declined|"
        "I need a VAT receipt|the payment went out twice|there is a fee that I do not recognise",
        "Delivery": "the parcel has not arrived|tracking has not moved for days|"
        "the courier left it in the rain|it went to the wrong address|when will the {} be shipped",
        "Repairs": "the {} will not switch on|the {} makes a rattling noise|the {} is leaking|"
        "the handle of the {} broke off|is the {} still under warranty|the {} smells of burning",
        "Returns": "I would like to send the {} back|the {} is the wrong colour|"
        "can I exchange the {}|I need a return label|I changed my mind about the {}",
        "Sales": "is the {} in stock|do you give a discount on ten of them|can I have a quote|"
        "does the {} come in a larger size|is there a cheaper {}|when does the sale start",
    }
    openings = ["", "", "Hello, ", "Hi there, ", "Good morning. ", "Sorry to bother you, but "]
    closings = ["", "", " Thanks.", " Please help.", " It is urgent.", " Could you call me?"]
    goods = ["kettle", "toaster", "blender", "iron", "fan", "heater", "coffee maker"]
    teams = random.choice(list(matters), rows, p=[0.15, 0.2, 0.25, 0.15, 0.15, 0.1])

    def message(team: str) -> str:
        raised = [team, *random.choice(list(matters), int(random.rand() < 0.15))]
        parts = [random.choice(matters[name].split("|")) for name in random.permutation(raised)]
        body = " and ".join(parts) if random.rand() > 0.04 else "I have a question about the {}"
        body = body.replace("{}", random.choice(goods))
        text = f"{random.choice(openings)}{body}.{random.choice(closings)}"
        return text[0].upper() + text[1:]

    return pd.DataFrame(
        {
            "Ticket ID": [f"T{number:04}" for number in range(1, rows + 1)],
            "Channel": random.choice(["Chat", "Email", "Web form"], rows),
            "Message": [message(team) for team in teams],
            "Team": to_predict(teams, 20),
        }
    )


def trials() -> pd.DataFrame:
    """The yield peaks near 68 degrees, 35 minutes and 1.6 of catalyst, on line B."""
    random, rows = RandomState(8), 160
    temp, time = random.uniform(40, 85, rows).round(1), random.randint(10, 61, rows)
    catalyst, line = random.uniform(0.2, 2.5, rows).round(2), random.choice(["A", "B", "C"], rows)
    heat, wait = (temp - 68) / 6, (time - 35) / 9
    gain = (
        92 - heat**2 - wait**2 - 0.6 * heat * wait - 5 * (catalyst - 1.6) ** 2 - 3 * (line != "B")
    )
    cost = 2 + temp * time / 450 + 3.5 * catalyst + 0.6 * (line == "B")
    is_clean = temp + time / 2 + random.normal(0, 3, rows) < 90
    return pd.DataFrame(
        {
            "Trial ID": [f"T{number:03}" for number in range(1, rows + 1)],
            "Temp": temp,
            "Time": time,
            "Catalyst": catalyst,
            "Line": line,
            "Yield": to_predict((gain + random.normal(0, 0.8, rows)).round(1), 8),
            "Cost": to_predict((cost + random.normal(0, 0.15, rows)).round(2), 14),
            "Grade": to_predict(np.where(is_clean & (gain > 78), "Pass", "Fail"), 8),
        }
    )


def line() -> pd.DataFrame:
    x = np.arange(1, 6)
    return pd.DataFrame({"x": x, "y": to_predict(2 * x + 1, 1)})


def temperatures() -> pd.DataFrame:
    celsius = np.array([*range(-40, 61, 5), 37, 100])
    fahrenheit = (celsius * 1.8 + 32).round(1)
    return pd.DataFrame({"Celsius": celsius, "Fahrenheit": to_predict(fahrenheit, 2)})


def tumours() -> pd.DataFrame:
    data = load_breast_cancer(as_frame=True)
    return data.data.assign(Diagnosis=data.target_names[data.target])


def sonar() -> pd.DataFrame:
    """Energy in 60 bands, with a peak that lies a little higher for a mine than for a rock."""
    random, rows = RandomState(4), 208
    mine = random.rand(rows, 1) < 0.53
    peak = 24 + 7 * mine + random.normal(0, 3.5, (rows, 1))
    energy = 0.05 + 0.6 * np.exp(-(((np.arange(60) - peak) / 11) ** 2))
    energy *= random.lognormal(0, 0.3, (rows, 60))
    return pd.DataFrame(energy.clip(0, 1).round(4)).assign(label=np.where(mine[:, 0], "M", "R"))


def blobs() -> pd.DataFrame:
    kind = np.repeat([0, 1], 100)
    points = RandomState(5).normal(0, 1, (200, 2)) + np.where(kind == 0, 2, -2)[:, None]
    return pd.DataFrame(points.round(3), columns=["x1", "x2"]).assign(Class=kind)


def v2() -> pd.DataFrame:
    random, rows = RandomState(6), 300
    speed, width = random.uniform(0.1, 1.5, rows), random.uniform(10, 45, rows)
    cost = 40 + 2.5 * width + 30 * speed**2 + random.normal(0, 5, rows)
    waiting = 3 - 1.1 * speed + 14 / width + 0.002 * cost + random.normal(0, 0.1, rows)
    return pd.DataFrame(
        {
            "ID": np.arange(1, rows + 1),
            "Cspeed": speed.round(2),
            "Width": width.round(1),
            "Cost": cost.round(2),
            "lnWaitingTime": waiting.round(3),
        }
    )


def sales() -> pd.DataFrame:
    random, ahead = RandomState(9), 6
    months = pd.date_range("2022-01-01", periods=48 + ahead, freq="MS")
    time, month = np.arange(len(months)), months.month.to_numpy()
    summer = np.cos((month - 7) * np.pi / 6)
    seasons = {"Bicycles": 1 + 0.35 * summer, "Helmets": 1 + 0.25 * summer}
    parts = []
    for region, size in {"North": 1, "South": 1.6, "West": 0.7}.items():
        for product, level in {"Bicycles": 42_000, "Helmets": 9_000}.items():
            promotion = random.rand(len(months)) < 0.15
            sold = size * level * random.uniform(1.002, 1.008) ** time * (1 + 0.25 * promotion)
            sold *= (seasons[product] + 0.3 * (month == 12)) * random.lognormal(0, 0.05, len(time))
            columns = {"Month": months, "Region": region, "Product": product}
            columns["Promotion"] = np.where(promotion, "Yes", "No")
            parts.append(pd.DataFrame(columns | {"Sales": to_predict(sold.round(), ahead)}))
    parts[-1] = parts[-1].iloc[-ahead - 7 :]  # a new line, which borrows the others' season
    parts[0].loc[29, "Sales"] *= 3  # a fleet order
    return pd.concat(parts).sort_values("Month", kind="stable")


EXAMPLES = {  # by sheet, which also names the file
    "Houses": (houses, "Made-up houses. The last 20 have no price yet."),
    "Customers": (customers, "Made-up customers. Will the last 25 leave?"),
    "Plants": (plants, "Made-up plants of four made-up species. The last 12 have no name yet."),
    "Tickets": (tickets, "Made-up messages to a made-up shop. The last 20 have no team yet."),
    "Sales": (sales, "Made-up monthly sales, to forecast. The last six months have none yet."),
    "Trials": (trials, "Made-up trials of a made-up process. Predict Yield, Cost and Grade."),
    "Line": (line, "Made-up points on the line y = 2x + 1."),
    "Temperatures": (temperatures, "Made-up readings, from Fahrenheit = 1.8 Celsius + 32."),
    "Tumours": (tumours, TUMOURS_CREDIT),
    "Sonar": (sonar, "Made-up sonar echoes from mines (M) and rocks (R). There is no header."),
    "Blobs": (blobs, "Made-up points around (2, 2) and (-2, -2)."),
    "V2": (v2, "Made-up speeds, widths, costs and waiting times."),
}


def _field(column: pd.Series) -> Field:
    if column.dtype.kind in "ifM":
        return Field(str(column.name), column.to_numpy(), FORMATS.get(str(column.name)))
    return Field(str(column.name), column.to_numpy(object, na_value=None))


def _data_sheet(name: str, frame: pd.DataFrame) -> Sheet:
    if name == "Sonar":
        return Sheet(name, blocks=(Block(1, 1, frame.to_numpy().tolist()),), mark=None)
    widths = {n: WIDTHS.get(h, max(len(h) + 5, 12)) for n, h in enumerate(frame, 1)}
    return Sheet(name, tuple(_field(frame[header]) for header in frame), widths=widths, mark=None)


def build(folder: Path) -> None:
    for name, (make, about) in EXAMPLES.items():
        note = Block(1, 1, [[about]], Style(wrap=True, valign="top"))
        sheets = [
            _data_sheet(name, make()),
            Sheet("About", blocks=(note,), widths={1: 90}, heights={1: 45}, mark=None),
        ]
        path = folder / f"{name.lower()}.xlsx"
        new_workbook(path, sheets)
    sonar().to_csv(folder / "made_up_sonar.csv", header=False, index=False, lineterminator="\n")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
