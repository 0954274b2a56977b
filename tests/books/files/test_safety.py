"""Whatever happens, the file is the old one or the new one, and nothing else is overwritten."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from tests.books.packages import add_part, edit, parts_of
from tests.books.samples import objects, plain_sheet
from tests.support import ROOT
from xlnn.books import open_book
from xlnn.books.files import atomic
from xlnn.errors import OptionError, WorkbookError
from xlnn.sheet import Field, Sheet

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows")
OUT = [plain_sheet("Out", [[1]])]


@pytest.fixture
def path(make_book):
    return make_book(V2=[["x"], [1]])


@pytest.fixture(params=["linked", "copied"])
def either_way(request, monkeypatch):
    """Linux names its finished draft; other systems copy it."""
    if request.param == "copied":
        monkeypatch.setattr(atomic, "_unnamed_file", lambda to: tempfile.TemporaryFile(dir=to))  # noqa: SIM115


def names(path):
    return [info.name for info in open_book(path).sheets()]


def change(path, sheet="V2", cell="A2", value=2):
    book = openpyxl.load_workbook(path)
    (book[sheet] if sheet in book else book.create_sheet(sheet))[cell] = value
    book.save(path)


def while_writing(action):
    """A sheet that runs `action` once, in the middle of being written."""
    waiting = [action]

    class Cell:
        def __str__(self):
            if waiting:
                waiting.pop()()
            return "cell"

    return Sheet("Out", (Field("x", objects(Cell())),))


@posix
@pytest.mark.usefixtures("either_way")
def test_permissions_are_kept_and_a_link_stays_a_link(path, tmp_path):
    path.chmod(0o640)
    (link := tmp_path / "link.xlsx").symlink_to(path)

    open_book(link).write(OUT)

    assert link.is_symlink()
    assert names(path) == ["V2", "Out"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [path, link]


@posix
@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("mode", "copy"), [(0o400, 0o600), (0o644, 0o644)])
def test_a_copy_is_as_private_as_its_source(path, tmp_path, mode, copy):
    path.chmod(mode)
    umask = os.umask(0o022)

    open_book(path, output=tmp_path / "out.xlsx").write(OUT)

    os.umask(umask)
    assert stat.S_IMODE((tmp_path / "out.xlsx").stat().st_mode) == copy


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), WorkbookError)],
)
def test_a_fault_leaves_the_old_file_and_no_litter(path, monkeypatch, step, fault, raised):
    def fail(*_):
        raise fault

    before = path.read_bytes()
    monkeypatch.setattr(os, step, fail)

    with pytest.raises(raised):
        open_book(path).write(OUT)

    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@posix
def test_a_kill_at_any_point_leaves_the_old_file_or_the_new(tmp_path):
    command = [sys.executable, "-m", "tests.books.kills", tmp_path, "200"]

    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs extended attributes")
@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("output", [None, "out.xlsx"])
def test_the_attribute_that_says_where_a_file_came_from_is_kept(path, tmp_path, output):
    try:
        os.setxattr(path, "user.xdg.origin.url", b"mail")
    except OSError:
        pytest.skip("this drive has no extended attributes")
    book = open_book(path, output=output and tmp_path / output)

    book.write(OUT)

    assert os.getxattr(book.destination, "user.xdg.origin.url") == b"mail"


@windows
@pytest.mark.parametrize("output", [None, "new.xlsx", "earlier.xlsx"])
def test_the_mark_of_the_web_is_kept(path, tmp_path, monkeypatch, output):
    def stream(file):
        return Path(f"{file}:Zone.Identifier")

    def replace_with_stream(old, new, replace=os.replace):
        replace(old, new)
        stream(new).unlink(missing_ok=True)
        if stream(old).exists():
            replace(stream(old), stream(new))

    open_book(path, output=tmp_path / "earlier.xlsx").write(OUT)
    stream(path).write_text("[ZoneTransfer]\nZoneId=3\n")
    if stream(path) in tmp_path.iterdir():  # Wine takes a stream for a file of its own
        monkeypatch.setattr(os, "replace", replace_with_stream)
    book = open_book(path, output=output and tmp_path / output)

    book.write(OUT)

    assert "ZoneId=3" in stream(book.destination).read_text()


@windows
@pytest.mark.parametrize("output", [None, "out.xlsx"])
def test_a_file_that_only_its_owner_may_read_stays_so(path, tmp_path, output):
    import win32security as security

    def readers(file):
        descriptor = security.GetFileSecurity(str(file), security.DACL_SECURITY_INFORMATION)
        entries = descriptor.GetSecurityDescriptorDacl()
        return {str(entries.GetAce(place)[-1]) for place in range(entries.GetAceCount())}

    usual = readers(path)
    owner = security.GetFileSecurity(str(path), security.OWNER_SECURITY_INFORMATION)
    private = f"D:P(A;;FA;;;{security.ConvertSidToStringSid(owner.GetSecurityDescriptorOwner())})"
    descriptor = security.ConvertStringSecurityDescriptorToSecurityDescriptor(private, 1)
    security.SetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION, descriptor)
    expected = readers(path)
    book = open_book(path, output=output and tmp_path / output)

    book.write(OUT)

    assert readers(book.destination) == expected != usual


@windows
def test_a_write_waits_for_a_program_that_holds_the_file_for_a_moment(path):
    def hold():
        threading.Timer(0.5, path.open("rb").close).start()

    open_book(path).write([while_writing(hold)])

    assert names(path) == ["V2", "Out"]


@windows
def test_a_file_that_a_program_keeps_open_is_refused_before_training(path, monkeypatch):
    import win32file

    monkeypatch.setattr(atomic, "_PAUSES", ())
    book = open_book(path)
    sharing, opening = win32file.FILE_SHARE_READ, win32file.OPEN_EXISTING
    held = win32file.CreateFile(str(path), win32file.GENERIC_READ, sharing, None, opening, 0, None)

    with pytest.raises(WorkbookError, match="Close it if it is open"):
        book.check_writable(["Out"])
    held.Close()


def test_what_is_saved_while_a_write_waits_for_the_file_is_kept(path, monkeypatch):
    def held_by_a_program_that_saves(*_):
        monkeypatch.undo()
        change(path, "Added")
        raise PermissionError(13, "The file is being used by another process")

    monkeypatch.setattr(os, "replace", held_by_a_program_that_saves)

    open_book(path).write(OUT)

    assert names(path) == ["V2", "Added", "Out"]


def test_a_folder_that_refuses_new_files_is_reported_before_training(path, monkeypatch):
    def refused(*_, **__):
        raise PermissionError(13, "Access is denied")

    book = open_book(path)
    monkeypatch.setattr(os, "open", refused)  # as on a share, where os.access sees nothing amiss

    with pytest.raises(WorkbookError, match=r"folder of 'book\.xlsx' is read-only"):
        book.check_writable(["Out"])


def test_a_full_disk_is_reported_before_training(path, monkeypatch):
    full = shutil.disk_usage(path.parent)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: full)

    with pytest.raises(WorkbookError, match="is full"):
        open_book(path).check_writable(["Out"])


def test_what_was_saved_during_training_is_kept(path):
    book = open_book(path)
    book.read("V2")
    book.check_writable(["Out"])
    change(path, "Added")

    book.write(OUT)

    assert names(path) == ["V2", "Added", "Out"]


def test_what_was_saved_in_the_middle_of_the_write_is_kept(path):
    open_book(path).write([while_writing(lambda: change(path, "Added"))])

    assert names(path) == ["V2", "Added", "Out"]


def test_runs_at_once_lose_none_of_their_sheets(path):
    def run(number):
        open_book(path).write([plain_sheet(f"Run {number}", [[number]])])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(24)))

    assert sorted(names(path)) == sorted(["V2", *(f"Run {number}" for number in range(24))])


def protect(path, element):
    book = openpyxl.load_workbook(path)
    book.security = None
    book.save(path)
    edit(path, "xl/workbook.xml", "<bookViews>", f"{element}<bookViews>")


REFUSALS = {
    "open in Excel": lambda path: path.with_name(f"~${path.name}").touch(),
    "open in LibreOffice": lambda path: path.with_name(f".~lock.{path.name}#").touch(),
    "is read-only": lambda path: path.chmod(0o444),
    "signed": lambda path: add_part(path, "_xmlsignatures/origin.sigs", "", "origin", source=""),
    "locked structure": lambda path: protect(path, '<workbookProtection lockStructure="1"/>'),
    "without its password": lambda path: protect(path, '<fileSharing reservationPassword="CC1A"/>'),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_file_that_must_not_change_is_refused_and_output_works(path, tmp_path, cause):
    REFUSALS[cause](path)
    before = path.read_bytes()

    with pytest.raises(WorkbookError, match=f"{cause}.*--output"):
        open_book(path).check_writable(["Out"])
    with pytest.raises(WorkbookError, match=cause):
        open_book(path).write(OUT)
    for name in ("Out", "Out", "More"):
        open_book(path, output=tmp_path / "out.xlsx").write([plain_sheet(name, [[1]])])

    assert path.read_bytes() == before
    assert names(tmp_path / "out.xlsx") == ["V2", "Out", "More"]


@pytest.mark.parametrize(("source", "output"), [("a.xlsm", "b.xlsx"), ("a.xlsx", "b.csv")])
def test_the_output_keeps_the_sources_extension(make_book, tmp_path, source, output):
    with pytest.raises(OptionError, match=f"--output 'b{source[1:]}'"):
        open_book(make_book(source, S=[[1]]), output=tmp_path / output)


def test_an_output_in_a_missing_folder_is_refused_early(path, tmp_path):
    with pytest.raises(WorkbookError, match="folder that does not exist"):
        open_book(path, output=tmp_path / "nowhere" / "out.xlsx").check_writable(["Out"])


def test_the_source_as_its_own_output_is_changed_in_place(path):
    open_book(path, output=path).write(OUT)

    assert names(path) == ["V2", "Out"]


@pytest.fixture
def output(path, tmp_path):
    open_book(path, output=tmp_path / "out.xlsx").write(OUT)
    return tmp_path / "out.xlsx"


def refuses(path, output, message):
    before = output.read_bytes()
    with pytest.raises(WorkbookError, match=message):
        open_book(path, output=output).check_writable(["Out"])
    with pytest.raises(WorkbookError, match=message):
        open_book(path, output=output).write(OUT)
    assert output.read_bytes() == before


def test_a_rerun_brings_the_output_up_to_date_with_the_source(path, output):
    change(path, value=5)

    open_book(path, output=output).write(OUT)

    assert open_book(output).read("V2").cells.tolist() == [["x"], [5]]


def test_a_rerun_keeps_what_the_user_added_to_the_output(path, output):
    change(output, "Notes")

    open_book(path, output=output).write([plain_sheet("Out", [[2]])])

    assert names(output) == ["V2", "Out", "Notes"]
    assert open_book(output).read("Out").cells.tolist() == [[2]]


def test_an_output_whose_data_was_edited_is_left_alone(path, output):
    change(output, value=5)

    refuses(path, output, "not an unchanged copy")


def test_an_output_with_other_results_of_older_data_is_left_alone(path, output):
    open_book(path, output=output).write([plain_sheet("Model", [[1]])])
    change(path, value=5)

    refuses(path, output, "holds 'Model'")


def test_the_output_of_another_workbook_is_left_alone(make_book, output):
    refuses(make_book("other.xlsx", V2=[["y"], [9]]), output, "already exists")


@pytest.mark.parametrize("kind", ["workbook", "fitted workbook", "other file"])
def test_an_unrelated_file_is_left_alone(path, make_book, kind):
    theirs = make_book("theirs.xlsx", Budget=[[1]])
    if kind == "fitted workbook":
        open_book(theirs).write(OUT)
    if kind == "other file":
        theirs.write_text("notes")

    refuses(path, theirs, "already exists")


def test_an_empty_file_may_be_the_output(path, tmp_path):
    (output := tmp_path / "out.xlsx").touch()

    open_book(path, output=output).write(OUT)

    assert parts_of(output).keys() > parts_of(path).keys()
