"""Fit every kind of model once, try inputs on copies of its what if sheet, and recalculate."""

import datetime as dt
import zipfile
from dataclasses import dataclass

import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import xlnn
from tests.report.what_if.tables import JOBS, sales, saved

SHEET = "D what if"
# The first keeps the typical values. A name that is not on a sheet is skipped there.
TRIALS = [
    {},
    {"Width": 2.5, "Height": 8, "Region": " north ", "Shop": "SHOP 7", "Rush": "x", "Member": "y"}
    | {"Day": dt.datetime(2023, 12, 24, 18, 30)},
    dict.fromkeys(["Width", "Height", "Region", "Shop", "Day", "Rush", "Member"]),
    {"Width": -400, "Height": 5e4, "Region": "West*", "Shop": 12, "Rush": True, "Member": "maybe"}
    | {"Day": dt.datetime(1990, 1, 1)},
]


@dataclass
class Fitted:
    model: object
    written: dict  # by sheet, its rows with the values that xlnn saved
    recalculated: dict  # and with LibreOffice's. Trial 0 is SHEET, and the others have numbers.
    charts: list  # as openpyxl reads them from the what if sheet
    inputs: list  # for each trial, the editable cells' values by header

    def sheet(self, trial):
        return self.recalculated[str(trial) if trial else SHEET]

    def front(self, trial, column=1):
        """What a trial's sheet shows beside each label in column A."""
        return {row[0]: row[column] for row in self.sheet(trial)[4:] if row[0] != ""}

    def predict(self, *rows):
        return self.model.predict(pd.DataFrame([*rows], dtype=object))


def _read(path):
    with zipfile.ZipFile(path) as package:  # calamine would take an error value for a blank
        assert not any(b' t="e"' in package.read(part) for part in package.namelist())
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in book.sheet_names
    }


def _with_trials(path):
    """Saving through openpyxl drops every saved result, so that none can survive unchecked."""
    book = openpyxl.load_workbook(path)
    inputs = []
    for number, changes in enumerate(TRIALS):
        sheet = book.copy_worksheet(book[SHEET]) if number else book[SHEET]
        sheet.title = str(number) if number else SHEET
        rows = [row for row in sheet.iter_rows(5, 40, 1, 2) if row[1].data_type != "f"]
        cells = {label.value: cell for label, cell in rows if label.value}
        for name in changes.keys() & cells.keys():
            cells[name].value = changes[name]
        inputs.append({name: cell.value for name, cell in cells.items()})
    for name in {*book.sheetnames} - {SHEET, "D predictions", *map(str, range(len(TRIALS)))}:
        del book[name]
    book.active = 0
    book.save(path)
    return inputs


@pytest.fixture(scope="session")
def fitted(libreoffice, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formulas")
    paths, parts = [], []
    for name, (target, options) in JOBS.items():
        path = saved(sales(target, shops=8 if "model" in options else 40), folder / f"{name}.xlsx")
        xlnn.fit(path, target=target, formulas=True, **options)
        charts = openpyxl.load_workbook(path)[SHEET]._charts
        parts.append((xlnn.load(path), _read(path), charts, _with_trials(path)))
        paths.append(path)
    results = libreoffice(paths, folder / "recalculated")
    return {
        name: Fitted(model, written, _read(result), charts, inputs)
        for name, (model, written, charts, inputs), result in zip(JOBS, parts, results, strict=True)
    }
