"""The summary's tables for classes: what is taken for what, and a cut-off that can be edited."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xlnn.books.number_formats import COUNT, PERCENT
from xlnn.evaluation.evaluate import Evaluation
from xlnn.model.targets import ClassTarget
from xlnn.report.page import CELL, COLUMNS, Page
from xlnn.report.predictions import PredictionRanges
from xlnn.sheet import ASIDE, Area, Formula, Style, Value, address
from xlnn.typed_cells import ALARM_COST, CUTOFF, MISS_COST, default_costs, entry_key

_MOST_LISTED = 60


def confusion(page: Page, target: ClassTarget, evaluation: Evaluation) -> None:
    """How often each class is taken for each other one, on the held-out rows."""
    count = len(target.classes)
    pairs = evaluation.y.astype(int) * count + target.chosen(evaluation.outputs)
    table = np.bincount(pairs, minlength=count * count).reshape(count, count)
    names = target.output_names
    page.heading("What is taken for what", keep=min(count, 12) + 2)
    if count < COLUMNS:
        page.table(*_square(names, table.tolist()), [COUNT])
        return
    listed = np.argsort(-table.sum(1), kind="stable")[:_MOST_LISTED]
    rows: list[list[Value]] = []
    for k in listed[table.sum(1)[listed] > 0]:
        wrong, total = np.where(np.arange(count) == k, 0, table[k]), int(table[k].sum())
        mistake = [names[wrong.argmax()], int(wrong.max())] if wrong.any() else [None, None]
        rows.append([names[k], total, int(table[k, k]), float(table[k, k] / total), *mistake])
    header = ["Actual", "Rows", "Right", "Share right", "Most taken for", "Times"]
    page.table(header, rows, [COUNT, COUNT, PERCENT, None, COUNT])
    part = "" if count <= _MOST_LISTED else f"These are the {_MOST_LISTED} commonest classes. "
    page.paragraph(f"{part}Their whole table is to the right of this page.", ASIDE)
    square = _square([names[k] for k in listed], table[np.ix_(listed, listed)].tolist())
    page.figures("What is taken for what", *square, Style(number_format=COUNT))


def _square(
    names: list[str], table: Sequence[Sequence[Value]]
) -> tuple[list[Value], list[list[Value]]]:
    header: list[Value] = ["Rows", *(f"Predicted {name}" for name in names)]
    return header, [[f"Actually {name}", *row] for name, row in zip(names, table, strict=True)]


def cutoff(
    page: Page, target: ClassTarget, evaluation: Evaluation, ranges: PredictionRanges
) -> None:
    """The confusion table of two classes, as formulas that follow a cut-off and two costs."""
    yes, no = (target.output_names[k] for k in (target.positive, 1 - target.positive))
    is_case = evaluation.y == target.positive
    probability = evaluation.outputs[:, target.positive]

    page.heading("Choose your own cut-off", keep=16)
    page.paragraph(
        f"A row is flagged as '{yes}' when its probability reaches the cut-off. Edit the yellow "
        "cells to see what another cut-off would have done on the held-out rows. The next run "
        "uses the cut-off that you type here; clear the cell to go back to xlnn's own."
    )
    page.skip()
    row = page.line(["Class to flag", target.classes[target.positive]])
    label_cell, defaults = address(row, 2, fixed=True), default_costs(target.cutoff)
    key = partial(entry_key, target=target)
    cut, _ = page.entry(key(CUTOFF), CUTOFF, target.cutoff, "", "0.000", is_fixed=True)
    (miss, miss_cost), (alarm, alarm_cost) = (
        page.entry(key(label), label, defaults[label], f"'{actual}' taken for '{said}'")
        for label, actual, said in ((MISS_COST, yes, no), (ALARM_COST, no, yes))
    )

    def counter(case: bool, flagged: bool) -> Formula:
        tests = (
            f'{ranges.basis}="held out"',
            f"{ranges.actual}{'=' if case else '<>'}{label_cell}",
            f"{ranges.probability}{'>=' if flagged else '<'}{cut}",
        )
        count = ((is_case == case) & ((probability >= target.cutoff) == flagged)).sum()
        return Formula(f"=SUMPRODUCT({'*'.join(f'({test})' for test in tests)})", int(count))

    counts: list[list[Value]] = [[counter(a, b) for b in (True, False)] for a in (True, False)]
    page.skip()
    top = page.table(*_square([yes, no], counts), [COUNT])
    page.skip()

    grid = np.unique(np.r_[np.arange(1, 10) / 1000, np.arange(1, 101) / 100, target.cutoff])
    misses = np.searchsorted(np.sort(probability[is_case]), grid)
    alarms = (~is_case).sum() - np.searchsorted(np.sort(probability[~is_case]), grid)
    costs = misses * miss_cost + alarms * alarm_cost
    first, left = page.next_figures()
    rows = [
        [at, m, a, Formula(f"={address(r, left + 1)}*{miss}+{address(r, left + 2)}*{alarm}", cost)]
        for r, (at, m, a, cost) in enumerate(np.c_[grid, misses, alarms, costs].tolist(), first)
    ]
    header = ["Cut-off", "Misses", "False alarms", "Cost"]
    tried, _ = page.figures("The cost at each cut-off", header, rows, Style())
    all_costs = Area(first, left + 3, tried.bottom, left + 3).address(fixed=True)
    cheapest = f"=INDEX({tried.address(fixed=True)},MATCH(MIN({all_costs}),{all_costs},0))"
    total = f"={address(top, 3)}*{miss}+{address(top + 1, 2)}*{alarm}"
    money = ["#,##0.00"]
    page.line(["Total cost", Formula(total, float(costs[grid == target.cutoff][0]))], CELL, money)
    page.line(["Cheapest cut-off", Formula(cheapest, float(grid[costs.argmin()]))], CELL, ["0.000"])
    page.line(["Lowest cost", Formula(f"=MIN({all_costs})", float(costs.min()))], CELL, money)
