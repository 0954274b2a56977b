"""The best sheet: the table of choices at the top, then the verdict, then the charts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from xlnn.books.cells import plain, widths
from xlnn.common.wording import first_few
from xlnn.optimization.appraisal import Appraisal
from xlnn.optimization.solve import Solution
from xlnn.report.best.charts import Profile, profiles
from xlnn.report.best.table import best_fields
from xlnn.report.best.verdict import Verdict
from xlnn.report.page import CAUTION, HEADLINE, TEXT, wrapped_height
from xlnn.report.results import Result, as_frame
from xlnn.sheet import ASIDE, HEADING, Area, Block, Chart, Field, SeriesMark, Sheet
from xlnn.table.base import Finding

if TYPE_CHECKING:
    import pandas as pd

_SPARE_WIDTH = 9  # characters, of a column beyond the table
_TEXT_WIDTH = 120
_PIXELS = 7  # to a character
_CHART_WIDTH, _CHART_HEIGHT, _CHART_ROWS = 420, 300, 16
_LONGEST_TEXT = 3_000
_CHART_HELP = (
    "Each chart varies one input, and keeps the others as in the best choice. A value is ruled out "
    "if it misses a limit or is unlike your rows."
)
_MARKS: tuple[SeriesMark, ...] = ("line", "dots", "guide")


@dataclass(frozen=True, kw_only=True)
class OptimizeResult(Result):
    """The choices that best meet some goals."""

    goals: list[str]
    met: bool  # whether the best choice is predicted to keep to every limit
    verdict: list[str]
    table: Sequence[Field] = field(repr=False)
    choices: list[dict[str, Any]]  # the rows of `best`, as JSON can hold them

    @cached_property
    def best(self) -> "pd.DataFrame":
        """The table of the best sheet, best row first."""
        return as_frame(self.table)

    def as_dict(self) -> dict[str, object]:
        """Return what `--json` prints, with the choices under "best"."""
        found = super().as_dict()
        return {"best": found.pop("choices"), **found}

    def _story(self) -> list[str]:
        return self.verdict


def best_report(
    name: str, solution: Solution, appraisal: Appraisal, findings: Sequence[Finding]
) -> tuple[Sheet, OptimizeResult]:
    """`findings` are those of reading the options and the data sheet."""
    verdict, fields = Verdict(solution, appraisal), best_fields(solution, appraisal)
    result = OptimizeResult(
        goals=list(dict.fromkeys(goal.text for goal in solution.problem.goals)),
        met=verdict.is_met,
        verdict=verdict.sentences(),
        warnings=verdict.warnings(),
        notes=[*verdict.notes(), *(finding.message for finding in findings)],
        table=fields,
        choices=[
            {f.header: _for_json(f.values[k]) for f in fields} for k in range(len(solution.choices))
        ],
    )
    return _sheet(name, result, list(profiles(solution, appraisal))), result


def _for_json(value: object) -> object:
    value = plain(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def _sheet(name: str, result: OptimizeResult, charted: Sequence[Profile]) -> Sheet:
    table = Sheet(name, tuple(result.table))
    sizes = [*widths(table).values()]
    sizes += [_SPARE_WIDTH] * (_TEXT_WIDTH // _SPARE_WIDTH)
    rights = list(accumulate(sizes))
    span = next(count for count, right in enumerate(rights, 1) if right >= _TEXT_WIDTH)
    headline, *details = result.verdict
    paragraphs = [
        (f"Goals: {first_few(result.goals, len(result.goals))}", HEADING),
        *((warning, CAUTION) for warning in result.warnings),
        (headline, HEADLINE),
        *((sentence, TEXT) for sentence in details),
        *((note, ASIDE) for note in result.notes),
    ]
    paragraphs += [(_CHART_HELP, ASIDE)] if charted else []
    blocks, heights = [], {}
    for row, (text, style) in enumerate(paragraphs, len(result.choices) + 3):
        text = text[:_LONGEST_TEXT]
        blocks.append(Block(row, 1, [[text]], replace(style, wrap=True, valign="top"), span))
        heights[row] = wrapped_height([text], [rights[span - 1]]) + 2

    top = max(heights) + 2
    beside = next(count for count, right in enumerate(rights, 2) if right * _PIXELS >= _CHART_WIDTH)
    edge = (rights[beside - 2] * _PIXELS + _CHART_WIDTH) / _PIXELS
    last = max(
        len(result.table),
        span,
        next(n for n, right in enumerate(accumulate([*sizes, edge]), 1) if right >= edge),
    )
    charts, left = [], last + 2
    for number, profile in enumerate(charted):
        blocks.append(Block(top, left, [profile.header, *profile.rows], ASIDE))
        figures = Area(top, left, top + len(profile.rows), left + len(profile.header) - 1)
        charts.append(
            _chart(profile, figures, top + number // 2 * _CHART_ROWS, beside if number % 2 else 1)
        )
        left = figures.right + 2
    bottom = top + (len(charts) + 1) // 2 * _CHART_ROWS
    return replace(
        table,
        blocks=tuple(blocks),
        charts=tuple(charts),
        widths=dict(enumerate(sizes[:last], 1)),
        heights=heights,
        gridlines=False,
        print_area=Area(1, 1, bottom, last),
    )


def _chart(profile: Profile, figures: Area, row: int, column: int) -> Chart:
    return Chart(
        "bar" if profile.is_bars else "scatter",
        profile.title,
        x=replace(figures, top=figures.top + 1, right=figures.left),
        y=replace(figures, left=figures.left + 1),
        x_axis=profile.x_axis,
        y_axis=profile.y_axis,
        row=row,
        column=column,
        width=_CHART_WIDTH,
        height=_CHART_HEIGHT,
        marks=() if profile.is_bars else _MARKS[: len(profile.header) - 1],
        legend=not profile.is_bars,
    )
