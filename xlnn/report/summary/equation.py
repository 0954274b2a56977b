"""A straight-line model's equation in the user's units.

It is read off the stored model's own answers and then checked against them, so whatever scaling or
blend lies inside, an equation is shown exactly when it is true.
"""

from dataclasses import dataclass

import numpy as np

from xlnn.books.number_formats import plain_format
from xlnn.learning import TargetFit
from xlnn.model.inputs import label_text
from xlnn.model.model import Head, Model
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget
from xlnn.report.page import CELL, COLUMNS, Page
from xlnn.settings import LINEAR_MODELS
from xlnn.sheet import ASIDE, HEADER, Style

_SAMPLE = 300
_MOST_TERMS = 600
_MOST_IN_A_SENTENCE = 12
_MISFIT = 1e-4  # of the answers' spread: the most that a true equation leaves to rounding


@dataclass(frozen=True)
class _Coefficient:
    label: str
    column: int
    value: float  # the level or blank that it stands for, or a number's step from its typical value
    is_slope: bool = False


def equation(page: Page, fit: TargetFit) -> None:
    """Add the model's equation, if it is a straight line in inputs of one column each."""
    model, head = fit.model, fit.head
    if any(item.width > 1 for item in model.inputs) or head.predictor.familiar:
        return
    sample = fit.data.x[:: max(1, len(fit.data.x) // _SAMPLE)].copy()
    terms = _terms(model)
    if not 0 < len(terms) <= _MOST_TERMS or head.target.class_count > COLUMNS:
        return
    dates = [j for j, item in enumerate(model.inputs) if item.kind == "date"]
    if dates and head.kind not in LINEAR_MODELS:  # what holds at one date need not hold at another
        return
    typical = model.typical
    sample[:, dates] = typical[dates]
    sample = np.vstack([typical, sample])
    answers, usable = _answers(head, sample)
    if not usable[0] or usable.sum() < 3:
        return
    weights = _weights(head, terms, typical)
    design = _design(terms, sample)
    constant = answers[0] - design[0] @ weights
    misfit = np.abs(design @ weights + constant - answers)[usable].max()
    if misfit <= _MISFIT * answers[usable].std():
        _show(page, head, terms, constant, weights, [model.inputs[j].name for j in dates])


def _terms(model: Model) -> list[_Coefficient]:
    terms = []
    for j, item in enumerate(model.inputs):
        if item.kind == "number":
            terms.append(
                _Coefficient(item.name, j, (item.high - item.low) / 100 or 1.0, is_slope=True)
            )
        for code, level in enumerate(item.levels):
            if code != item.typical:
                terms.append(_Coefficient(f"{item.name} is {label_text(level)}", j, code))
        if item.has_blanks and item.kind != "date":
            terms.append(_Coefficient(f"{item.name} is blank", j, np.nan))
    return terms


def _answers(head: Head, x: Floats) -> tuple[Floats, np.typing.NDArray[np.bool_]]:
    """Values or log odds, and the rows in which they are neither at a bound nor saturated."""
    outputs = head.predictor.predict(x)
    if not head.classes:
        link = head.predictor.link
        return outputs, (outputs[:, 0] != link.floor) & (outputs[:, 0] != link.ceiling)
    logs = np.log(outputs.clip(1e-300))
    base = _base_class(head)
    return np.delete(logs - logs[:, [base]], base, 1), outputs.min(1) > 1e-9


def _base_class(head: Head) -> int:
    target = head.target
    return 1 - target.positive if isinstance(target, ClassTarget) and target.is_binary else 0


def _weights(head: Head, terms: list[_Coefficient], typical: Floats) -> Floats:
    probes = np.tile(typical, (len(terms) + 1, 1))
    for probe, term in zip(probes[1:], terms, strict=True):
        probe[term.column] = term.value + (typical[term.column] if term.is_slope else 0)
    answers = _answers(head, probes)[0]
    changes = answers[1:] - answers[0]
    slopes = np.zeros((len(typical), changes.shape[1]))
    for change, term in zip(changes, terms, strict=True):
        if term.is_slope:
            change /= term.value
            slopes[term.column] = change
        elif np.isnan(term.value):  # a blank counts as 0 in its column's own term
            change += slopes[term.column] * typical[term.column]
    return np.asarray(changes)


def _design(terms: list[_Coefficient], x: Floats) -> Floats:
    def values(term: _Coefficient) -> Floats:
        column = x[:, term.column]
        if term.is_slope:
            return np.nan_to_num(column)
        return (np.isnan(column) if np.isnan(term.value) else column == term.value).astype(float)

    return np.column_stack([values(term) for term in terms])


def _show(
    page: Page,
    head: Head,
    terms: list[_Coefficient],
    constant: Floats,
    weights: Floats,
    dates: list[str],
) -> None:
    names = [label_text(label) for label in head.classes]
    base = names.pop(_base_class(head)) if names else ""
    page.heading("The terms that do not depend on the date" if dates else "The equation")
    if len(constant) == 1 and len(terms) <= _MOST_IN_A_SENTENCE and not dates:
        subject = f"Log odds of {names[0]}" if names else head.target.name
        parts = (
            f" {'-' if weight < 0 else '+'} {abs(weight):.6g} × "
            + (term.label if term.is_slope else f"({term.label})")
            for term, weight in zip(terms, weights[:, 0], strict=True)
        )
        page.paragraph(f"{subject} = {constant[0]:.6g}{''.join(parts)}", Style(bold=True))
    rows = [("Start from", constant.tolist())]
    for term, row in zip(terms, weights.tolist(), strict=True):
        rows.append((f"For each 1 of {term.label}" if term.is_slope else f"If {term.label}", row))
    page.line(["Term", *([f"Add for {name}" for name in names] or ["Add"])], HEADER)
    for label, values in rows:
        page.line([label, *values], CELL, [plain_format(abs(value), 5) for value in values])
    if names:
        page.paragraph(f"The sum is the logarithm of the odds against '{base}'.", ASIDE)
    if head.predictor.link.floor is not None:
        page.paragraph(
            f"A sum below 0 is predicted as 0: {head.target.name} was never negative.", ASIDE
        )
    if head.predictor.link.ceiling is not None:
        page.paragraph("A sum above 100% is predicted as 100%.", ASIDE)
    if dates:
        page.paragraph(
            f"This holds at the middle date of {', '.join(dates)}. Other dates add a trend, a "
            "season and a weekday to it.",
            ASIDE,
        )
