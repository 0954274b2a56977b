"""Text as real programs export it. All the values are made up."""

import datetime as dt
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import pandas as pd
import pytest

import xlnn
from tests.books.contract import cells_of
from tests.support import workbook
from xlnn.books import open_book
from xlnn.errors import DataError, OptionError, WorkbookError

HEADER = ["Width", "Depth", "Zone", "Cost"]
ROWS = [[n / 4 + 1, 50 - n % 7 * 1.5, ("East", "West", "Up")[n % 3], n * 7 % 31] for n in range(40)]


def lines(rows, gap=","):
    return "".join(gap.join(map(str, row)) + "\n" for row in rows)


def with_zones(zones):
    return [[w, d, zones.get(n, z), c] for n, (w, d, z, c) in enumerate(ROWS)]


def assert_holds(path, rows=ROWS, header=HEADER, **options):
    expected = pd.DataFrame(rows, columns=header)
    pd.testing.assert_frame_equal(xlnn.read(path, **options), expected, check_dtype=False)


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="export.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return saved


@pytest.mark.parametrize("gap", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ({10: '"Far East', 30: '"Far East'}, {}),
        ({10: '"Far East', 30: 'Pipe 12"'}, {}),
        ({10: '"', 11: '"'}, {}),
        ({39: '"Far East'}, {}),
        ({10: '"Big" top'}, {}),
        ({3: r'"Screen 24\""', 13: r'"Screen 24\""'}, {3: 'Screen 24"', 13: 'Screen 24"'}),
        ({3: r'"Say \"a\", \"b\"; ok"'}, {3: 'Say "a", "b"; ok'}),
        ({3: '"Screen 24""', 4: '"East"'}, {3: 'Screen 24"', 4: "East"}),
        ({3: '"12" pipe, bent"'}, {3: '12" pipe, bent'}),
        ({3: '"C:\\temp\\"'}, {3: "C:\\temp\\"}),
        ({3: '"one, two\nthree, four"'}, {3: "one, two\nthree, four"}),
        ({3: ' "East, upper" '}, {3: "East, upper"}),
        ({3: '="00123"', 4: '"=""0,45"""'}, {3: "00123", 4: "0,45"}),
    ],
)
def test_quotation_marks_never_swallow_rows(saved, typed, meant, gap):
    assert_holds(saved(lines([HEADER, *with_zones(typed)], gap)), with_zones(typed | meant))


def test_a_line_that_a_quotation_mark_leaves_unclear_is_named(saved):
    with pytest.raises(WorkbookError, match=r"row 12: a quotation mark"):
        xlnn.read(saved(lines([HEADER, *with_zones({10: '"Far, East'})])))


def test_a_space_before_each_quote(saved):
    rows = [[w, d, f"{z}, upper", c] for w, d, z, c in ROWS]
    assert_holds(saved(lines([HEADER, *([w, d, f'"{z}"', c] for w, d, z, c in rows)], ", ")), rows)


@pytest.mark.parametrize("gap", [",", "\t", " "])
@pytest.mark.parametrize("label", ['"{}"', "car{}"])
def test_a_header_that_is_one_short_belongs_to_the_last_columns(saved, gap, label):
    rows = [[label.format(n), *row] for n, row in enumerate(ROWS, 1)]
    assert_holds(saved(lines([HEADER, *rows], gap), "r.txt"), usecols=HEADER)


def test_a_short_header_is_refused_unless_the_first_column_names_the_rows(saved):
    with pytest.raises(WorkbookError, match="row 2: there are 4 fields, but the header in row 1"):
        xlnn.read(saved(lines([HEADER[:3], *ROWS])))
    assert_holds(saved(lines([HEADER, *([*row, ""] for row in ROWS)])))


@pytest.mark.parametrize("row", [0, 10, 39])
def test_a_label_that_a_comma_has_split_is_joined(saved, row):
    rows = with_zones({row: "Acme Co.,Ltd"})
    path = saved(lines([HEADER, *rows]))
    assert_holds(path, rows)
    assert f"row {row + 2}." in xlnn.check(path).warnings[0]


@pytest.mark.parametrize("line", ["1,234.5,3,East,7", "1,3,East,7,5", "1,3,East,9,North,7"])
def test_a_row_with_too_many_fields_is_never_read_shifted(saved, line):
    with pytest.raises(WorkbookError, match=r"row 12: there are \d fields"):
        xlnn.read(saved(lines([HEADER, *ROWS[:10], [line], *ROWS[10:]])))


def test_a_blank_target_does_not_hide_a_shifted_row(saved):
    rows = [[w, d, c] for w, d, _, c in ROWS]
    with pytest.raises(WorkbookError, match="row 12: there are 4 fields"):
        xlnn.read(saved(lines([["A", "B", "C"], *rows[:10], ["1,234", 5, ""], *rows[10:]])))


def test_a_blank_that_only_spaces_mark_does_not_shift_a_row(saved):
    with pytest.raises(WorkbookError, match="row 12: there are 3 fields"):
        xlnn.read(saved(lines([HEADER, *ROWS[:10], ROWS[10][1:], *ROWS[11:]], " "), "run.txt"))


