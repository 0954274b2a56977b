"""The example workbooks are what their script makes, and the main ones fit with no options."""

import runpy

import openpyxl
import pytest

import xlnn
from tests.support import ROOT

FOLDER = ROOT / "workbooks"


def contents(path):
    if path.suffix == ".csv":
        return path.read_text(encoding="utf-8")
    return {
        sheet.title: [[(cell.value, cell.number_format) for cell in row] for row in sheet]
        for sheet in openpyxl.load_workbook(path)
    }


def test_the_examples_are_fresh(tmp_path):
    runpy.run_path(str(FOLDER / "build.py"))["build"](tmp_path)

    made = sorted(tmp_path.iterdir())
    assert len(made) == 13
    for path in made:
        shipped = contents(FOLDER / path.name)
        if path.suffix == ".xlsx":  # someone may have tried `xlnn fit` on it, which adds sheets
            shipped = dict(list(shipped.items())[:2])
        assert shipped == contents(path), f"{path.name} is stale: run python workbooks/build.py"


@pytest.mark.parametrize(
    ("name", "task", "target", "features", "new"),
    [
        ("houses", "regression", "Price", 8, 20),
        ("customers", "binary", "Left", 8, 25),
        ("plants", "multiclass", "Species", 5, 12),
        ("tickets", "multiclass", "Team", 2, 20),
    ],
)
def test_a_main_example_fits_with_no_options(example, name, task, target, features, new):
    result = xlnn.fit(example(f"{name}.xlsx"))

    assert (result.task, result.target, len(result.features)) == (task, target, features)
    assert result.rows["predicted"] == new
    error = "rmse" if task == "regression" else "log_loss"
    assert result.metrics[error] < 0.7 * result.baselines["naive"][error]
    assert result.warnings == []
