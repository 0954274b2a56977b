"""Options mean the same as arguments and on the settings sheet, and rank as documented."""

import joblib
import openpyxl
import pytest

import xlnn
from tests.made_up import flats
from tests.support import workbook
from xlnn.books import open_book
from xlnn.settings import OPTIONS
from xlnn.settings_sheet import settings_sheet


def with_settings(*rows):
    return workbook(V2=flats(), **{"xlnn settings": rows})


def test_the_sheet_ranks_above_defaults_and_below_arguments():
    book = with_settings(["Option", "Value"], ["model", "mlp"], ["epochs", 3], ["folds", 3])
    before = list(book["xlnn settings"].values)

    result = xlnn.fit(
        book, epochs=4, test_size=0.2, defaults={"model": "linear", "exclude": "Noise"}
    )

    assert (result.model, len(result.loss_log), result.rows["held_out"]) == ("mlp", 4, 38)
    assert result.features == ["Area", "District"]
    assert "Took model from sheet 'xlnn settings'." in result.notes
    assert list(book["xlnn settings"].values) == before


def test_a_sheet_typed_by_hand_is_understood():
    book = with_settings(
        [None, "My settings"],
        [],
        [None, "Setting", "Value"],
        [None, "Model ", "Linear"],
        [None, "Test Size", "25%"],
        [None, "--apply", "A = Area * 2"],
        [None, "apply", "B = A + 1"],
    )

    result = xlnn.fit(book)

    assert (result.model, result.rows["held_out"]) == ("linear", 48)
    assert list(result.predictions)[-2:] == ["A", "B"]


def test_the_generated_sheet_lists_every_option_and_reads_back(make_book):
    path = make_book(V2=flats())
    values = {
        "model": "mlp",
        "hidden": [5, 3],
        "epochs": 2,
        "rows": "0:100",
        "dtype": {"Noise": float},
    }
    open_book(path).write([settings_sheet(values)])

    result = xlnn.fit(path)

    labels = {cell.value for cell in openpyxl.load_workbook(path)["xlnn settings"]["A"][1:]}
    assert labels == {option.label for option in OPTIONS.values() if option.on_sheet}
    assert (result.model, len(result.loss_log), result.rows["read"]) == ("mlp", 2, 100)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["model", "os:system"], "cannot name code"),
        (["output", "elsewhere.xlsx"], "cannot set output"),
        (["epocs", 3], "Did you mean 'epochs'"),
        (["epochs", 2.5], "whole number"),
        (["target", "#REF!"], "#REF!"),
        (["seed", 2], "set twice"),
    ],
)
def test_a_bad_setting_names_its_cell(row, message):
    with pytest.raises(xlnn.OptionError, match=f"Sheet 'xlnn settings', cell B2: .*{message}"):
        xlnn.fit(with_settings(["seed", 1], row))


def test_an_option_that_a_job_does_not_take_is_refused():
    book = workbook(V2=flats())

    with pytest.raises(xlnn.OptionError, match="Did you mean 'batch-size'"):
        xlnn.fit(book, batchsize=3)
    with pytest.raises(xlnn.OptionError, match="no option 'epochs'"):
        xlnn.read(book, epochs=3)


def test_many_workbooks_run_on_the_callers_joblib_back_end(make_book):
    paths = [make_book(f"{seed}.xlsx", V2=flats(seed=seed)) for seed in (1, 2)]
    ran_here = []

    with joblib.parallel_config(backend="threading"):
        outcomes = xlnn.fit_many(
            paths, model="linear", jobs=2, apply={"One": lambda row: ran_here.append(1) or 1}
        )

    assert [outcome.result.rows["read"] for outcome in outcomes] == [200, 200]
    assert len(ran_here) >= 400