@pytest.mark.parametrize(
    "text",
    [
        "# Run 7\n# " + lines([HEADER, *ROWS], " "),
        lines([HEADER, *ROWS], ",\t"),
        lines([HEADER, *([w, d, f"{z}\0\0", c] for w, d, z, c in ROWS)]),
    ],
    ids=["comment marks", "tabs after commas", "padded with NUL"],
)
def test_what_instruments_add_is_no_part_of_the_table(saved, text):
    assert_holds(saved(text, "run.txt"))


def test_long_titles_footnotes_and_remarks_are_no_shifted_rows(saved):
    rows = [[*ROWS[0], "check"], [*ROWS[1], "", ""], *ROWS[2:]]
    wordy = "Costs, widths, depths, zones, and more"
    assert_holds(saved(f"{wordy}\n\n{lines([HEADER, *rows])}\n{wordy}\n"))


@pytest.mark.parametrize("gap", [";", "\t", "|"])
@pytest.mark.parametrize("title", ["", "Scores, by name\n"])
def test_commas_in_every_line_of_a_file_with_another_delimiter(saved, gap, title):
    header, rows = ["Name, first", "Score"], [[f"S{n % 6}, J{n % 4}", n % 12] for n in range(40)]
    assert_holds(saved(title + lines([header, *rows], gap)), rows, header)


def test_a_list_in_every_row_of_a_comma_file(saved):
    header, rows = ["Size", "Parts"], [[n * 7 % 31, f"{n % 3};{n % 5};7"] for n in range(40)]
    assert_holds(saved(lines([header, *rows])), rows, header)


@pytest.mark.parametrize("layout", ["{} ", "{:>12}", "{:<12}"])
@pytest.mark.parametrize("title", ["", "Run of the bench, second try\n\n"])
def test_columns_parted_by_spaces(saved, layout, title):
    rows = [[layout.format(cell) for cell in row] for row in [HEADER, *ROWS]]
    assert_holds(saved(title + lines(rows, ""), "run.txt"))


def test_lined_up_columns_keep_spaces_in_labels_and_blanks_in_place(saved):
    header, rows = ["Full width", *HEADER[1:]], with_zones({3: "Far East"})
    rows[5][1] = None
    text = lines(([f"{'' if c is None else c:>12}" for c in row] for row in [header, *rows]), "")
    assert_holds(saved(text, "run.prn"), rows, header)


@pytest.mark.parametrize("gap", [",", ";"])
def test_whole_lines_in_one_cell_are_split(saved, gap):
    whole = lines([HEADER, *ROWS], gap).splitlines()
    assert_holds(saved("".join(f'"{line}"\n' for line in whole)))
    assert_holds(saved("".join(f'"{line}"\n' if "Up" in line else f"{line}\n" for line in whole)))
    assert_holds(workbook(Data=[[line] for line in whole]))


def test_semicolon_lines_that_excel_cut_at_their_commas():
    cut = [line.split(",") for line in lines([HEADER, *ROWS], ";").replace(".", ",").splitlines()]
    assert_holds(workbook(Data=cut))

    cut[3] = ["1", "5;47", "0;Up;14", 5]  # which may have been 14,5 or 14,05
    with pytest.raises(DataError, match=r"row 4: .* decimal commas"):
        xlnn.read(workbook(Data=cut))


def test_statistics_straight_under_the_header_are_no_rows():
    table = pd.DataFrame(ROWS, columns=HEADER).drop(columns="Zone")
    figures = {"Mean": table.mean().tolist(), "Max": table.max().tolist()}
    above = [[width, depth, name, cost] for name, (width, depth, cost) in figures.items()]
    assert_holds(workbook(Data=[HEADER, *above, *ROWS]))


