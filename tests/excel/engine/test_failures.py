"""A live write that fails at any call leaves the earlier results and the stored model whole."""

import itertools
import warnings

import numpy as np
import pytest

import xlnn
from tests.excel import stand_in
from tests.excel.object_model import lacking
from tests.excel.stand_in import ComError
from xlnn.books import open_book
from xlnn.books.live import com
from xlnn.books.live.remote import LayoutWarning
from xlnn.sheet import TITLE, Area, Axis, Block, Chart, DropDown, Field, Formula, Sheet

BUSY = {
    "rejected": ComError("Call was rejected by callee.", -2147418111, wrapped=False),
    "retry later": ComError("The application is busy.", -2147417846, wrapped=False),
    "ignored": ComError("", -2146777998),
    "ignored, bare": ComError("", -2146777998, wrapped=False),
}
KEEP = {"summary": "summary kept", "table": "table kept"}
SETTINGS = ("ScreenUpdating", "EnableEvents", "DisplayAlerts", "Calculation", "ReferenceStyle")


def results(run):
    """The second run's sheets differ from the first's in size and style, and there is one more."""
    chart = Chart("line", "Loss", Area(2, 1, 3, 1), Area(1, 1, 3, 1), Axis("x"), Axis("y"), 2, 3)
    heading = Block(1, 1, [[f"Run {run}"]], TITLE, span=1 + run)
    return [
        Sheet(
            "summary",
            blocks=(heading, Block(2, run, [[Formula("=table!A2", None)]])),
            drop_downs=(DropDown(3, run, Area(1, 1, 2, 1)),),
            widths={1: 20 * run},
            record=f"record of run {run} " * (40 - 15 * run),
        ),
        Sheet("table", (Field("x", np.arange(5.0 - run) + run),), charts=(chart,)),
        *([Sheet("extra", blocks=(heading,))] if run == 2 else []),
        Sheet("model", blocks=(Block(1, 1, [[f"weights {run}"]] * (4 - run)),), hidden=True),
    ]


def after_first_run():
    workbook = stand_in.start()[1]
    open_book(workbook).write(results(1))
    workbook.sheets["table"].range("A1:A5").api.AutoFilter(1, ">2")
    workbook.app.calculation, workbook.app.api.ReferenceStyle = "semiautomatic", -4150
    stand_in.calls.clear()
    return workbook


def contents(workbook):
    """Each sheet's cells, styles, merges, drop-downs and first width, by its name."""
    return {
        sheet.name: (
            {at: (cell.formula or cell.value, cell.style) for at, cell in sheet.cells_.items()},
            [area.address() for area in sheet.merged_areas],
            [(rule.anchor, rule.formula1) for rule in sheet.validations],
            sheet.vba_get("Range", ["A1"]).vba_get("ColumnWidth"),
        )
        for sheet in workbook.api.inner.sheets_
    }


def settings(workbook):
    return [getattr(workbook.app.api, setting) for setting in SETTINGS]


def charts(workbook):
    return list(lacking(workbook.sheets["table"].api.inner).told["ChartObjects"].items)


@pytest.fixture
def states():
    """The workbook before and after a second run that goes well, and that run's calls."""
    workbook = after_first_run()
    old = contents(workbook)
    open_book(workbook).write(results(2), KEEP)
    calls = stand_in.calls.total()
    assert all(old[name] != contents(workbook)[name] for name in ("summary", "table", "model"))
    return old, contents(workbook), calls


@pytest.mark.parametrize("error", BUSY.values(), ids=BUSY)
def test_a_write_waits_at_every_call_while_excel_is_busy(states, error, monkeypatch):
    _, new, calls = states
    workbook = after_first_run()
    monkeypatch.setattr(com.time, "sleep", lambda seconds: None)
    # Each call is turned away once, and made at the second try.
    stand_in.refusals |= {number: [error] for number in range(1, 2 * calls, 2)}

    with warnings.catch_warnings(action="error", category=LayoutWarning):
        open_book(workbook).write(results(2), KEEP)

    assert not any(stand_in.refusals.values())
    assert contents(workbook) == new


def test_a_refusal_of_any_one_call_leaves_all_the_old_sheets_or_all_the_new(states):
    old, new, calls = states
    outcomes, workbook = [], after_first_run()
    numbers = range(1, calls + 1, 16 if stand_in.HAS_COM else 1)  # Wine's COM is slow
    for number in numbers:
        if "extra" in workbook.sheet_names:  # the last write went through
            workbook = after_first_run()
        before, drawn, listed = settings(workbook), charts(workbook), open_book(workbook).sheets()
        stand_in.calls.clear()
        stand_in.refusals[number] = [ComError("Out of memory")]

        try:
            with warnings.catch_warnings(action="ignore", category=LayoutWarning):
                open_book(workbook).write(results(2), KEEP)
        except xlnn.WorkbookError as error:
            outcomes.append(str(error))
            assert (contents(workbook), charts(workbook)) == (old, drawn), number
            assert open_book(workbook).sheets() == listed, number
        else:
            assert contents(workbook) == new, number
            assert all(info.mark for info in open_book(workbook).sheets()[1:]), number
        assert settings(workbook) == before, number
        stand_in.refusals.clear()

    assert len(outcomes) > len(numbers) / 2
    assert any("Out of memory" in message for message in outcomes)  # a look-up carries no words


def test_an_interrupt_among_the_swaps_puts_the_old_sheets_back(states, monkeypatch):
    workbook, copies = after_first_run(), itertools.count(1)
    call = com.ComObject.call

    def interrupted(self, member, **arguments):
        call(self, member, **arguments)
        if "Destination" in arguments and next(copies) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(com.ComObject, "call", interrupted)
    with pytest.raises(KeyboardInterrupt):
        open_book(workbook).write(results(2), KEEP)

    assert contents(workbook) == states[0]


def test_if_python_dies_at_any_call_each_sheet_is_wholly_old_or_wholly_new(states, monkeypatch):
    old, new, calls = states
    workbook, seen = after_first_run(), []
    invoke = com.ComObject.invoke

    def watched(*arguments):
        seen.append(contents(workbook))
        return invoke(*arguments)

    monkeypatch.setattr(com.ComObject, "invoke", watched)
    open_book(workbook).write(results(2), KEEP)

    assert len(seen) > calls / 2
    assert all(state[name] in (old[name], new[name]) for state in seen for name in old)
