"""Judge whether one row's numbers are the sums, or other statistics, of a run of rows.

Each significant digit that matches makes a chance match ten times less likely. So the evidence is
counted in digits, and a row needs more of them the less it looks like a total.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlnn.table.base import Floats, Indexes, Mask

_FLOAT_ERROR = 1e-9  # relative
_MOST_ROUNDING = 0.002  # the share by which a labelled total may be off
_MOST_DIGITS = 7  # that one number is credited with
_LONG_RUN = 8  # rows, in which even round numbers seldom add up by chance
_LOOK_BACK = 2000


@dataclass
class NumberRows:
    """A table's numbers, and what else marks each row as a possible total."""

    numbers: Floats  # [rows, columns]
    labelled: Mask  # it has a word such as Total
    incomplete: Mask  # it lacks a label or a value where nearly every other row has one
    gaps: Mask  # a blank row, a heading or a repeated header comes before it
    incomplete_are_totals: bool = True  # whether most such rows of this table do add up

    def take(self, rows: slice) -> NumberRows:
        """Return these rows alone."""
        return NumberRows(
            self.numbers[rows], self.labelled[rows], self.incomplete[rows], self.gaps[rows]
        )

    @property
    def marked(self) -> Mask:
        """Which rows stand out from the data in either way."""
        return self.labelled | self.incomplete

    @cached_property
    def sums(self) -> Floats:
        """[rows + 1, columns]: the sum of the rows before each."""
        sums = np.zeros((len(self.numbers) + 1, self.numbers.shape[1]), order="F")
        np.copyto(sums[1:], self.numbers, where=~np.isnan(self.numbers))
        return np.cumsum(sums, axis=0, out=sums)


class RowRun(NamedTuple):
    """Data rows that a total might sum up."""

    length: int
    sums: Floats  # [columns]


@dataclass(frozen=True)
class _Agreement:
    """How well one row agrees with each run. Every field is [runs]."""

    lengths: Indexes
    share: Floats  # of the row's numbers that are the run's sum or mean
    digits: Floats  # the significant digits of those that are its sum
    unround_digits: Floats  # the same, without trailing zeros


def is_close(given: Floats, worked_out: Floats, slack: Floats | float = 0.0) -> Mask:
    """Which numbers agree, but for the error of floating point and any `slack`."""
    return np.asarray(np.abs(given - worked_out) <= _FLOAT_ERROR * np.abs(given) + slack)


def is_total(rows: NumberRows, row: int, runs: Sequence[RowRun]) -> bool:
    """Whether a row sums up any of the runs. The first run is all the data above it."""
    follows_totals = runs[0].length < row and len(runs) > 1
    if (agreement := _agreement(rows, row, runs, follows_totals)) is None:
        return False
    is_last = row == len(rows.numbers) - 1
    if rows.labelled[row]:
        proven = _proves_labelled(agreement, stands_out=is_last or bool(rows.incomplete[row]))
    elif rows.incomplete[row]:
        proven = _proves_incomplete(agreement, expected=rows.incomplete_are_totals or is_last)
    else:
        proven = _proves_unmarked(agreement, is_last=is_last, follows_totals=follows_totals)
    return bool(proven.any())


def _proves_labelled(found: _Agreement, *, stands_out: bool) -> Mask:
    """For a row that says Total."""
    most_match = (found.share >= 0.5) & (found.digits >= 2)  # units add up, and the price does not
    all_match = (found.share == 1) & (found.digits > 0)  # 'Total', 7 under 3 and 4
    # Only Sales is summed, beside several ratios, in the last row.
    one_matches = (found.digits >= 3) & (found.lengths >= 3) & stands_out
    copies_one_row = (found.lengths == 1) & (found.share == 1)  # the subtotal of a group of one
    return np.asarray(
        (most_match | all_match | one_matches) & ((found.lengths > 1) | copies_one_row)
    )


