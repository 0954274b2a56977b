"""The command line: what it prints, and how it fails."""

import json
import os
import subprocess
import sys

import openpyxl
import pytest

from tests.made_up import flats, orders
from tests.support import xlnn_command


def test_fit_says_what_it_predicted_how_well_and_where_it_wrote(make_book, run_cli):
    path = make_book(V2=flats())

    done = run_cli("fit", path, "--sheet", "V2")

    assert (done.returncode, done.stderr) == (0, "")
    assert "Learnt Rent from Area, District and Noise in 190 rows" in done.stdout
    assert "typically misses Rent by" in done.stdout
    assert "'V2 summary'" in done.stdout
    parts = ("summary", "predictions", "loss", "data check", "model")
    assert openpyxl.load_workbook(path).sheetnames == ["V2", *(f"V2 {part}" for part in parts)]


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_epoch_and_loss(make_book):
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "xlnn", "fit", make_book(V2=flats()), "--model", "mlp"]
    child = subprocess.Popen(
        command, stderr=theirs, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}
    )
    shown = b""
    while b"loss" not in shown:
        shown += os.read(ours, 4096)

    assert child.wait() == 0
    assert b"Epoch" in shown


def test_json_is_one_object_with_the_promised_keys(make_book):
    done = xlnn_command("fit", make_book(V2=orders()), "--model", "logistic", "--json")

    found = json.loads(done.stdout)
    assert (found["task"], found["target"], found["model"]) == ("binary", "Late", "logistic")
    assert found["features"] == ["Distance", "Weight"]
    assert set(found["metrics"]) == {"accuracy", "log_loss", "auc"}
    assert found["rows"].items() >= {"read": 300, "trained": 290, "predicted": 10}.items()
    assert found["warnings"] == []
    assert "V2 predictions" in found["sheets"]


def test_output_and_quiet_leave_the_workbook_and_the_terminal_alone(make_book, tmp_path):
    path = make_book(V2=flats())
    before = path.read_bytes()

    done = xlnn_command(
        "fit", path, "--model", "linear", "--output", tmp_path / "new.xlsx", "--quiet"
    )

    assert (done.exit_code, done.output) == (0, "")
    assert path.read_bytes() == before
    assert "V2 summary" in openpyxl.load_workbook(tmp_path / "new.xlsx").sheetnames


def test_check_shows_each_column_and_writes_nothing(make_book):
    path = make_book(V2=flats().assign(Owner="Same").iloc[:, [4, 0, 1, 2, 3]])
    before = path.read_bytes()

    done = xlnn_command("check", path)
    found = json.loads(xlnn_command("check", path, "--json").stdout)

    assert "range A1:E201: 200 rows, 190 to learn from and 10 to predict" in done.stdout
    assert [column["blanks"] for column in found["columns"]] == [0, 0, 0, 0, 10]
    assert found["features"] == ["Area", "District", "Noise"]
    assert path.read_bytes() == before


def test_check_still_lists_the_columns_when_the_last_cannot_be_the_target(make_book):
    done = xlnn_command("check", make_book(V2=flats().assign(Owner="Same")))

    assert done.exit_code == 2
    assert "never varies" in done.stderr
    assert "District  B       category" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sheet", "V3"], "Did you mean 'V2'"),
        (["--sheet", "Empty"], "empty"),
        (["--target", "Rnet"], "Did you mean 'Rent'"),
        (["--query", "Area > 1000"], "Area > 1000"),
        (["--query", "Area > > 3"], "^"),
        (["--query", "__import__('os').system('ls')"], "^"),
        (["--query", "District = 'West'", "--target", "District"], "District"),
        (["--apply", "Net = predicton * 2"], "prediction"),
        (["--apply", "Net"], "NAME = EXPRESSION"),
        (["--dtype", "District=float"], "B2"),
        (["--dtype", "Area=banana"], "banana"),
        (["--epochs", "ten"], "epochs takes a whole number"),
        (["--model", "forest"], "auto, linear"),
        (["--model", "linear", "--hidden", "4"], "no hidden layers"),
        (["--folds", "3", "--test-size", "0.2"], "not both"),
        (["--name", "a/b"], "--name"),
        (["--epoch", "3"], "--epochs"),
        (["--model", "linear", "--optimizer", "sgd", "--lr", "10", "--scale", "none"], "lr"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_the_workbook_alone(make_book, arguments, message):
    path = make_book(V2=flats(), Empty=[])
    before = path.read_bytes()

    done = xlnn_command("fit", path, *arguments)

    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_is_a_mistake_without_a_traceback(tmp_path, run_cli):
    done = run_cli("fit", tmp_path / "absent.xlsx")

    assert done.returncode == 2
    assert "absent.xlsx" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [(["--help"], "numpy"), (["--sheet", "V3"], "torch"), (["--target", "Rnet"], "torch")],
)
def test_slow_imports_wait_until_they_are_needed(make_book, arguments, spared):
    command = [sys.executable, "-X", "importtime", "-m", "xlnn", "fit", make_book(V2=flats())]

    done = subprocess.run([*command, *arguments], capture_output=True, text=True)

    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert spared not in imported


def test_a_console_that_lacks_a_headers_letters_still_gets_its_answer(make_book, run_cli):
    path = make_book(V2=flats().rename(columns={"Area": "面积"}))

    done = run_cli("check", path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})

    assert done.returncode == 0
    assert "\\u9762" in done.stdout


def test_workers_that_are_used_again_follow_the_callers_folder(make_book, tmp_path, monkeypatch):
    trained = make_book(V2=flats())
    xlnn_command("fit", trained, "--model", "linear")
    for folder in (tmp_path / "first", tmp_path / "second"):
        folder.mkdir()
        monkeypatch.chdir(folder)
        for name in ("a.xlsx", "b.xlsx"):
            (folder / name).write_bytes(trained.read_bytes())

        assert xlnn_command("predict", "a.xlsx", "b.xlsx", "--jobs", 2).exit_code == 0
        assert "V2 scored" in openpyxl.load_workbook(folder / "a.xlsx").sheetnames


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_workbook_does_not_stop_the_rest(make_book, jobs):
    good = [make_book(f"good{seed}.xlsx", V2=flats(seed=seed)) for seed in (1, 2)]
    bad = make_book("bad.xlsx", Other=flats())

    done = xlnn_command(
        "fit", good[0], bad, good[1], "--sheet", "V2", "--model", "linear", "--jobs", jobs
    )
    scored = json.loads(xlnn_command("predict", *good, bad, "--json").stdout)

    assert done.exit_code == 2
    assert [line.split()[1] for line in done.stdout.splitlines()[-3:]] == [
        "done",
        "FAILED:",
        "done",
    ]
    assert [entry["status"] for entry in scored["workbooks"]] == [0, 0, 2]
    assert all("V2 scored" in openpyxl.load_workbook(path).sheetnames for path in good)
