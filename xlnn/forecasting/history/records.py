"""Pick the rows to forecast from, and give each its series and its period."""

from dataclasses import dataclass

import numpy as np

from xlnn.common.names import name_key
from xlnn.common.wording import counted, first_few
from xlnn.errors import DataError, OptionError
from xlnn.forecasting.calendar import Dates, Ordinals
from xlnn.forecasting.engine.rows import Floats, Indexes, Mask, or_zero
from xlnn.forecasting.history.keys import Labels, find_key, is_key, joined, total_rows
from xlnn.forecasting.history.layout import LongTable
from xlnn.forecasting.history.periods import Periods, choose_periods, row_dates, stray_dates
from xlnn.forecasting.history.steps import Step
from xlnn.settings import Settings
from xlnn.table.base import Finding
from xlnn.table.cells.labels import as_text
from xlnn.table.places import about_rows
from xlnn.table.selection import ColumnNames, find_column

_UNDATED = "Left out {count} with an amount but no time: {rows}."
_STRAY = "Left out {count} dated far from all the others: {rows}. Correct the date if it is a typo."
_PLACEHOLDERS = (
    "Took the zeros at the end as periods yet to come, and not as amounts. They are in {rows}."
)
_CLOSED = "Left out {count} at times of the week that the sheet otherwise skips: {rows}."


@dataclass(frozen=True)
class Records:
    """The usable rows of a long table. The arrays have an item for each."""

    rows: Indexes  # in the long table
    dates: Dates
    ordinals: Ordinals
    series: Indexes  # from 0
    values: Floats
    by: dict[str, list[object]]  # by column, the label of each series
    key: tuple[str, ...]  # every column that tells rows apart, whether forecast by or not
    periods: Periods
    findings: tuple[Finding, ...]

    @property
    def count(self) -> int:
        """The number of series."""
        return int(self.series.max()) + 1


def read_records(long: LongTable, settings: Settings) -> Records:
    """Leave out the rows that have no usable time or that total others, and sort out the rest."""
    dates, spelling = row_dates(long, settings.per)
    values, findings = long.target.values, list(long.findings)
    rows = np.arange(len(dates))

    def leave_out(unusable: Mask, sentence: str) -> None:
        nonlocal rows
        if len(lost := rows[unusable & ~np.isnan(values[rows])]):
            findings.append(about_rows(sentence, np.unique(long.table.rows[lost])))
        rows = rows[~unusable]

    leave_out(np.isnat(dates), _UNDATED)
    if len(np.unique(dates[rows][~np.isnan(values[rows])])) < 2:
        raise too_little_history(long, "amounts for fewer than two different times")
    leave_out(stray_dates(dates[rows]), _STRAY)

    times = np.unique_inverse(dates[rows])[1]
    key = find_key(long.others, times, rows)
    by = _by(long, key, settings)
    every = [*by, *(label for label in key or () if label.name not in (b.name for b in by))]
    if key is None and is_key(by, times, rows):
        key = by
    if key is not None and every and (totals := total_rows(every, times, rows, values[rows])).any():
        findings.append(_about_totals(every, rows[totals]))
        rows = rows[~totals]

    if key is not None and (unfilled := _placeholders(long, dates[rows], values[rows])).any():
        findings.append(about_rows(_PLACEHOLDERS, np.unique(long.table.rows[rows[unfilled]])))
        values = values.copy()
        values[rows[unfilled]] = np.nan

    if spelling is None:
        series = None if key is None else joined(every, rows)
        periods = choose_periods(long, rows, dates[rows], series, settings.per)
    else:
        periods = Periods(Step(spelling.calendar), spelling, None, key is None)
    leave_out(~periods.step.is_open(dates[rows]), _CLOSED)

    series = joined(by, rows)
    firsts = rows[np.unique(series, return_index=True)[1]]
    labels = {label.name: [label.levels[code] for code in label.codes[firsts]] for label in by}
    if by and settings.by is None and long.series_column is None:
        message = f"Told {len(firsts):,} series apart by {first_few(map(repr, labels))}."
        findings.append(Finding(f"{message} Choose other columns with --by.", warning=False))
    return Records(
        rows,
        dates[rows],
        periods.step.ordinals(dates[rows]),
        series,
        values[rows],
        labels,
        tuple(label.name for label in every),
        periods,
        tuple(findings),
    )


def too_little_history(long: LongTable, found: str, remedy: str = "") -> DataError:
    """Return the error for a table that is too short, of which `found` says what it has."""
    return DataError(
        f"{long.where} has too little history to forecast '{long.target.name}': it has {found}. "
        f"Add earlier rows{remedy}."
    )


def series_name(labels: list[object]) -> str:
    """Return a series' labels as one short text."""
    return ", ".join("(blank)" if label is None else as_text(label) for label in labels)


def _by(long: LongTable, key: list[Labels] | None, settings: Settings) -> list[Labels]:
    table = long.table
    if settings.by is None:
        by = list(key or ())
    elif isinstance(settings.by, str) and name_key(settings.by) == "none":
        return []
    else:
        typed = ColumnNames.of(table).listed(settings.by)
        names = dict.fromkeys(find_column(table, n, "by").name for n in typed)
        if clash := next((n for n in names if n in (*long.timeline.names, long.target.name)), None):
            raise OptionError(
                f"Option by cannot name '{clash}', which is the time or the target. Name the "
                "columns that tell series apart, such as a region or a product."
            )
        by = [Labels.of(table[name]) for name in names]
    if long.series_column and long.series_column not in (label.name for label in by):
        by.append(Labels.of(table[long.series_column]))
    return by


def _placeholders(long: LongTable, dates: Dates, values: Floats) -> Mask:
    """Return the closing zeros that formulas show for periods yet to come.

    They follow a history that was never all 0, and run past today or start in all series at once.
    """
    active, zeros = or_zero(values) != 0, values == 0
    if not active.any():
        return np.zeros(len(dates), bool)
    end = dates[active].max()
    closing = zeros & (dates > end)
    if not closing.any() or not np.isin(dates[zeros & ~closing], dates[active]).all():
        return np.zeros(len(dates), bool)
    is_future = long.timeline.is_calendar and dates[closing].max() > np.datetime64("now")
    all_at_once = (active & (dates == end)).sum() > 1 and len(np.unique(dates[closing])) > 1
    return np.asarray(closing & (is_future or all_at_once))


def _about_totals(key: list[Labels], rows: Indexes) -> Finding:
    firsts = rows[np.unique(joined(key, rows), return_index=True)[1]]
    names = (series_name([label.levels[label.codes[row]] for label in key]) for row in firsts)
    message = f"Left out {counted(len(firsts), 'total')} of other series: "
    return Finding(f"{message}{first_few(map(repr, names))}.", warning=False)
