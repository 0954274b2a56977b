"""The add-in and the starter: fresh, sound as VBA, and usable without Excel."""

import importlib.metadata
import re
import subprocess
import sys
import warnings
import zipfile

import openpyxl
import pytest
import pyvbaanalysis
from lxml import etree
from pyopenvba.interpreter import parse_module
from pyopenvba.interpreter._preprocess import strip_directives

import xlnn
from templates import build
from xlnn.excel.places import ADDIN, SHIPPED, SOURCES, XLWINGS
from xlnn.excel.setup.starter import write_starter

WITH_MACROS = [SHIPPED / name for name in build.COPIED]
PLATFORMS = {
    "Windows, 64-bit": {"Mac": False, "Win32": True, "Win64": True},
    "Windows, 32-bit": {"Mac": False, "Win32": True, "Win64": False},
    "macOS": {"Mac": True, "Win32": False, "Win64": False},
}


def macros(path):
    """The modules that hold code, as oletools reads them. It shares nothing with the builder."""
    with warnings.catch_warnings(action="ignore"):  # its own use of pyparsing is deprecated
        from oletools.olevba import VBA_Parser

    parser = VBA_Parser(str(path))
    found = {name: code.replace("\r\n", "\n") for *_, name, code in parser.extract_macros()}
    parser.close()
    return {name: code for name, code in found.items() if name.endswith(".bas")}


def parts(path):
    with zipfile.ZipFile(path) as package:
        found = {name: package.read(name) for name in package.namelist()}
    # On Windows XlsxWriter ends its lines in Windows' way.
    return {
        name: part if name.endswith(".bin") else part.replace(b"\r\n", b"\n")
        for name, part in found.items()
    }


def test_the_shipped_files_are_what_their_sources_build(tmp_path):
    build.build(tmp_path)

    stale = "Out of date. Run: python templates/build.py"
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in SHIPPED.iterdir()}
    for fresh in tmp_path.iterdir():
        assert parts(fresh) == parts(SHIPPED / fresh.name), stale
    for name in build.COPIED:
        assert (build.TEMPLATES / name).read_bytes() == (SHIPPED / name).read_bytes(), stale


@pytest.mark.parametrize("path", WITH_MACROS, ids=build.COPIED)
def test_a_second_tool_reads_the_sources_back(path):
    sources = {source.name: source.read_text("ascii") for source in SOURCES.glob("*.bas")}
    if path.name != ADDIN:
        sources = {f"{name}.bas": sources[f"{name}.bas"] for name in build.BUTTON_MODULES}
        assert "Declare" not in "".join(sources.values())  # which a Defender rule would block

    assert macros(path) == sources


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_vba_passes_static_checks(platform):
    constants = PLATFORMS[platform] | {"VBA7": True}
    environment = pyvbaanalysis.ConditionalCompilationEnvironment(compiler_constants=constants)

    for path in WITH_MACROS:
        found = pyvbaanalysis.analyze_office_file(path, conditional_compilation=environment)
        problems = [item for items in found.values() for item in items]
        # The analyser knows only the VBA of Windows.
        unknown = ["Sub or Function not defined: 'AppleScriptTask'."] if constants["Mac"] else []
        assert [item.message for item in problems] == unknown
    for code in macros(SHIPPED / ADDIN).values():
        assert parse_module(strip_directives(code, constants=constants)).procedures


@pytest.mark.parametrize("path", WITH_MACROS, ids=build.COPIED)
def test_the_vba_project_asks_to_be_compiled_as_the_standard_says(path):
    from olefile import OleFileIO

    stream = OleFileIO(parts(path)["xl/vbaProject.bin"]).openstream("VBA/_VBA_PROJECT").read()

    assert (stream[:5], len(stream)) == (b"\xcc\x61\xff\xff\x00", 7)


