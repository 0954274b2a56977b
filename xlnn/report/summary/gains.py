"""For two classes: how many cases the likeliest rows hold, and what acting on N of them finds."""

import numpy as np

from xlnn.books.number_formats import COUNT, PERCENT
from xlnn.common.wording import counted
from xlnn.evaluation.scorecard import Scorecard
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget
from xlnn.report.page import CELL, Page, short
from xlnn.sheet import ASIDE, Area, Axis, Chart, Formula, Style, Value, address
from xlnn.typed_cells import CAPACITY, entry_key

_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)
_QUOTED = 0.1
_EXACT_ROWS, _FURTHER_STEPS = 50, 70  # of the table that the formulas interpolate in
_FEWEST_TO_CHOOSE_FROM = 10


def found_among(gains: Floats, shares: Floats) -> Floats:
    """The share of all cases that these shares of the rows hold, the likeliest rows first."""
    return np.asarray(np.interp(shares, np.linspace(0, 1, len(gains)), gains / gains[-1]))


def gains_section(page: Page, target: ClassTarget, card: Scorecard, new: Floats) -> None:
    """`new` has the probability of the flagged class for each row to predict."""
    gains, name = card.gains(), target.output_names[target.positive]
    if not gains[-1]:
        return
    page.heading("Which rows to act on", keep=20)
    quoted = float(found_among(gains, np.array(_QUOTED)))
    page.paragraph(
        f"The likeliest {_QUOTED:.0%} of the held-out rows hold {quoted:.0%} of those whose "
        f"{target.name} is '{name}'.",
        Style(bold=True),
    )
    rows: list[list[Value]] = []
    for share, found in zip(_SHARES, found_among(gains, np.array(_SHARES)).tolist(), strict=True):
        cases, count = found * float(gains[-1]), share * len(card.y)
        rows.append(
            [f"The likeliest {share:.0%}", count, cases, found, cases / count, found / share]
        )
    header = ["Held-out rows", "Rows", f"Rows of {name}", "Share found", "Hit rate", "Against luck"]
    page.skip()
    page.table(header, rows, [COUNT, COUNT, PERCENT, PERCENT, '0.0"×"'])
    page.skip()
    if len(new) >= _FEWEST_TO_CHOOSE_FROM:
        expected = np.r_[0, np.sort(new)[::-1].cumsum()]
        _capacity(page, target, expected, f"of the {counted(len(new), 'row')} to predict")
    else:
        _capacity(page, target, gains, f"of the {counted(len(card.y), 'held-out row')}")


def gains_chart(page: Page, target: ClassTarget, card: Scorecard) -> Chart:
    """The share of the cases that is found, as more of the rows are acted on."""
    grid, name = np.linspace(0, 1, 41), short(target.output_names[target.positive])
    rows = np.column_stack([grid, found_among(card.gains(), grid), grid]).tolist()
    title = f"How many '{name}' the likeliest rows hold"
    header = ["Rows", "The model's order", "Any order"]
    axes = Axis("Rows acted on", "0%", 0, 1), Axis(f"'{name}' found", "0%", 0, 1)
    return page.chart_of(title, header, rows, *axes, marks=("line", "guide"), legend=True)


def _capacity(page: Page, target: ClassTarget, cases: Floats, pool: str) -> None:
    """`cases` are those among the 0, 1, 2, ... likeliest rows."""
    total, name = len(cases) - 1, target.output_names[target.positive]
    further = np.geomspace(min(_EXACT_ROWS, total), total, _FURTHER_STEPS).round()
    counts = np.union1d(np.arange(min(_EXACT_ROWS, total)), further).astype(int)
    slopes = np.r_[np.diff(cases[counts]) / np.diff(counts), 0]
    header = ["Rows", "Cases", "For each further row"]
    listed, _ = page.figures(
        "Cases among the likeliest rows",
        header,
        np.c_[counts, cases[counts], slopes].tolist(),
        Style(),
    )
    table = Area(listed.top, listed.left, listed.bottom, listed.left + 2).address(fixed=True)

    default, remark = max(round(_QUOTED * total), 1), f"{pool}. Option top lists them."
    entry, typed = page.entry(entry_key(CAPACITY, target), CAPACITY, default, remark)
    cell, count = f"MAX(N({entry}),0)", max(typed, 0)
    start, before, slope = (f"VLOOKUP({cell},{table},{column})" for column in (1, 2, 3))
    found = float(np.interp(count, counts, cases[counts]))
    at = page.line(
        [f"Expected '{name}' among them", Formula(f"={before}+({cell}-{start})*{slope}", found)],
        CELL,
        ["#,##0.0"],
    )
    all_cases = address(listed.bottom, listed.left + 1, fixed=True)
    share = Formula(f"={address(at, 2)}/{all_cases}", found / float(cases[-1] or 1))
    page.line([f"Share of all '{name}'", share], CELL, [PERCENT])
    by_luck = Formula(
        f"=MIN({cell},{total})*{all_cases}/{total}", min(count, total) * float(cases[-1]) / total
    )
    page.line(["If picked at random", by_luck], CELL, ["#,##0.0"])
    page.paragraph("Edit the yellow cell.", ASIDE)
