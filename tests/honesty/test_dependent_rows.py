"""The reported error and the ranges must be true of the rows that the user goes on to predict."""

import re

import numpy as np
import pandas as pd
import pytest

import xlnn
from tests.honesty.tables import (
    accounts,
    firms,
    houses,
    random_walk,
    rng,
    specimens,
    trial,
    tried,
    with_blank_answers,
)
from xlnn.excel.functions.scoring import score_block

OLD, NEW, SAME = firms(0, range(50)), firms(1, range(100, 300), 1), firms(2, range(50), 4)
either_way = pytest.mark.parametrize("on_sheet", [True, False], ids=["on the sheet", "to come"])


def figure_for(result, rows):
    """The typical miss that the verdict gives for a kind of row."""
    found = re.search(rf"For {rows}[^.]* by ([\d,.]+\d)", " ".join(result.verdict))
    return float(found[1].replace(",", ""))


def detected(table, **options):
    return " ".join(note for note in xlnn.check(table, **options).notes if "Turn this off" in note)


def as_codes(table):
    return table.assign(Who=table.Who.str[1:].astype(int) * 37 % 1009)


# New and known entities


@pytest.mark.parametrize(
    "spell",
    [lambda t: t, as_codes, lambda t: t.drop(columns="Who")],
    ids=["names", "codes", "none"],
)
def test_the_rows_to_predict_are_of_new_firms(spell):
    found = trial(spell(OLD), spell(NEW))

    found.assert_honest()
    assert "Who" not in found.result.features


def test_without_rows_to_predict_new_firms_lead_and_known_ones_are_served_too():
    result = xlnn.fit(OLD)
    known = tried(result, SAME)

    tried(result, NEW).assert_honest()
    assert known.miss < 0.4 * result.metrics["mae"]
    assert known.miss == pytest.approx(figure_for(result, "more rows of a known 'Who'"), rel=0.3)
    assert 0.8 < known.covered < 0.98


@pytest.mark.parametrize("dropped", [[], ["Who"]])
def test_a_mix_of_new_and_known_firms_is_tested_as_that_mix(dropped):
    fresh = pd.concat([SAME, NEW[: len(SAME)]])

    trial(OLD.drop(columns=dropped), fresh.drop(columns=dropped)).assert_honest()


def test_new_firms_that_only_have_an_age_are_strangers_even_where_it_is_a_known_one():
    trial(*(table.drop(columns=["Who", "Staff"]) for table in (OLD, NEW))).assert_honest()


def test_a_known_customers_number_stays_an_input_as_a_category():
    old, same = (as_codes(t).rename(columns={"Who": "Customer ID"}) for t in (OLD, SAME))

    found = trial(old.drop(columns=["Age", "Staff"]), same.drop(columns=["Age", "Staff"]))

    found.assert_honest()
    assert found.miss < 2.2
    model, rows = xlnn.load(found.result), same[["Customer ID", "Spend"]][:5].copy()
    rows.iloc[0, 0], rows.iloc[1, 1] = 5000, np.nan
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    in_cells, errors = score_block(model, model.heads[0], cells, None, ranges=True)
    assert not errors.any()
    np.testing.assert_allclose(in_cells.ranges, model.predict(rows)[["Low", "High"]])
    assert np.diff(in_cells.ranges)[:2].min() > 2 * np.diff(in_cells.ranges)[2:].max()


@either_way
def test_known_customers_later_months_do_not_all_get_one_prediction(on_sheet):
    table = accounts()

    found = trial(table[:600], table[600:], on_sheet)

    assert found.miss < 15
    assert found.covered > 0.75
    assert not [line for line in found.result.warnings if "away" in line]


def test_classes_of_new_firms():
    old, new = (t.assign(Score=np.where(t.Score > 105, "Pass", "Fail")) for t in (OLD, NEW))

    result = xlnn.fit(old)

    right = (xlnn.load(result).predict(new)["Predicted Score"] == new.Score).mean()
    assert result.metrics["accuracy"] == pytest.approx(right, abs=0.1)


