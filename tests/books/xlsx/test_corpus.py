"""Real workbooks, with charts, macros, pivots and oddities, come through two fits unharmed."""

import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from openxml_audit import OpenXmlValidator
from python_calamine import CalamineError, CalamineWorkbook

import xlnn
from tests.books.packages import parts_of, repair_causes
from tests.books.samples import data_sheet, results
from xlnn.books import open_book
from xlnn.errors import WorkbookError

ENCRYPTED = "pass_protected.xlsx"
PROTECTED = {"hello-world-signed.xlsx", "workbookProtection_workbook_structure_protected.xlsx"}


@dataclass
class Case:
    original: Path
    fitted: Path
    parts: list  # after each fit
    predictions: list


@pytest.fixture(scope="module")
def originals(shared):
    corpus = shared / "workbooks" / "corpus"
    return [path for path in sorted(corpus.glob("*.xls[xm]")) if path.name != ENCRYPTED]


@pytest.fixture(scope="module")
def cases(originals, tmp_path_factory):
    sources, outputs = tmp_path_factory.mktemp("sources"), tmp_path_factory.mktemp("outputs")
    found = []
    for original in originals:
        source, parts = sources / original.name, []
        output = outputs / original.name if original.name in PROTECTED else None
        # The made-up results add a chart of each kind, formulas and drop-downs.
        open_book(original, output=source).write([data_sheet("Added"), *results(name="Other")])
        for _ in range(2):
            result = xlnn.fit(source, sheet="Added", model="linear", folds=2, output=output)
            parts.append(parts_of(output or source))
        found.append(
            Case(original, output or source, parts, [*result.predictions["Predicted Cost"]])
        )
    assert len(found) == 35
    return found


def test_nothing_is_lost(cases, shared):
    losses = runpy.run_path(str(shared / "workbooks" / "intact.py"))["losses"]

    assert [
        (case.original.name, loss) for case in cases for loss in losses(case.original, case.fitted)
    ] == []


def test_our_sheets_read_back_and_do_not_pile_up(cases):
    for case in cases:
        header, *rows = open_book(case.fitted).read("Added predictions").cells.tolist()
        first, second = case.parts

        assert [row[header.index("Predicted Cost")] for row in rows] == case.predictions
        assert first.keys() == second.keys()
        assert all(first[name] == second[name] for name in first if "styles" in name.lower())


def test_nothing_would_make_excel_offer_a_repair(cases):
    for case in cases:
        assert not [*repair_causes(case.fitted, case.original)], case.original.name


def test_the_validator_finds_nothing_new(cases):
    validator = OpenXmlValidator()

    def findings(path):
        return {(error.part_uri, error.description) for error in validator.validate(path).errors}

    for case in cases:
        if after := findings(case.fitted):
            assert after - findings(case.original) == set(), case.original.name


def test_libreoffice_opens_whatever_it_opened_before(cases, libreoffice, tmp_path):
    saved = libreoffice([case.fitted for case in cases], tmp_path / "after")

    failed = [case.original for case, path in zip(cases, saved, strict=True) if not path.exists()]
    assert not failed or not any(path.exists() for path in libreoffice(failed, tmp_path / "before"))
    assert len(failed) < 3
    for path in filter(Path.exists, saved):
        marks = {info.name: info.mark for info in open_book(path).sheets()}
        assert (marks["Added"], marks["Added predictions"]) == (None, "result"), path.name
        assert len(open_book(path).read("Added predictions").rows) == 61


def test_every_sheet_reads_as_calamine_reads_it_where_it_can(originals):
    compared = 0
    for path in originals:
        book = open_book(path)
        for info in book.sheets():
            grid = book.read(info.name)
            try:
                sheet = CalamineWorkbook.from_path(path).get_sheet_by_name(
                    info.name, load_merged_cells=False
                )
            except CalamineError:
                continue
            rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
            theirs = [getattr(cell, "value", cell) for row in rows for cell in row]
            ours = [getattr(cell, "code", cell) for cell in grid.cells.flat]
            assert [cell for cell in ours if cell is not None] == [
                cell for cell in theirs if cell is not None
            ]
            assert all(isinstance(formula, str) for formula in grid.formulas.values())
            compared += 1
    assert compared > 60


@pytest.mark.parametrize("name", [ENCRYPTED, *sorted(PROTECTED)])
def test_protected_workbooks_are_refused(shared, tmp_path, name):
    shutil.copyfile(shared / "workbooks" / "corpus" / name, tmp_path / name)

    with pytest.raises(WorkbookError, match=r"password|signed|locked structure"):
        open_book(tmp_path / name).check_writable(["Out"])