def test_short_labels_under_a_surveys_codes_are_no_respondent():
    scale = ["Agree", "Neutral", "Disagree"]
    answers = [[scale[n % 3], scale[n // 3 % 3], scale[n // 9 % 3]] for n in range(54)]
    book = workbook(Data=[["Q1", "Q2", "Q3"], ["Price", "Service", "Quality"], *answers])
    assert xlnn.read(book).to_numpy().tolist() == answers
    assert xlnn.check(book, target="Q3").rows["read"] == 54


def test_a_negative_year_in_a_query_is_questioned_like_any_other():
    with pytest.raises(xlnn.XlnnError, match=r"Write \[2024\]"):
        xlnn.read(workbook(Data=[[2024, *HEADER[1:]], *ROWS]), query="-2024 < -9")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", "面积 北京 上海"),
        ("cp932", "面積 東京 大阪"),
        ("cp950", "面積 台北 高雄"),
        ("cp949", "면적 서울 부산"),
        ("cp1251", "Ширина Москва Казань"),
        ("cp1250", "Szerokość Łódź Gdańsk"),
        ("cp1253", "Πλάτος Αθήνα Πάτρα"),
        ("cp1254", "Genişlik İzmir Muğla"),
        ("cp1252", "Größe East West"),
        ("cp1252", "Width España m²"),
        ("cp1252", "°C £A Århus"),
    ],
)
def test_a_code_page_is_found_and_named(saved, encoding, words):
    name, *zones = words.split()
    header, rows = [name, *HEADER[1:]], with_zones({n: zones[n % 2] for n in range(40)})
    path = saved(lines([header, *rows]), encoding=encoding)
    assert_holds(path, rows, header)
    assert "was read in the encoding" in str(xlnn.check(path).as_dict())


def test_the_encoding_option(saved):
    header = ["Größe", *HEADER[1:]]
    path = saved(lines([header, *ROWS]), encoding="cp850")
    assert_holds(path, header=header, encoding="cp850")
    with pytest.raises(WorkbookError, match="not text in the encoding utf-8"):
        xlnn.read(path, encoding="utf-8")
    with pytest.raises(OptionError, match="encoding's name"):
        xlnn.read(path, encoding="zlib")


def html_rows(rows):
    return "".join(f"<tr>{''.join(f'<td><b>{c}</b>&nbsp;' for c in row)}" for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        lines([HEADER, *ROWS], "\t"),
        f"<table>{html_rows([HEADER, *ROWS])}</table>",
        f"<html><style>td {{}}</style><table><tr><td><table><tr><th colspan=4>Costs</table>"
        f"<TABLE>{html_rows([HEADER, *ROWS])}</TABLE></table>",
        "MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable"
        f"\n\n<table border=3D1>{html_rows([HEADER, *ROWS])}</table>",
    ],
    ids=["tabs", "table", "page", "mhtml"],
)
def test_text_that_is_named_xls(saved, text, encoding):
    path = saved(text, "report.xls", encoding)
    assert_holds(path)


def test_html_cells_that_span_rows_and_columns_leave_the_others_in_place(saved):
    page = "<table><tr><td rowspan=2>a<td colspan=2>b<br>c<td>d<tr><td>e<td><td>f</table>"
    cells = cells_of(open_book(saved(page, "page.xls")).read("page"))
    assert cells == {(1, 1): "a", (1, 2): "b c", (1, 4): "d", (2, 2): "e", (2, 4): "f"}


def test_an_xml_spreadsheet_keeps_its_sheets_types_and_places(saved):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    path = saved(
        f"""<?xml version="1.0" encoding="UTF-8"?><Workbook xmlns="{space}" xmlns:ss="{space}">
        <Worksheet ss:Name="Empty"/><Worksheet ss:Name="Data"><Table><Row ss:Index="2">
        <Cell ss:MergeAcross="1"><Data ss:Type="String">R&D</Data></Cell>
        <Cell><Data ss:Type="Number">1.234</Data></Cell>
        <Cell ss:Index="6"><Data ss:Type="DateTime">2024-01-31T00:00:00.000</Data></Cell></Row>
        <Row><Cell><Data ss:Type="Boolean">1</Data></Cell></Row></Table></Worksheet></Workbook>""",
        "report.xls",
    )
    cells = cells_of(open_book(path).read("Data"))
    assert cells == {(2, 1): "R&D", (2, 3): 1.234, (2, 6): dt.datetime(2024, 1, 31), (3, 1): True}


@pytest.mark.parametrize("line", ["," * 16_000, "," * 16_000 + "x", "x," * 16_000])
@pytest.mark.parametrize("place", [0, 2_001])
def test_one_very_long_line_costs_what_the_table_costs(saved, line, place):
    rows = [HEADER, *ROWS * 50]
    path = saved(lines([*rows[:place], [line], *rows[place:]]))
    tracemalloc.start()
    grid = open_book(path).read("export")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(grid.rows) >= len(rows)
    assert peak < 20_000_000


def megabytes_to_read(path):
    script = (
        "import re, sys; from xlnn.books import open_book; book = open_book(sys.argv[1]); "
        "book.read(book.sheets()[0].name); "
        r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, path])) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_far_cell_in_an_xls_file_costs_no_memory(tmp_path, libreoffice):
    original = workbook(S=[HEADER, *ROWS], T=[[None, 1]])
    original["S"]["IV65536"] = "stray"
    original.save(tmp_path / "book.xlsx")
    [path] = libreoffice([tmp_path / "book.xlsx"], tmp_path / "out", to="xls")

    for sheet in "ST":
        expected = cells_of(open_book(tmp_path / "book.xlsx").read(sheet))
        assert cells_of(open_book(path).read(sheet)) == expected
    assert megabytes_to_read(path) < 200


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_far_cell_in_an_xlsb_file_costs_no_memory(tmp_path, shared):
    original, path = shared / "workbooks" / "corpus" / "date_1904.xlsb", tmp_path / "far.xlsb"
    row = b"\x00\x19" + struct.pack("<I21x", 1_048_575)
    cell = b"\x05\x10" + struct.pack("<IId", 16_383, 0, 7.5)
    end_of_cells = b"\x92\x01\x00"
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            added = row + cell if name.endswith("sheet1.bin") else b""
            new.writestr(name, old.read(name).replace(end_of_cells, added + end_of_cells))

    before, after = (cells_of(b.read(b.sheets()[0].name)) for b in map(open_book, (original, path)))
    assert after == before | {(1_048_576, 16_384): 7.5}
    assert megabytes_to_read(path) < 200