def test_the_rows_to_predict_are_later_and_of_new_patients():
    who = np.r_[np.arange(300) % 30, 30 + np.arange(150)]
    table = pd.DataFrame({"P": [f"P{i}" for i in who], "Seen": pd.date_range("2024", periods=450)})
    table["Height"] = rng(2).integers(150, 200, 180)[who]
    table["Score"] = (rng(1).normal(50, 10, 180)[who] + rng(0).normal(0, 1, 450)).round(1)

    found = trial(table[:300], table[300:])

    found.assert_honest()
    assert "later in 'Seen'" in " ".join(found.result.notes)


# Near-copies


@either_way
def test_each_specimen_is_measured_three_times(on_sheet):
    found = trial(specimens(1, 150, copies=3), specimens(2, 300), on_sheet)

    found.assert_honest()
    assert on_sheet or figure_for(found.result, "rows that are shuffled") < 0.6 * found.miss


def test_each_house_is_listed_three_times():
    def listed(table):
        days = pd.to_timedelta(rng(len(table)).integers(0, 300, len(table)), "D")
        return table.assign(Listed=pd.Timestamp("2024") + days)[["Listed", *table]]

    trial(listed(pd.concat([houses(0, 150)] * 3)), listed(houses(1, 500)), False).assert_honest()


# Time


@either_way
def test_later_months_after_a_history_with_one_gap(on_sheet):
    month = np.arange(60)
    sales = 100 + 5 * month + 25 * np.sin(month * np.pi / 6) + rng(3).normal(0, 4, 60)
    table = pd.DataFrame({"Mois": pd.date_range("2020", periods=60, freq="MS"), "Ventes": sales})

    found = trial(table[:48].assign(Ventes=table.Ventes.drop(3)), table[48:], on_sheet)

    assert found.miss < 10
    assert found.ratio < 1.5


def test_time_kept_as_a_year_and_a_month_name():
    ratios, months = [], pd.date_range("2021", periods=48, freq="MS")
    for random in map(rng, range(10, 14)):
        levels = 1000 + random.normal(15, 70, 48).cumsum()
        rows = [
            (month.year, f"{month:%b}", region, round(level * share + random.normal(0, 15)))
            for month, level in zip(months, levels, strict=True)
            for region, share in zip("ABCD", [1, 1.1, 0.9, 1.2], strict=True)
        ]
        table = pd.DataFrame(rows, columns=["J", "M", "Region", "Sales"])
        ratios.append(trial(table[:180], table[180:]).ratio)

    assert 0.5 < np.median(ratios) < 2


def test_regions_side_by_side_with_their_future_rows_blank():
    table = pd.DataFrame({"Month": pd.date_range("2021", periods=60, freq="MS")})
    for region, base in [("North", 500), ("South", 700), ("West", 900)]:
        table[region] = (base + 12 * np.arange(60) + rng(base).normal(0, 60, 60)).round()
    table["Total"] = table.North + table.South + table.West

    trial(table[:48], table[48:].assign(North=np.nan, South=np.nan, West=np.nan)).assert_honest()


def test_folds_look_only_as_far_ahead_as_the_rows_to_predict():
    table = random_walk(0, 700)

    near, far = (trial(table[:500], table[500:end]).result for end in (505, 700))

    assert near.metrics["mae"] < 0.8 * far.metrics["mae"]


@pytest.mark.parametrize(
    ("blank", "words"),
    [
        (slice(360, None), "later in 'When'"),
        (slice(150, 210), "close in 'When'"),
        (slice(0, 0), "drifts with 'When'"),
        (slice(3, None, 5), ""),
    ],
    ids=["at the end", "a long gap", "none", "scattered"],
)
def test_where_the_rows_to_predict_lie_in_time(blank, words):
    table = random_walk(5, 400)
    table.iloc[blank, -1] = np.nan

    said = detected(table)

    assert words in said
    assert bool(said) == bool(words)
    assert not detected(table, time="none")


def test_rows_to_predict_that_are_all_larger_are_tested_as_such():
    table = houses(0, 400).assign(Area=rng(0).uniform(40, 200, 400).round(2))
    table["Price"] = (table.Area**2 * rng(1).normal(1, 0.02, 400)).round()

    found = trial(table[table.Area < 160], table[table.Area >= 160])

    assert found.ratio < 2
    assert "higher in 'Area'" in " ".join(found.result.notes)


