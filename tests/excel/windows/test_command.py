"""The command as a process on Windows, with paths and headers that no one code page holds."""

import json
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.support import sheet_frame, workbook

SHEET, TARGET = "Größe 東京", "Ölmenge 量"


def run(*arguments):
    """Return the exit status and the output, as the bytes that another program would get."""
    command = [sys.executable, "-m", "xlnn", *map(str, arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=170)
    assert b"Traceback" not in done.stderr, done.stderr.decode(errors="replace")
    return done.returncode, done.stdout + done.stderr


def result(*arguments):
    status, output = run(*arguments, "--json", "--quiet")
    assert status == 0, output
    return json.loads(output)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    random = np.random.default_rng(0)
    age, heat = random.uniform(0, 9, (2, 120)).round(2)
    amount = np.where(np.arange(120) < 115, 3 * age + heat + random.normal(0, 3, 120), np.nan)
    months = pd.date_range("2024-01-01", periods=30, freq="MS")
    sheets = {
        SHEET: pd.DataFrame({"Age": age, "Heat": heat, TARGET: amount}),
        "Sales": pd.DataFrame({"Month": months, "Sold": 100 + 2.0 * np.arange(30)}),
    }
    path = tmp_path_factory.mktemp("Bücher 本") / "prüfung 試.xlsx"
    workbook(**sheets).save(path)
    return path


@pytest.fixture(scope="module")
def trained(source):
    path = source.with_name("ergebnis 果.xlsx")
    return path, result("fit", source, "--sheet", SHEET, "--output", path)


def test_fit_learns_and_names_its_output(trained):
    path, fitted = trained

    rows = sheet_frame(openpyxl.load_workbook(path), f"{SHEET} predictions").tail(5)

    assert (fitted["target"], fitted["output"], fitted["warnings"]) == (TARGET, str(path), [])
    assert np.allclose(rows[f"Predicted {TARGET}"], 3 * rows["Age"] + rows["Heat"], atol=4)


def test_predict_and_optimize_use_the_stored_model_and_replace_the_file(trained):
    path, fitted = trained

    scored = result("predict", path, "--sheet", SHEET)
    best = result("optimize", path, "--goal", f"{TARGET} max")

    assert scored["metrics"] == fitted["metrics"]
    assert {*scored["sheets"], *best["sheets"]} <= {*openpyxl.load_workbook(path).sheetnames}
    assert not list(path.parent.glob(".xlnn*"))


def test_a_pattern_names_many_workbooks_and_jobs_runs_them_side_by_side(source, tmp_path):
    paths = [shutil.copy(source, tmp_path / f"{name}.xlsx") for name in ("Ä", "本")]

    status, output = run("forecast", tmp_path / "*.xlsx", "--sheet", "Sales", "--jobs", 2)

    assert status == 0, output
    for path in paths:
        forecast = sheet_frame(openpyxl.load_workbook(path), "Sales forecast")
        assert forecast["Forecast Sold"][0] == pytest.approx(160, abs=2)


def test_a_tilde_in_an_expression_is_not_taken_for_the_home_folder(source):
    status, output = run("check", source, "--sheet", SHEET, "--query", "~(Age > 3)")

    young = (sheet_frame(openpyxl.load_workbook(source), SHEET)["Age"] <= 3).sum()
    assert status == 0, output
    assert f"{young} rows".encode() in output


def test_a_message_survives_an_output_that_lacks_its_letters(source):
    status, output = run("check", source, "--sheet", "Grosse")

    assert status == 2
    assert SHEET in output.decode("utf-8", "replace") or rb"\u6771\u4eac" in output
