"""Cells that only their whole column explains. All the values are made up."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import xlnn
from tests.support import workbook
from tests.table.helpers import csv_file, frame, one_column, roles, table, warnings
from xlnn.table import convert

HOUR = 1 / 24
SOME = [n + 1.5 for n in range(12)]


def beside_weights(cells, name="Value"):
    return [[name, "Weight"], *([cell, n * 7 % 11 + 0.5] for n, cell in enumerate(cells))]


def assert_read_again(column, cells):
    """A stored type must read each cell alone as its column did."""
    alone = [convert(column.type, np.array([cell], object))[0][0] for cell in cells]
    np.testing.assert_array_equal(alone, column.values)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([" $ -   ", "$-", "$ 1,200.50", "$ -??", "($ -)"], [0, 0, 1200.5, 0, 0]),
        (["-   €", "1.200,50 €", "€ –", "12,- €"], [0, 1200.5, 0, 12]),
        (["- kr", "4,50 kr", "12,25 kr"], [0, 4.5, 12.25]),
        (["—%", "12.5%", "50%"], [0, 0.125, 0.5]),
        (["Rs 500/-", "Rs. 1,25,000/-", "₹20", "INR 7"], [500, 125_000, 20, 7]),
        (["$4.50", "USD 3.25", "7 USD", "US$2"], [4.5, 3.25, 7, 2]),
        (["-1:30", "+0:45", "2:00", "−0:15"], np.array([-1.5, 0.75, 2, -0.25]) * HOUR),
        (["2 ppm", "500 ppb", "3 ppm", "4 ppm"], [2, 0.5, 3, 4]),
        ([" -   ", " 1,200.50 ", " (3.25)"], [0, 1200.5, -3.25]),
        (
            ["1,614.83 CR", "871.43 DR", "5.00Cr", "Dr. 2.50", "$3 (DR)"],
            [1614.83, -871.43, 5, -2.5, -3],
        ),
        (["$1,200.50", "$300.25 CR", "$7", "8.5 CR"], [1200.5, -300.25, 7, -8.5]),
        (
            ["63.3 Lakh", "1.17 Crore", "₹45 Lac", "Rs. 2 Cr", "90 L"],
            [633e4, 117e5, 45e5, 2e7, 9e6],
        ),
        (["₹1.2 Cr", "₹2.5 Cr", 850_000, 9_500_000], [12e6, 25e6, 85e4, 95e5]),
        (["850K", "1.2M", "3 bn", "12.5 million", *SOME], [85e4, 12e5, 3e9, 125e5, *SOME]),
        (["1,2 Mio. €", "850 Tsd. €", "2,5 Mio. €", "90 Tsd. €"], [12e5, 85e4, 25e5, 9e4]),
        (["500 g", "1.5 kg", "2kg", "3 kilograms", "4 kg"], [0.5, 1.5, 2, 3, 4]),
        (["12 oz", "2 lb", "1 lb 8 oz", "3 lb"], [0.75, 2, 1.5, 3]),
        (["750 m", "1.5 km", "2 km", "1 mile"], [0.75, 1.5, 2, 1.609344]),
        (["330 ml", "1,5 L", "500 ml", "75 cl"], [330, 1500, 500, 750]),
        (["512 MB", "2 GB", "4 GB", "1 TB"], [0.512, 2, 4, 1000]),
        (["500 W", "2 kW", "3 kW", "1.5 MW"], [0.5, 2, 3, 1500]),
        (["13 MW", "30 mW", "14 MW", "15MW"], [13, 3e-8, 14, 15]),
        (["30 mW", "2 MW", "40 mW", "50 mw", "1 W"], [30, 2e9, 40, 50, 1000]),
        (["30 mV", "2 MV", "40 mV", "50 mV"], [30, 2e9, 40, 50]),
        (["3 MΩ", "2 mΩ", "4 Mohm", "500 kΩ"], [3, 2e-9, 4, 0.5]),
        (["3 MWh", "2 mWh", "4 MWH", "500 kWh"], [3, 2e-9, 4, 0.5]),
        (["330 ML", "500 ml", "250 mL", "1 L"], [330, 500, 250, 1000]),
        (["₹13 Cr", "₹11,000", "₹9,500", "₹14 Cr"], [13e7, 11_000, 9_500, 14e7]),
        (["$13 Cr", "$110,000", "$95,000", "$14 Cr"], [-13, 110_000, 95_000, -14]),
        (["20 °C", "212 °F", "25°C", "-5 °C"], [20, 100, 25, -5]),
        (["50 m²", "60 m2", "1 ha", "70 m²"], [50, 60, 10_000, 70]),
        (["5'6\"", "6'0\"", "5' 3", "5 ft 9 in"], [5.5, 6, 5.25, 5.75]),
        (["2 years", "6 months", "3 years", "1 year 3 months"], [2, 0.5, 3, 1.25]),
        ([70, 68, 72, 61, "5'4\"", "6' 1\""], [70, 68, 72, 61, 64, 73]),
        (["1.200,50 S", "30,25 H", *(f"{n},00 H" for n in range(9))], [-1200.5, 30.25, *range(9)]),
        (["1.06:00:00", "2:12:00:00", "1d 03:00", "3小时"], [1.25, 2.5, 1.125, 0.125]),
        (["45 min", "2 h", "30 min", "90 sec"], [45, 120, 30, 1.5]),
        (
            ["3h 30m", "45m", "2h", "1d 6h", "1h30", "0:15"],
            np.array([3.5, 0.75, 2, 30, 1.5, 0.25]) * HOUR,
        ),
        (
            ["1 hr 30 mins", "2 hours, 15 minutes", "30 min", "1 hour and 6 min"],
            np.array([1.5, 2.25, 0.5, 1.1]) * HOUR,
        ),
        (["PT3H30M", "PT45M", "P1DT6H", "PT2H"], np.array([3.5, 0.75, 30, 2]) * HOUR),
        (
            ["2 days 06:00:00", "0 days 12:00:00", "1 day, 3:00:00", "6:00:00"],
            [2.25, 0.5, 1.125, 0.25],
        ),
        (["<0.05", "< 0.01", "≤0.2", ">100", 0.3, 1.25], [0.025, 0.005, 0.1, 100, 0.3, 1.25]),
        (["<0,05", "<0,5", "0,3", "1,25"], [0.025, 0.25, 0.3, 1.25]),
        (["<1 mg/L", *(f"{n} mg/L" for n in SOME), "500 µg/L"], [0.5, *SOME, 0.5]),
        (["<1%", *(f"{n}%" for n in SOME)], [0.005, *np.array(SOME) / 100]),
    ],
)
def test_amounts(cells, numbers):
    column = one_column(cells)
    assert column.type.kind == "number"
    np.testing.assert_allclose(column.values, numbers)
    assert_read_again(column, cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["<18", "18-25", "26-40", ">40"] * 5,
        [0, 1, 2, ">2"] * 5,
        ["1 month", "1 year", "2 years"] * 5,
        [f"{row}{seat}" for row in range(1, 15) for seat in "CD"],
        [f"{row}{seat}" for row in range(1, 15) for seat in "ABCDEF"],
        ["10am", "2pm", "6pm", "2am", "6am"] * 3,
        ["1st", "2nd", "3rd", "4th", "5th"] * 3,
        ["SET-10", "SET-20", "GEN-15", "MAG-12", "OUT-25"] * 3,
        ["SET-10", "SET-20", "SET-30"] * 3,
        ["MAR-10", "DEC-20", "SEP-15", "ABC-12"] * 3,
        ["OUT-2001", "OUT-2002", "OUT-2010"] * 3,
        ["01-Jan", "02-Feb", "03-Mar"] * 3,
        ["AA", "Aa", "aa"] * 4,
        ["AaBb", "AABB", "aabb"] * 4,
        ["A", "a", "B", "b"] * 4,
        ["Co", "CO", "Ni"] * 4,
    ],
)
def test_labels_stay_labels(cells):
    assert one_column(cells).values.tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes", "yes", "No", "NO"] * 4,
        ["M", "m", "F", "f"] * 4,
        ["NY", "ny", "CA", "ca"] * 4,
        ["North", "NORTH", "South", "south"] * 4,
        ["A"] * 20 + ["B"] * 20 + ["a"],
    ],
)
def test_careless_case_makes_no_new_label(cells):
    assert len(set(one_column(cells).values)) == 2


def test_a_model_tells_apart_labels_that_differ_in_case():
    rows = [[("AA", "Aa", "aa")[n % 3], n % 7, 100.5 - 20 * (n % 3) + n % 2] for n in range(60)]
    book = workbook(Data=[["Genotype", "Water", "Height"], *rows])
    xlnn.fit(book, model="linear")
    new = xlnn.load(book).predict(pd.DataFrame({"Genotype": ["aa", "AA", "aA"], "Water": 3}))
    np.testing.assert_allclose(new["Predicted Height"][:2], [61, 101], atol=1)
    assert new["Note"].notna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    "cell",
    [
        "2024/03/13 1:00:07 PM EST",
        "3/13/2024 11:00:07 AM PDT",
        "Wed Mar 13 2024 14:00:07 GMT-0400 (Eastern Daylight Time)",
        "Wed Mar 13 19:00:07 CET 2024",
        "Wed Mar 13 18:00:07 +0000 2024",
        "2024-03-13 19:00:07 +0100 CET",
        "2024-03-13 14:00:07 America/New_York",
        "2024-03-13T19:00:07+01:00[Europe/Paris]",
        "13 March 2024 at 23:30:07 India Standard Time",
        "2024/03/13 8:00:07 PM GMT+2",
        "13/Mar/2024:18:00:07 +0000",
        "13MAR2024:18:00:07",
        "18:00:07 13.03.2024",
        "18:00:07 13.03.24",
        "13-MAR-24 06.00.07.000000 PM",
        "2024-03-13-18.00.07.000000",
        "2024年3月13日 18時0分7秒",
        "Mittwoch, 13. März 2024 um 18:00:07 Uhr",
        "2024. 3. 13 오후 6:00:07",
    ],
)
def test_times_with_zones_are_in_utc(cell):
    assert one_column([cell] * 3).values[0] == np.datetime64("2024-03-13T18:00:07")


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "13 août 2024",
            "13 aout 2024",
            "13 sierpnia 2024",
            "13 августа 2024 г.",
            "13. srpna 2024",
        ),
        *(
            "13 Ağustos 2024",
            "13. elokuuta 2024",
            "13 augusti 2024",
            "13 Agustus 2024",
            "13-ago-24",
        ),
        *(
            "2024. augusztus 13.",
            "13 Αυγούστου 2024",
            "martes, 13 de agosto de 2024",
            "Di 13.08.2024",
        ),
        "terça-feira, 13 de agosto de 2024",
    ],
)
def test_month_names(cell):
    assert one_column([cell] * 3).values[0] == np.datetime64("2024-08-13")


@pytest.mark.parametrize(
    "spelling", ["%b-%d", "%d-%b", "%b %d", "%d %B", "%d/%m", "%m/%d", "%d.%m."]
)
@pytest.mark.parametrize("start", ["2024-01-01", "2022-11-20"])
def test_dates_with_no_year_keep_their_distances(spelling, start):
    cells = list(pd.date_range(start, periods=70).strftime(spelling))
    read = table(beside_weights(cells, "Date"))
    assert (np.diff(read["Date"].values) == np.timedelta64(1, "D")).all()
    assert "no year" in warnings(read)[0]
    assert_read_again(read["Date"], cells)


@pytest.mark.parametrize("spelling", ["%b-%y", "%y-%b"])
@pytest.mark.parametrize("count", [8, 30, 340])
def test_months_with_two_digits_for_the_year_are_no_days(spelling, count):
    months = pd.date_range(end="2024-12-01", periods=count, freq="MS")
    assert one_column(list(months.strftime(spelling))).values.tolist() == list(months)


def test_months_in_another_language_are_no_codes():
    cells = ["ago-23", "set-23", "ott-23", "nov-23", "dic-23", "gen-24"]
    assert one_column(cells).values.tolist() == list(pd.date_range("2023-08", periods=6, freq="MS"))


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("Maturity", range(2026, 2038)),
        ("Due", range(2031, 2045)),
        ("Joined", range(1985, 2020)),
        ("Date of birth", range(1925, 2006)),
        ("Born", range(1922, 1945)),
    ],
)
@pytest.mark.parametrize("spelling", ["15-Jun-{:02}", "6/15/{:02}"])
def test_two_digit_years_are_judged_together(name, years, spelling):
    cells = [spelling.format(year % 100) for year in years]
    column = one_column(cells, name)
    assert column.values.tolist() == [dt.datetime(year, 6, 15) for year in years]
    assert_read_again(column, cells)


@pytest.mark.parametrize("answers", [("Yes", "No"), ("Won", "Lost"), (True, False)])
@pytest.mark.parametrize("marker", ["N/A", "-", "NA", "unknown", "NULL"])
def test_a_marker_in_a_target_of_two_answers_is_a_row_to_predict(answers, marker):
    found = roles([["Calls", "Won"], *enumerate([*answers * 30, *[marker] * 3])])
    assert (found.task, found.new.sum()) == ("binary", 3)


@pytest.mark.parametrize(
    "classes", [("EU", "APAC", "NA"), ("Mild", "Severe", "None"), ("+", "0", "-")]
)
def test_a_common_class_is_no_marker(classes):
    assert roles([["Calls", "Kind"], *enumerate(classes * 20)]).task == "multiclass"


@pytest.mark.parametrize(
    ("spelling", "kind"),
    [
        ("{n}0 x {n}5 cm", "measurements"),
        ("{n}.5 ± 0.3", "measurements"),
        ("1{n}/8{n}", "measurements"),
        ("approx. {n}0", "measurements"),
        ("{n}0-{n}5", "measurements"),
        ("{n} kg net weight", "measurements"),
        ("{n}°25'10\"N", "measurements"),
        ("{n} Ionawr 2024", "dates"),
        ("2024_01_{n}", "dates"),
        ("Week {n}, 2024", "dates"),
        ("{n} days ago", "dates"),
    ],
)
def test_an_unreadable_column_is_named_with_a_cell(spelling, kind):
    cells = [spelling.format(n=n) for n in range(1, 31)]
    rows = [[*row, n % 4 + 0.5] for n, row in enumerate(beside_weights(cells))]
    checked = xlnn.check(workbook(Data=[["Value", "Weight", "Cost"], *rows[1:]]))
    assert f"looks like {kind}, but cells such as A2 ('{cells[0]}')" in checked.warnings[0]
    assert checked.columns[0].role == "unreadable"


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "INV-2024-{n:04}",
            "{n} High Street",
            "555-01{n}-7788",
            "10.0.{n}.1",
            "v1.{n}.2",
            "A{n}B",
        ),
        *(
            "Cola Zero {n}0 ml",
            "user{n}@example.com",
            "{n}F3A9C",
            "Paid {n}.50 for the new door lock",
        ),
    ],
)
def test_codes_and_names_get_no_such_warning(spelling):
    assert not warnings(table(beside_weights([spelling.format(n=n) for n in range(10, 40)])))


def test_control_characters_are_no_part_of_a_cell(tmp_path):
    rows = [["Co\x07de", "Size"], ["\x1f0012", "\x0112"], ["\x010045", "13.5\x7f"], ["\x1a"]]
    read = frame(csv_file(tmp_path, rows))
    assert read.to_dict("list") == {"Code": ["0012", "0045"], "Size": [12, 13.5]}


def test_counts_of_several_things_get_the_warning_too():
    cells = [f"{n} {('bags', 'crates')[n % 2]}" for n in range(10, 40)]
    assert "looks like measurements" in " ".join(warnings(table(beside_weights(cells))))


@pytest.mark.parametrize(
    ("cells", "first", "doubt"),
    [
        (["₹13 Cr", "₹11,000", "₹9,500", "₹14 Cr"], 13e7, "is read as crore"),
        (["13 Cr", 11_000, 9_500, "14 Cr"], -13, "is read as a credit"),
        (["Rs 130.50 Cr", "Rs 110", "Rs 95", "Rs 14.25 Cr"], -130.5, "is read as a credit"),
        (["130.50 CR", 110, 95, "14.25 CR"], -130.5, ""),
        (["13 Cr", 850_000, 950_000, "14 Cr"], 13e7, ""),
        (["₹13 Crore", "₹11,000", "₹9,500", "₹14 Crore"], 13e7, ""),
        (["₹13 Credit", "₹11,000", "₹9,500", "₹14 Credit"], -13, ""),
    ],
)
def test_a_doubt_between_crore_and_credit_is_said(cells, first, doubt):
    read = table(beside_weights(cells))
    assert read["Value"].values[0] == first
    said = " ".join(warnings(read))
    assert (doubt in said and "A2" in said) if doubt else not said


def test_a_model_of_milliwatts_converts_megawatts():
    column = one_column([f"{n} mW" for n in SOME])
    assert convert(column.type, np.array(["2 MW", "3 mw"], object))[0].tolist() == [2e9, 3]


@pytest.mark.parametrize("before", [0, 1])
def test_serial_numbers_of_months_are_dates_under_any_header(before):
    days = np.arange("2022-01", "2022-09", dtype="M8[M]").astype("M8[D]") - before
    serials = (days - np.datetime64("1899-12-30")).astype(int)
    np.testing.assert_array_equal(one_column(serials.tolist(), "Month").values, days)
    assert one_column((serials + 9 * np.arange(8)).tolist(), "Month").type.kind == "number"