def test_each_patients_own_next_visit_is_later():
    start, visit = np.arange(40).repeat(6) * 9, np.tile(np.arange(6), 40)
    table = pd.DataFrame({"Name": [f"N{day}" for day in start]})
    table["On"] = pd.Timestamp("2023") + pd.to_timedelta(start + 30 * visit, "D")
    table["Level"] = np.where(visit < 5, rng(0).normal(50, 5, 240) + 4 * visit, np.nan)

    assert "later in 'On'" in detected(table)


def test_the_verdict_gives_the_best_and_the_worst_stretch_of_time():
    result = xlnn.fit(random_walk(0, 200), time="When", model="linear")

    held = result.predictions.query("Basis == 'held out'")
    misses = (held["Predicted Sales"] - held.Sales).abs().to_numpy().reshape(5, -1).mean(1)
    said = re.search(r"figure was ([\d.]+), and in the worst ([\d.]+\d)", " ".join(result.verdict))
    assert [*map(float, said.groups())] == pytest.approx([misses.min(), misses.max()], abs=0.06)


def orders(drift, spell=int):
    """Each order costs `drift` more than the one before. Some numbers were never used."""
    random = rng(0)
    numbers, size = 7000 + random.integers(1, 4, 240).cumsum(), random.normal(size=240).round(2)
    cost = 50 + drift * np.arange(240) + 3 * size + random.normal(0, 1, 240)
    return pd.DataFrame({"Order ID": map(spell, numbers), "Size": size, "Cost": cost.round(1)})


@either_way
def test_drift_along_an_identifier_is_tested_forward(on_sheet):
    table = orders(0.05, "INV-{}".format if on_sheet else int)

    found = trial(table[:215], table[215:], on_sheet)

    assert 0.6 < found.ratio < 1.5  # shuffled folds give 2.2
    assert found.result.features == ["Size"]


def test_an_identifier_tells_no_time_without_drift_or_where_it_numbers_sorted_rows():
    steady = orders(0)
    by_cost = steady.sort_values("Cost").assign(**{"Order ID": steady["Order ID"].to_numpy()})

    for table in (steady, by_cost):
        assert not detected(table)
        assert not detected(with_blank_answers(table[:215], table[215:]))


# Ordinary tables


@pytest.mark.parametrize("seed", range(8))
def test_independent_rows_raise_no_alarm(seed):
    count = [30, 80, 300, 2000][seed % 4]
    table = houses(seed, count + 20)
    table.insert(
        0, "Sold", pd.Timestamp("2023") + pd.to_timedelta(rng(seed).permutation(table.index), "D")
    )

    assert not detected(table[:count])
    assert not detected(with_blank_answers(table[:count], table[count:]))


def test_the_hours_of_each_day_are_not_taken_for_entities():
    day, hour = np.divmod(np.arange(30 * 24), 24)
    calls = 100 + 60 * np.sin(hour) + rng(0).normal(0, 5, len(day))
    dates = pd.Timestamp("2024") + pd.to_timedelta(day, "D")

    assert not detected(pd.DataFrame({"Date": dates, "Hour": hour, "Calls": calls}))


def test_noise_in_many_columns_is_called_noise():
    results = []
    for seed in range(6):
        random = rng([seed, 60, 50, 0])
        table = pd.DataFrame(random.normal(size=(60, 50)).round(3)).add_prefix("x")
        results.append(xlnn.fit(table.assign(y=random.choice(["a", "b"], 60))))

    assert all("no better than guessing" in result.verdict[0] for result in results)


def test_with_drift_the_stored_model_keeps_both_of_its_figures():
    rng = np.random.default_rng(0)
    level, period = 500 + np.cumsum(rng.normal(5, 30, 60)), rng.integers(60, size=900)
    table = pd.DataFrame({"Month": period % 12 + 1, "Year": 2020 + period // 12})
    table["Sales"] = level[period] + rng.normal(0, 3, 900)
    known, fresh = table[:600], table[600:].query("Year < 2024")

    result = xlnn.fit(known)

    answers = xlnn.load(result).predict(fresh)
    miss = (answers["Predicted Sales"] - fresh["Sales"]).abs().mean()
    assert miss == pytest.approx(figure_for(result, "rows that are shuffled in"), rel=0.4)
    assert result.metrics["mae"] > 5 * miss
    later = xlnn.load(result).predict(fresh.assign(Year=2025))
    assert (later["High"] - later["Low"]).min() > 5 * (answers["High"] - answers["Low"]).mean()