def _proves_incomplete(found: _Agreement, *, expected: bool) -> Mask:
    """For a row with blanks where the others have a region or a date."""
    if expected:  # blank, blank, 482 under a column of units
        most_match = (found.share > 0.5) & (found.digits >= 3)
        half_match = (found.share >= 0.5) & (found.digits >= 4)
        return np.asarray((most_match | half_match) & (found.lengths > 1))
    # Many data rows have such blanks too, so it takes a sum like 48,213.75.
    return np.asarray((found.share >= 0.5) & (found.digits >= 7) & (found.lengths > 1))


def _proves_unmarked(found: _Agreement, *, is_last: bool, follows_totals: bool) -> Mask:
    """For a row that looks like any other, such as 'Europe' beneath its countries."""
    # Round numbers add up by chance: 100, 200, 300, 400, 1,000.
    digits = np.where(found.lengths >= _LONG_RUN, found.digits, found.unround_digits)
    long_enough = found.lengths >= (2 if follows_totals else 4)
    return np.asarray((found.share == 1) & long_enough & (digits >= (3 if is_last else 6)))


def _agreement(
    rows: NumberRows, row: int, runs: Sequence[RowRun], follows_totals: bool
) -> _Agreement | None:
    """Compare a row's nonzero numbers with each run's sums. None if no sum matches."""
    nonzero = np.abs(rows.numbers[row]) > 0
    if not nonzero.any():
        return None
    given = rows.numbers[row, nonzero]  # [columns]
    lengths = np.array([run.length for run in runs])
    counts = np.maximum(lengths, 1)[:, None]
    sums = np.array([run.sums[nonzero] for run in runs])  # [runs, columns]
    matches = is_close(given, sums)
    if rows.labelled[row]:  # a total that was typed or exported may be rounded, as may its parts
        rounding = _last_place(given) * np.sqrt(counts)
        matches |= is_close(given, sums, np.minimum(rounding, _MOST_ROUNDING * np.abs(given)))
    elif not follows_totals:
        for run in np.flatnonzero(matches.any(axis=1)):
            above = rows.numbers[max(0, row - min(lengths[run], _LOOK_BACK)) : row, nonzero]
            # 0, 0, 250, 0, 250 is one amount twice, and no sum.
            repeats_one = (above == given).any(axis=0) & ((np.abs(above) > 0).sum(axis=0) <= 1)
            matches[run] &= ~repeats_one
    if not matches.any():
        return None
    last_place = _last_place(given)
    means = is_close(given, sums / counts, last_place / 2)
    digits = np.clip(np.floor(np.log10(np.abs(given) / last_place)) + 1, 1, _MOST_DIGITS)
    zeros = (given[:, None] % 10.0 ** np.arange(1, _MOST_DIGITS) == 0).sum(axis=1)
    return _Agreement(
        lengths,
        share=(matches | means).mean(axis=1),
        digits=(matches * digits).sum(axis=1),
        unround_digits=(matches * np.maximum(digits - zeros, 1)).sum(axis=1),
    )


def is_statistic(number: float, others: Floats, *, labelled: bool, any_kind: bool) -> bool:
    """Whether a number is the mean of the others, or with `any_kind` their min, max and so on."""
    if len(others) < 2:
        return False
    slack = float(_last_place(np.array([number]))[0]) / 2
    if not labelled and slack > 1e-3 * others.std():
        return False  # a round number is too easily near the average
    figures = [others.mean()]
    if any_kind:
        figures += [others.min(), others.max(), np.median(others), others.std(ddof=1), len(others)]
    return bool(is_close(np.array(number), np.array(figures), slack).any())


def _last_place(numbers: Floats) -> Floats:
    """The size of each number's last digit, to six decimals: 0.01 for 12.34."""
    places = 10.0 ** -np.arange(_MOST_DIGITS)[:, None]
    scaled = numbers / places
    whole = np.abs(scaled - np.rint(scaled)) < 1e-4
    whole[-1] = True
    return np.asarray(places[whole.argmax(axis=0), 0])