def test_the_starter_forecasts_without_excel(tmp_path):
    write_starter(tmp_path / "mine.xlsx")

    result = xlnn.forecast(tmp_path / "mine.xlsx", sheet="Sales")

    assert (len(result.forecast), result.warnings) == (24, [])


def test_the_vba_names_the_dll_of_the_installed_xlwings():
    named = re.findall(r"xlwings\d\d-([\d.]+)\.dll", (SOURCES / "XlnnServer.bas").read_text())

    assert set(named) == {XLWINGS} == {importlib.metadata.version("xlwings")}


def test_every_button_calls_a_macro_that_exists():
    addin, starter = (parts(path) for path in WITH_MACROS)
    code = "".join(macros(SHIPPED / ADDIN).values())
    links = etree.fromstring(addin["_rels/.rels"])
    (ribbon,) = (link.get("Target") for link in links if "extensibility" in link.get("Type"))

    buttons = list(etree.fromstring(addin[ribbon]).iter("{*}button"))

    assert [button.get("label") for button in buttons] == list(build.BUTTONS)
    drawings = b"".join(part for name, part in starter.items() if name.endswith(".vml"))
    assert {*re.findall(r"\[0\]!(\w+)", drawings.decode())} == {*build.BUTTONS.values()}
    for button, macro in zip(buttons, build.BUTTONS.values(), strict=True):
        assert f"Public Sub {button.get('onAction')}(control As Object)" in code
        assert re.search(rf'Case "{button.get("id")}"\s+{macro}\n', code)
        assert f"Public Sub {macro}()" in code


@pytest.mark.parametrize("name", ["mine.xlsm", "mine.XLSX"])
def test_a_headless_fit_of_the_starter_keeps_its_macros_and_buttons(tmp_path, name):
    write_starter(tmp_path / name)
    before = parts(tmp_path / name)

    result = xlnn.fit(tmp_path / name, model="linear")

    after = parts(tmp_path / name)
    kept = {"xl/vbaProject.bin", "xl/drawings/vmlDrawing1.vml", "xl/worksheets/sheet1.xml"}
    assert len(kept & set(before)) == (3 if name.endswith("m") else 1)
    assert all(after[part] == before[part] for part in kept & set(before))
    assert (result.target, result.rows["predicted"], result.warnings) == ("Price", 6, [])
    assert "made-up" in openpyxl.load_workbook(tmp_path / name)["Houses"]["A1"].value


def test_new_never_overwrites_and_names_the_endings_it_takes(tmp_path):
    (tmp_path / "mine.xlsm").write_text("my work")

    with pytest.raises(xlnn.WorkbookError, match="already exists"):
        write_starter(tmp_path / "mine.xlsm")
    with pytest.raises(xlnn.OptionError, match=r"\.xlsm.*\.xlsx"):
        write_starter(tmp_path / "mine.csv")
    with pytest.raises(xlnn.WorkbookError, match="another folder"):
        write_starter(tmp_path / "no such folder" / "mine.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]


def test_the_functions_predict_without_torch_scikit_learn_or_pandas(tmp_path):
    write_starter(tmp_path / "book.xlsx")
    expected = xlnn.fit(tmp_path / "book.xlsx", model="linear").predictions.iloc[-1]
    row = [expected[name] for name in xlnn.load(tmp_path / "book.xlsx").features]
    row = [cell if isinstance(cell, str) else float(cell) for cell in row]
    script = f"""
import sys
sys.modules.update(torch=None, sklearn=None, pandas=None)  # importing one is now an error
from xlnn.books import open_book
from xlnn.excel.udfs import XLNN_PREDICT
stored = open_book(sys.argv[1]).read("Houses model").cells.tolist()
print(XLNN_PREDICT(stored, False, {row!r}, None, None)[0][0])
"""

    shown = subprocess.check_output([sys.executable, "-c", script, tmp_path / "book.xlsx"])

    assert float(shown) == pytest.approx(expected["Predicted Price"])
