"""Every door follows from the table of jobs."""

import pickle

import openpyxl
import pytest

import xlnn
from tests.support import ROOT
from xlnn.cli import main
from xlnn.jobs import JOBS
from xlnn.settings import OPTIONS, Group


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_job_has_its_functions_its_command_and_its_button(job):
    for name in (job.name, f"{job.name}_many") if job.writes else (job.name,):
        function = getattr(xlnn, name)
        assert name in xlnn.__all__
        assert function.__name__ == name
        assert function.__doc__
        assert pickle.loads(pickle.dumps(function)) is function
    assert (job.name in main.commands) == bool(job.help)
    if job.button:
        macros = (ROOT / "xlnn/excel/vba/XlnnButtons.bas").read_text("utf-8")
        assert f'Press "{job.button.label.lower()}"' in macros


def test_jobs_take_only_declared_options_and_every_option_has_a_job():
    named = {item for job in JOBS.values() for item in job.takes if not isinstance(item, Group)}
    assert named <= {*OPTIONS}
    assert {name for job in JOBS.values() for name in job.options} == {*OPTIONS}


@pytest.mark.parametrize("options", [{}, {"model": "linear"}, {"loss": "mse"}], ids=str)
def test_check_foretells_the_task_that_fit_takes(options):
    book = openpyxl.Workbook()
    book.active.append(["Size", "Kind"])
    for row in range(90):
        book.active.append([row * 1.5 + row % 7, row // 30])

    checked = xlnn.check(book, **options)

    assert checked.task == ("regression" if options else "multiclass")
    assert checked.task == xlnn.fit(book, epochs=1, **options).task
