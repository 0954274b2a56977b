"""The manual's examples run, its links lead somewhere, and its options are the declared ones."""

import itertools
import re
import shlex
import shutil

import pytest

from tests.support import ROOT, xlnn_command
from xlnn.cli import main
from xlnn.jobs import JOBS
from xlnn.settings import OPTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONS_PAGE = ROOT / "docs" / "options.md"


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def options_page():
    lines = [OPTIONS_PAGE.read_text("utf-8").split("-->")[0] + "-->"]
    for group, options in itertools.groupby(OPTIONS.values(), lambda option: option.group):
        lines += ["", f"## {group}", "", "| Option | For | Meaning |", "|---|---|---|"]
        for option in options:
            name = f"`{option.label} {option.metavar}".strip() + ("`" if option.on_sheet else "` †")
            choices = ", ".join(f"`{choice}`" for choice in option.choices if option.metavar)
            meaning = option.help + (f" Choices: {choices}." if choices else "")
            meaning += " Repeatable." if option.repeatable else ""
            jobs = ", ".join(job.name for job in JOBS.values() if option.name in job.options)
            lines.append(f"| {name} | {jobs} | {meaning} |")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "workbooks", tmp_path / "workbooks")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^\$ xlnn (.*)", code.replace("\\\n", " "), re.M):
            done = xlnn_command(*shlex.split(command))
            assert done.exit_code == 0, f"xlnn {command}\n{done.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_options_page_is_made_from_the_declaration():
    assert OPTIONS_PAGE.read_text("utf-8") == options_page(), "run python -m tests.test_docs"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("command", main.commands)
def test_each_command_has_an_example_in_its_help_and_is_documented(command):
    assert f"  xlnn {command}" in xlnn_command(command, "--help").stdout.split("Example")[1]
    assert any(f"xlnn {command}" in page.read_text("utf-8") for page in PAGES)


if __name__ == "__main__":
    OPTIONS_PAGE.write_text(options_page(), "utf-8")
