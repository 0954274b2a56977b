"""After a refit, make again the sheets that came from the model it replaces."""

from collections import defaultdict
from collections.abc import Sequence

from xlnn.api.run import Report, Run
from xlnn.books.base import Book
from xlnn.common.wording import first_few
from xlnn.errors import OptionError, XlnnError
from xlnn.jobs import JOBS, PREDICT
from xlnn.model.model import Model
from xlnn.model_sheet import other_models
from xlnn.report.results import Result
from xlnn.reruns.naming import hashed_name, sheet_names
from xlnn.reruns.previous import previous_sheets
from xlnn.reruns.record import Owner, records
from xlnn.reruns.replace import Planned
from xlnn.reruns.stale import left_behind, outdated
from xlnn.settings import Settings, find_option, parse_options
from xlnn.table.base import Finding


def refresh(run: Run, model: Model, written: Sequence[str]) -> tuple[list[Planned], list[Finding]]:
    """Return the sheets to write besides those named, and what to say of them.

    Sheets that cannot be made again are set aside, so that no old number passes for a new one.
    """
    host = run.earlier(written)
    taken = {name.lower() for name in written}
    owned: dict[Owner, list[str]] = defaultdict(list)
    for owner, sheet in _made_by(host, model):
        if sheet.lower() not in taken:
            owned[owner].append(sheet)
    present = {info.name.lower() for info in host.sheets()} if host else set()
    planned: list[Planned] = []
    findings = []
    for owner, sheets in owned.items():
        try:
            report = _repeat(run, host, owner, model)
        except XlnnError as error:
            planned += (plans := [outdated(host, sheet, owner, str(error)) for sheet in sheets])
            if any(plan.keeps_old for plan in plans):  # else an earlier fit has said so
                message = f"Sheet '{sheets[0]}' could not be made again with the new model"
                findings.append(Finding(f"{message}, so its old results were set aside. {error}"))
            continue
        # A sheet that a later run has taken over, as a shortlist may be, stays that run's.
        others = (present | taken) - {sheet.lower() for sheet in sheets}
        plans = [plan for plan in report.planned() if plan.sheet.name.lower() not in others]
        names = [plan.sheet.name for plan in plans]
        planned += [*plans, *left_behind(host, owner, [*names, *written])]
        taken |= {name.lower() for name in names}
        if names:
            refreshed = f"Refreshed {first_few(map(repr, names))} with the new model."
            findings.append(Finding(refreshed, warning=False))
    return planned, findings


def _made_by(host: Book | None, model: Model) -> list[tuple[Owner, str]]:
    """The sheets that came from an earlier model of this name, each with its run."""
    made = [r for r in records(host) if r.owner.model.lower() == model.name.lower()]
    return [*((record.owner, record.sheet) for record in made), *_released_scored(host, model)]


def _released_scored(host: Book | None, model: Model) -> list[tuple[Owner, str]]:
    """xlnn 0.1 noted nothing, so a scored sheet is this model's if no other has its target."""
    found = []
    earlier = previous_sheets(host)
    for info in host.sheets() if host else ():
        scored = earlier.get(hashed_name(info.name, "scored").lower())
        if scored and not scored.record and model.heads[0].target.header in scored.headers:
            owner = Owner(PREDICT.name, info.name, "", (), model.name, (("sheet", info.name),))
            found.append((owner, scored.info.name))
    others = other_models(host, sheet_names(host, model.name)) if found else []
    return [] if any(other.target == model.target for other in others) else found


def _repeat(run: Run, host: Book | None, owner: Owner, model: Model) -> Report[Result]:
    """A record is part of the workbook, so it may set only what a settings sheet may."""
    job = JOBS.get(owner.job)
    if job is None or "model_from" not in job.options or owner.options is None:
        raise OptionError("It was made with a Python function, which a workbook cannot store.")
    allowed = [name for name, option in job.options.items() if option.on_sheet and name != "model"]
    options: dict[str, list[str]] = defaultdict(list)
    for label, text in owner.options:
        options[label].append(text)
    given = {
        label: texts if find_option(label, allowed).repeatable else texts[0]
        for label, texts in options.items()
    }
    settings, book = Settings(**parse_options(given, allowed)), run.book
    if host and not book.holds_data and all(s.name != settings.sheet for s in book.sheets()):
        book = host  # which has a copy of another file that was scored into it
    again = Run(job, book, settings, notices=[])
    report: Report[Result] = job.function("report")(again, model)
    return report
