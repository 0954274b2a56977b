"""What is predicted, from what, and how rows are held out."""

import datetime as dt
import json
import random

import pandas as pd
import pytest
import xlsxwriter

import xlnn
from tests.table.helpers import roles, said, warnings
from xlnn.errors import LimitError, XlnnError

COUNT = 60


def noise(seed, count=COUNT):
    rng = random.Random(seed)
    return [round(rng.uniform(1, 99), 2) for _ in range(count)]


def sheet(columns=None, y=None):
    columns = {**(columns or {}), "Size": noise(1), "y": y or noise(2)}
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


TO_PREDICT = [*noise(2)[:-10], *[None] * 10]


def test_the_target_is_the_last_column_of_the_sheet_and_this_is_said():
    found = roles(sheet(), apply="Twice = Size * 2")
    assert (found.target, found.features) == ("y", ("Size",))
    assert "'y', the last column" in said(found)
    assert warnings(found) == []
    assert roles(sheet({"a": noise(3)}), index_col="y").target == "Size"
    assert roles(sheet({"a": noise(3)}), index_col="a").features == ("Size",)


@pytest.mark.parametrize(
    ("values", "options", "task"),
    [
        ([0, 1], {}, "binary"),
        ([0, 1], {"task": "regression"}, "regression"),
        ([1, 2, 3, 4, 5], {}, "multiclass"),
        ([1, 2, 3, 4, 5], {"loss": "mse"}, "regression"),
        ([10, 20, 45], {}, "regression"),
        ([10, 20, 45], {"task": "classification"}, "multiclass"),
        (["cat", "Cat", "dog"], {}, "binary"),
        ([dt.date(2024, 1, day) for day in (1, 2, 3)], {}, "regression"),
    ],
)
def test_the_task(values, options, task):
    found = roles(sheet(y=values * (COUNT // len(values))), **options)
    assert found.task == task
    assert ("--task" in said(found)) == (isinstance(values[0], int) and "task" not in options)


def test_an_error_in_the_target_is_neither_learnt_from_nor_predicted():
    found = roles(sheet(y=["#N/A", "oops", None, "?", *noise(2)[4:]]))
    assert found.labelled[:5].tolist() == [False, False, False, False, True]
    assert found.new[:5].tolist() == [False, False, True, True, False]
    assert "rows 2 and 3" in warnings(found)[0]


def test_a_question_mark_among_classes_asks_for_a_prediction():
    found = roles(sheet(y=["Yes", "No", "?", "TBD", "???"] * 12))
    assert (found.task, found.new.sum()) == ("binary", 36)


def test_none_beside_a_few_numbers_is_a_class():
    assert roles(sheet(y=[1, "none"] * 30)).labelled.all()
    assert roles(sheet(y=[1, 2, "None"] * 20)).task == "multiclass"
    assert roles(sheet(y=[1, 2, "n/a"] * 20)).new.sum() == 20


@pytest.mark.parametrize(
    ("dear", "unknown"),
    [
        ("y > 50", 10),
        ("IF(Twice > 100, 1, 0)", 10),
        (lambda row: row.y > 50, 10),
        ("y > 50 or ISBLANK(y)", 0),
        ("y.fillna(0) > 50", 0),
        ("MAX(y, Size) > 50", 0),
    ],
)
def test_a_computed_target_is_not_known_where_what_it_rests_on_is_blank(dear, unknown):
    rows = sheet({"Other": noise(7)}, TO_PREDICT)
    found = roles(rows, apply=["Twice = y * 2", ("Dear", dear)], target="Dear")
    assert (found.new.sum(), found.labelled.sum()) == (unknown, COUNT - unknown)


def test_a_ticked_target_is_yes_or_no():
    found = roles(sheet(y=["x", None] * 30))
    assert (found.task, found.labelled.all()) == ("binary", True)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([5] * 59 + [None], {}, "never varies: every value is '5'"),
        (["Yes", None] * 30, {}, "never varies.*type No"),
        ([None] * 60, {}, "no values to learn from"),
        ([f"R{n}" for n in range(60)], {}, "60 different values in 60 rows"),
        (["a", "b"] * 30, {"task": "regression"}, "holds labels such as 'a'"),
        ([1, 2, 3] * 20, {"task": "binary"}, "has 3 different values"),
        (None, {"target": "Sise"}, "Did you mean 'Size'"),
        (None, {"target": "y", "features": "y"}, "cannot be in features"),
        (None, {"target": "y", "exclude": "Size"}, "no column to predict 'y' from"),
        (None, {"group": "y"}, "the column to predict"),
    ],
)
def test_what_cannot_be_learnt_is_explained(y, options, message):
    with pytest.raises(XlnnError, match=message):
        roles(sheet(y=y), **options)


def test_too_many_classes_are_refused():
    with pytest.raises(LimitError, match="1,000 classes"):
        roles([["x", "y"], *([n % 7, f"c{n % 1001}"] for n in range(2002))])


SHUFFLED = random.Random(0).sample(range(1, COUNT + 1), COUNT)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("Thing", [f"{n:05}" for n in range(COUNT)], "identifier"),
        ("Name", [f"Person {n}" for n in range(COUNT)], "identifier"),
        ("OrderID", [5000 + 7 * n for n in SHUFFLED], "identifier"),
        ("Invoice no.", [5000 + 7 * n for n in SHUFFLED], "identifier"),
        ("Line", list(range(1, COUNT + 1)), "row counter"),
        ("Line", [n + n // 20 for n in range(COUNT)], "row counter"),
        ("Wealth", SHUFFLED, "feature"),
        ("Kundennummer", [5000 + 7 * n for n in SHUFFLED], "identifier"),
        ("N° de client", [5000 + 7 * n for n in SHUFFLED], "identifier"),
        ("顧客番号", [5000 + 7 * n for n in SHUFFLED], "identifier"),
        ("Invoice", [5000 + 7 * n for n in SHUFFLED], "identifier"),
        ("Claim", [n**3 for n in SHUFFLED], "feature"),
        ("Index", [900 + 7 * n for n in SHUFFLED], "feature"),
        (None, [7 * n for n in SHUFFLED], "identifier"),
        ("Key", [n % 12 for n in range(COUNT)], "feature"),
        ("Claim", [n % 25 * 150 for n in range(COUNT)], "feature"),
        ("Order", [5000 + n % 25 for n in range(COUNT)], "group"),
        ("Woche", list(range(1, COUNT + 1)), "feature"),
        ("Paciente", [f"P{n % 15}" for n in range(COUNT)], "group"),
        (None, list(range(COUNT)), "row counter"),
        ("Country", ["UK"] * COUNT, "constant"),
        (
            "Remarks",
            [f"called about order number {n // 3 * 2 + n % 2}" for n in range(60)],
            "free text",
        ),
        ("Spare", [None] * COUNT, "empty"),
        ("Year", list(range(1961, 2021)), "feature"),
        ("When", list(range(1961, 2021)), "feature"),
        ("Day", list(range(1, COUNT + 1)), "feature"),
        ("Setting", list(range(5, 305, 5)), "feature"),
        ("Income", [20_000 + 977 * n for n in SHUFFLED], "feature"),
        ("No of rooms", [n % 14 for n in range(COUNT)], "feature"),
        ("Reynolds number", [n**3 for n in SHUFFLED], "feature"),
        ("Paid", [3 * n for n in SHUFFLED], "feature"),
        ("Sold", [dt.date(2024, 1, 1) + dt.timedelta(n) for n in SHUFFLED], "feature"),
        ("Member", ["x", None] * 30, "feature"),
        ("Product", [f"P{n % 20}" for n in range(COUNT)], "feature"),
        ("Store ID", [n % 12 for n in range(COUNT)], "feature"),
        ("Customer ID", [n % 20 for n in range(COUNT)], "group"),
        ("patient", [f"P{n % 15}" for n in range(COUNT)], "group"),
    ],
)
def test_the_role_of_a_column(name, cells, role):
    found = roles(sheet({name: cells}))
    assert found.reasons[name or "Column A"][0] == role
    assert found.group == (name if role == "group" else None)
    assert warnings(found) == []


def test_a_counter_is_known_after_a_filter_and_is_a_feature_when_alone_or_named():
    rows = sheet({"Line": list(range(1, COUNT + 1))})
    assert roles(rows, query="Size > 50").features == ("Size",)
    assert (
        roles(rows, features="line").features == roles(rows, exclude="Size").features == ("Line",)
    )
    line = roles([["x", "y"], [1, 3], [2, 5], [3, 7], [4, 9], [5]])
    assert (line.features, line.task, line.new.sum()) == (("x",), "regression", 1)


def test_a_column_that_is_blank_wherever_the_target_is_leaks():
    rows = sheet({"Paid": [*noise(5)[:-10], *[None] * 10]}, TO_PREDICT)
    assert roles(rows).features == ("Size",)
    assert "'Paid'. It is blank in all 10 rows" in warnings(roles(rows))[0]
    assert roles(rows, features="Paid, Size").features == ("Paid", "Size")
    assert "Paid" in roles(rows, rows=":51").features, "one row proves nothing"
    rare = sheet({"Pool": [*noise(5)[:5], *[None] * 55]}, TO_PREDICT)
    assert "Pool" in roles(rare).features


def test_what_a_computed_target_is_made_from_leaks():
    rows = sheet({"Cost": noise(3)})
    for margin in ("Net / y", lambda row: row.Net / row["y"]):
        found = roles(rows, apply=["Net = y - Cost", ("Margin", margin)], target="Margin")
        assert found.features == ("Size",)


@pytest.mark.parametrize(
    ("formula", "leaks"),
    [
        ("=D{n}*0.2", True),
        ("=B{n}+1", True),
        ("=A{n}/SUM($D:$D)", True),
        ("=[@Sales]/2", True),
        ("=SUM(Orders[[#This Row],[Tax]:[Sales]])", True),
        ("=MAX(Takings)", True),
        ("='Side sheet'!A{n}", True),
        ("=VLOOKUP(A{n},A:D,4,FALSE)", True),
        ("=A{n}*2", False),
        ("=[@Size]*2", False),
        ("='Side sheet'!D{n}", False),
        ('=IF(A{n}>3,"D2",0)+ROW(D{n})', False),
        ("=VLOOKUP(A{n},'Side sheet'!D:E,2,FALSE)", False),
        ("=A{n}*$D$40", False),
    ],
)
def test_formulas_that_lead_back_to_the_target_leak(tmp_path, formula, leaks):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        data, side = book.add_worksheet("Data"), book.add_worksheet("Side sheet")
        headers = [{"header": name} for name in ("Size", "Tax", "Other", "Sales")]
        data.add_table("A1:D13", {"name": "Orders", "columns": headers})
        book.define_name("Takings", "=Data!$D$2:$D$13")
        for n, size, other, amount in zip(range(2, 14), *map(noise, (1, 2, 3)), strict=False):
            data.write_row(f"A{n}", [size, None, None, amount])
            data.write_formula(f"B{n}", f"=D{n}/5", None, amount / 5)
            text = formula.format(n=n).replace("[@", "Orders[[#This Row],[").replace("]/", "]]/")
            data.write_formula(f"C{n}", text.replace("]*", "]]*"), None, other)
            side.write_formula(f"A{n}", f"=Data!D{n}", None, amount)
    found = roles(tmp_path / "book.xlsx", sheet="Data")
    assert found.features == (("Size",) if leaks else ("Size", "Other"))


def test_a_target_that_is_a_formula_of_the_inputs_keeps_them(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        data = book.add_worksheet()
        data.write_row("A1", ["Celsius", "Fahrenheit"])
        for n, celsius in enumerate(noise(1), 2):
            data.write(f"A{n}", celsius)
            data.write_formula(f"B{n}", f"=A{n}*1.8+32", None, celsius * 1.8 + 32)
    assert roles(tmp_path / "book.xlsx").features == ("Celsius",)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Sold", [dt.date(2024, 1, 1) + dt.timedelta(n) for n in range(COUNT)]),
        ("Year", [2015 + n // 10 for n in range(COUNT)]),
        ("Year", [2015 + min(n, 48) // 8 for n in range(COUNT)]),
        ("Week", list(range(1, COUNT + 1))),
        ("Period", [202_001 + n // 12 * 100 + n % 12 for n in range(COUNT)]),
    ],
)
def test_rows_to_predict_that_all_come_later_call_for_forward_validation(name, cells):
    found = roles(sheet({name: cells}, TO_PREDICT))
    assert found.time == name
    assert "later" in said(found)
    assert roles(sheet({name: cells}, TO_PREDICT), time="none").time is None
    assert roles(sheet({name: cells[::-1]}, TO_PREDICT)).time is None
    assert roles(sheet({name: cells}), time=name.upper()).time == name


def test_group_can_be_given_or_turned_off():
    rows = sheet({"Customer": [f"C{n % 20}" for n in range(COUNT)], "Town": ["A", "B", "C"] * 20})
    assert "'Customer' are held out together" in said(roles(rows))
    assert roles(rows, group="none").group is None
    assert roles(rows, group="town").group == "Town"


def test_real_tables_lose_no_row_and_no_input(shared, tmp_path):
    suite = shared / "accuracy" / "suite"
    for task in json.loads((suite / "tasks.json").read_text()):
        data = pd.read_csv(suite / f"{task['name']}.csv.gz", dtype=str, keep_default_na=False)
        data.drop(columns="fold").to_csv(tmp_path / "data.csv", index=False)
        found = roles(tmp_path / "data.csv")
        assert (found.labelled.sum(), len(found.features)) == (task["rows"], task["columns"])
        assert (found.task == "regression") == (task["kind"] == "regression")
        # One diamond's depth was typed as 31.8 for 3.18.
        false_alarms = [warning for warning in warnings(found) if "(31.8)" not in warning]
        assert (false_alarms, found.group, found.time) == ([], None, None)


def test_a_count_that_the_target_drifts_along_is_an_input_unless_the_rows_were_sorted():
    floors = {"Floor": list(range(1, COUNT + 1))}
    rents = [5 * floor + rest for floor, rest in enumerate(noise(2))]
    assert "Floor" in roles(sheet(floors, rents)).features
    assert "Floor" not in roles(sheet(floors, sorted(rents))).features
    assert "Floor" not in roles(sheet(floors, sorted(rents[:30]) + sorted(rents[30:]))).features


def test_a_new_house_is_not_a_later_observation():
    assert roles(sheet({"Year built": list(range(1961, 2021))}, TO_PREDICT)).time is None


def test_a_column_filled_for_one_class_and_in_no_row_to_predict_leaks():
    left = [*["Yes", "No", "No", "No"] * 14, *[None] * 4]
    days = [day if answer == "Yes" else None for day, answer in zip(noise(4), left, strict=True)]
    assert roles(sheet({"Notice": days}, left)).features == ("Size",)
    assert roles(sheet({"Notice": [1.5, 2.5, *days[2:]]}, left)).features == ("Notice", "Size")


def test_each_of_two_near_twin_headers_is_found_by_its_own_spelling():
    frame = pd.DataFrame({"Size": noise(1), "Net Rent": noise(2), "NetRent": noise(3)})

    found = [xlnn.check(frame, target=name).target for name in ("Net Rent", "NetRent", "net rent")]

    assert found == ["Net Rent", "NetRent 2", "Net Rent"]
