"""LibreOffice, given no saved results, must work out what the stored model predicts."""

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import ScatterChart
from openpyxl.utils.cell import range_to_tuple

import xlnn
from tests.made_up import trials
from tests.report.what_if.conftest import SHEET, TRIALS
from tests.report.what_if.tables import JOBS, differences
from tests.support import labelled_row

every_job = pytest.mark.parametrize("job", JOBS)


@every_job
@pytest.mark.parametrize("trial", range(len(TRIALS)))
def test_the_sheet_gives_what_predict_gives(fitted, job, trial):
    fit = fitted[job]
    expected = fit.predict(fit.inputs[trial]).drop(columns="Note").iloc[0].dropna()

    shown = fit.front(trial)

    assert list(shown)[-len(expected) :] == list(expected.index)
    assert not differences(map(shown.get, expected.index), expected)


@every_job
def test_every_formula_was_saved_with_the_value_that_it_gives(fitted, job):
    fit = fitted[job]
    for name in (SHEET, "D predictions"):
        for written, recalculated in zip(fit.written[name], fit.recalculated[name], strict=True):
            assert not differences(recalculated, written)


def cell_range(source):
    """The left, top, right and bottom of the cells that a chart's series reads."""
    return range_to_tuple((source.numRef or source.strRef).f)[1]


@every_job
@pytest.mark.parametrize("trial", [1, 2])
def test_each_chart_follows_the_other_inputs(fitted, job, trial):
    fit = fitted[job]
    cells = fit.sheet(trial)
    assert len(fit.charts) == 4
    for chart in fit.charts:
        has_dot = isinstance(chart, ScatterChart)  # its last row and series mark the user's case
        curves = chart.series[: len(chart.series) - has_dot]
        x, top, _, bottom = cell_range(curves[0].xVal if has_dot else curves[0].cat)
        header, *rows = cells[top - 2 : bottom - has_dot]
        tried = [fit.inputs[trial] | {header[x - 1]: row[x - 1]} for row in rows]

        expected = fit.predict(*tried)

        for curve in curves:
            column = cell_range(curve.yVal if has_dot else curve.val)[0] - 1
            label = f"P({header[column]})" if fit.model.classes else f"Predicted {header[column]}"
            assert not differences([row[column] for row in rows], expected[label])


def test_the_jobs_include_ranges_and_a_moved_cut_off(fitted):
    assert list(fitted["auto value"].front(0))[-3:] == ["Predicted Price", "Low", "High"]
    assert fitted["auto two"].model.heads[0].target.cutoff < 0.5


def test_one_sheet_serves_several_targets(make_book, libreoffice, tmp_path):
    path = make_book(D=trials())
    xlnn.fit(path, target="Grade,Yield,Cost", formulas=True, model="mlp", hidden=4, epochs=20)
    typed = {"Temp": 71.5, "Time": 12, "Line": "C"}
    expected = xlnn.load(path).predict(pd.DataFrame([typed])).drop(columns="Note").iloc[0]
    book = openpyxl.load_workbook(path)
    for label, value in typed.items():
        labelled_row(book[SHEET], label)[0].value = value
    book.save(path)

    (result,) = libreoffice([path], tmp_path / "recalculated")

    sheet = openpyxl.load_workbook(result, data_only=True)[SHEET]
    assert len(expected) == 9
    assert not differences(
        [labelled_row(sheet, name)[0].value for name in expected.index], expected
    )


def test_doubtful_inputs_are_flagged(fitted):
    typical, usual, blank, strange = (fitted["linear date"].front(trial, 3) for trial in range(4))

    assert not any([*typical.values(), *usual.values()])
    assert [blank[name] for name in ("Width", "Region", "Day", "Rush")] == [*["Blank"] * 3, ""]
    assert [strange[name] for name in ("Width", "Height", "Region", "Day")] == [
        "Implausible: taken as blank",
        "Implausible: taken as blank",
        "Not seen in training",
        "Below the training range",
    ]


def test_computed_inputs_follow_the_columns_that_they_are_made_from(fitted):
    fit = fitted["computed"]

    assert list(fit.inputs[1]) == ["Width", "Height", "Region", "Shop", "Day", "Rush"]
    assert [fit.front(1)[name] for name in ("Area", "Zone", "Month")] == [20, "Far", 13]


def test_computed_columns_of_the_predictions_are_worked_out_afresh(fitted):
    header, *rows = fitted["computed"].recalculated["D predictions"]
    table = pd.DataFrame(rows, columns=header)
    known = table[table.Width != ""]

    assert not differences(known.Area, known.Width * known.Height)
    assert set(table.Area[table.Width == ""]) == {""}
    assert list(table.Tag) == list("=" + table.Region + table.Member)
