"""Find the rows that sum up other rows.

A label alone never shows it, since a region may be called Total. The row's formulas or its
arithmetic must, and the less it looks like a total, the harder the arithmetic must be to match
by chance.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xlnn.table.base import Mask
from xlnn.table.cells.scan import distinct
from xlnn.table.locate.block import Block
from xlnn.table.tidy.total_formulas import totals_by_formulas

Floats = NDArray[np.float64]

_LABEL = re.compile(
    r"\b(?:(?:sub|grand|tuss?en|del)?-?tota+l(?:s|e|es|i|t|en)?|totaux|sum|sums|summ?a|somm[ae]"
    r"|soma|som|\w*summe|\w*gesamt\w*|\w*ergebnis|razem|celkem|spolu|összesen|yhteensä|toplam"
    r"|jumlah|i alt|итого?|всего|разом|σύνολο|(?:ال)?مجموع|tổng|all|overall)\b"
    r"|[合总總小]\s?[计計]|[합총소]계|รวม|^[Σ∑]$",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"\b(?:average|avg|mean|median|min|max|minimum|maximum|count|std|st\.? ?dev|sd|deviation"
    r"|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde?|среднее)\b|平均",
    re.IGNORECASE,
)
_EDGE = 10  # so many rows at the table's end may be statistics of the rest
_TRIAL = 2000
_WINDOW = 8192
_MOST_MARKS = 40


@dataclass
class _Rows:
    """What the search needs of each row, in the order in which they are walked."""

    numbers: Floats  # [rows, columns]
    labelled: Mask  # it has a word such as Total
    odd: Mask  # it lacks a label or a value where nearly every other row has one
    gaps: Mask  # a blank row, a heading or a repeated header comes before it
    telling: bool = True  # whether odd rows are mostly totals

    def take(self, rows: slice) -> "_Rows":
        return _Rows(self.numbers[rows], self.labelled[rows], self.odd[rows], self.gaps[rows])

    @cached_property
    def sums(self) -> Floats:
        """[rows + 1, columns]: the sum of the rows before each."""
        sums = np.zeros((len(self.numbers) + 1, self.numbers.shape[1]), order="F")
        np.copyto(sums[1:], self.numbers, where=~np.isnan(self.numbers))
        return np.cumsum(sums, axis=0, out=sums)


def find_totals(body: Block, formulas: Mapping[tuple[int, int], str]) -> tuple[Mask, Mask]:
    """Return the total rows, and the last rows that look like totals but do not add up."""
    labelled, statistics = _labelled(body)
    odd = _odd(body)
    suspects = labelled | odd
    suspects[-_EDGE:] = suspects[0] = True
    totals = totals_by_formulas(body, formulas, labelled | statistics, suspects)
    doubtful = np.zeros_like(totals)
    measured = [body.scans[column].numbers for column in np.flatnonzero(body.value_columns)]
    measured = [numbers for numbers in measured if not np.isnan(numbers).all()]
    # Footnotes may follow the last row of figures.
    end = len(totals) - int(body.values[::-1, body.value_columns].any(axis=1).argmax())
    if measured and end > 2:
        rows = _Rows(np.array(measured).T, labelled, odd, body.gaps > 0).take(slice(end))
        totals[:end] |= _by_label(body, rows)
        totals[:end] |= _by_arithmetic(rows, statistics[:end], totals[:end])
        if labelled[end - 1] and not totals[end - 1] and (labelled & ~totals)[:end].sum() == 1:
            doubtful[end - 1] = (rows.numbers[-1] > np.fmax.reduce(rows.numbers[:-1])).any()
        # Beneath a grand total or an average, rows that lack the usual labels are likely figures.
        tail = slice(end - int((totals | odd)[:end][::-1].argmin()), end)
        doubtful[tail] |= np.logical_or.accumulate(totals[tail]) & ~totals[tail]
    return totals, doubtful


def _by_label(body: Block, rows: _Rows) -> Mask:
    """Find the last rows that each sum up the rows of one label, wherever those stand."""
    totals = np.zeros(len(rows.numbers), bool)
    marked = (rows.labelled | rows.odd)[::-1]
    start = len(totals) - min(int(marked.argmin()), _MOST_MARKS)
    for row in range(start, len(totals)):
        column = int(body.words[row].argmax())
        cells = body.scans[column].cells
        label = _LABEL.sub("", str(cells[row])).strip(" :-")
        if len(members := rows.numbers[:start][cells[:start] == label]) > 1:
            totals[row] = _is_total(rows, row, [(len(members), np.nansum(members, axis=0))])
    return totals


def _by_arithmetic(rows: _Rows, statistics: Mask, known: Mask) -> Mask:
    totals = _search(rows, known)
    # A pivot table's grand total may hold averages, minima and maxima.
    statistics[-1] |= rows.labelled[-1] and (rows.odd[-1] or rows.labelled.sum() == 1)
    totals |= _statistics(replace(rows, labelled=statistics), totals)
    marked = rows.labelled | rows.odd
    if marked[:2].any() and not totals[:2].any():  # totals may stand above their rows
        upwards = replace(rows.take(slice(None, None, -1)), gaps=np.roll(rows.gaps[::-1], 1))
        totals |= _search(upwards, totals[::-1])[::-1] & marked
    return totals


def _labelled(body: Block) -> tuple[Mask, Mask]:
    """Return the rows with a word for a total, and the last rows with one for a statistic."""
    labelled, statistics = np.zeros((2, len(body.rows)), bool)
    # A total is labelled in its first cell of text.
    first = np.where(body.words.any(axis=1), body.words.argmax(axis=1), -1)
    for column in np.unique(first[first >= 0]):
        rows = np.flatnonzero(first == column)
        found, places = distinct(body.scans[column].cells[rows].tolist())
        hits = [len(text) < 60 and bool(_LABEL.search(text)) for text in map(str, found)]
        labelled[rows] = np.array(hits)[places]
        once = np.bincount(places)[places] == 1  # 'Average' may be an ordinary rating
        for row in rows[once][-2 * _EDGE :]:
            statistics[row] = bool(_STATISTIC.search(str(body.scans[column].cells[row])))
    return labelled, statistics


def _odd(body: Block) -> Mask:
    usual = np.where(body.value_columns, body.values, body.filled)
    share = usual.mean(axis=0)
    # A blank number is ordinary: it may be the one to predict.
    dated = np.array([scan.dates is not None for scan in body.scans])
    labels = ~body.value_columns | dated
    labels[0] = True
    odd = (~usual[:, labels & (share > 0.6)]).any(axis=1)
    return np.asarray(odd | body.words[:, body.value_columns].any(axis=1))


def _equal(given: Floats, worked_out: Floats, slack: Floats | float = 0.0) -> Mask:
    return np.asarray(np.abs(given - worked_out) <= 1e-9 * np.abs(given) + slack)


def _last_place(numbers: Floats) -> Floats:
    """The size of each number's last digit, to six decimals: 0.01 for 12.34."""
    places = 10.0 ** -np.arange(7)[:, None]
    scaled = numbers / places
    whole = np.abs(scaled - np.rint(scaled)) < 1e-4
    whole[-1] = True
    return np.asarray(places[whole.argmax(axis=0), 0])


def _search(rows: _Rows, known: Mask) -> Mask:
    """A label or a blank is a sign of a total only if most of the rows that have it add up."""
    head = slice(_TRIAL)
    if rows.labelled[head].sum() > 2 or rows.odd[head].sum() > 2:
        trial = rows.take(head)
        found = _walk(trial, known[head])
        if 2 * (found & trial.labelled).sum() < trial.labelled.sum() - 1:
            labelled = rows.labelled & rows.odd
            labelled[-1] = rows.labelled[-1]
            rows = replace(rows, labelled=labelled)
        rows = replace(rows, telling=2 * (found & trial.odd).sum() >= trial.odd.sum())
    return _walk(rows, known)


def _walk(rows: _Rows, known: Mask) -> Mask:
    """Go down the rows, and test each suspect against the rows since each earlier total."""
    count = len(rows.numbers)
    totals = np.zeros(count, bool)
    left_out = np.zeros(rows.numbers.shape[1])  # the sum of the totals so far
    marks = [(0, left_out)]  # where a run of rows may start: the data rows and their sum before it
    passed = start = row = 0
    window = 32
    while row < count:
        end = min(count, row + window)
        span = slice(row, end)
        given = rows.numbers[span]
        matches = _equal(given, rows.sums[span] - rows.sums[start]) & (given != 0)
        suspects = 2 * matches.sum(axis=1) >= np.maximum((np.abs(given) > 0).sum(axis=1), 1)
        suspects &= np.arange(row, end) >= start + 2
        suspects |= rows.labelled[span] | known[span]
        suspects[0] |= row == start > 0
        suspects[-1] |= end == count
        row, window = end, min(2 * window, _WINDOW)
        for suspect in (span.start + np.flatnonzero(suspects)).tolist():
            before = rows.sums[suspect] - left_out
            runs = [(suspect - passed - seen, before - total) for seen, total in marks]
            recent = max(start, suspect - _WINDOW)
            for gap in recent + np.flatnonzero(rows.gaps[recent:suspect])[-1:]:
                runs.append((suspect - gap, rows.sums[suspect] - rows.sums[gap]))
            if known[suspect] or _is_total(rows, suspect, runs):
                totals[suspect], passed = True, passed + 1
                left_out = left_out + np.nan_to_num(rows.numbers[suspect])
                marks = [marks[0], *marks[1:][-_MOST_MARKS:], (suspect + 1 - passed, before)]
                row = start = suspect + 1
                window = 32
                break
    return totals


def _is_total(rows: _Rows, row: int, runs: list[tuple[int, Floats]]) -> bool:
    """`runs` holds the count and the sum of each run of rows that this one might total."""
    given = rows.numbers[row]
    telling = np.abs(given) > 0
    if not telling.any():
        return False
    given = given[telling]
    lengths = np.array([length for length, _ in runs])
    sums = np.array([total[telling] for _, total in runs])
    labelled, odd, last = rows.labelled[row], rows.odd[row], row == len(rows.numbers) - 1
    matches = _equal(given, sums)
    if labelled:  # a total that was typed or exported may be rounded, and so may its parts
        rounding = _last_place(given) * np.sqrt(np.maximum(lengths, 1))[:, None]
        matches |= _equal(given, sums, np.minimum(rounding, 0.002 * np.abs(given)))
    follows_totals = runs[0][0] < row and len(runs) > 1
    for run in () if labelled or follows_totals else np.flatnonzero(matches.any(axis=1)):
        # A number that merely repeats the only one above it is no sum.
        above = rows.numbers[max(0, row - min(lengths[run], _TRIAL)) : row, telling]
        matches[run] &= ~(above == given).any(axis=0) | ((np.abs(above) > 0).sum(axis=0) > 1)
    if not matches.any():
        return False
    means = _equal(given, sums / np.maximum(lengths, 1)[:, None], _last_place(given) / 2)
    share = (matches | means).mean(axis=1)
    # Each significant digit that matches makes chance ten times less likely.
    digits = np.clip(np.floor(np.log10(np.abs(given) / _last_place(given))) + 1, 1, 7)
    evidence = (matches * digits).sum(axis=1)
    if labelled:
        enough = ((share >= 0.5) & (evidence >= 2)) | ((share == 1) & (evidence > 0))
        enough |= (evidence >= 3) & (lengths >= 3) & (last or odd)
        return bool((enough & ((lengths > 1) | ((lengths == 1) & (share == 1)))).any())
    if odd and (rows.telling or last):
        enough = ((share > 0.5) & (evidence >= 3)) | ((share >= 0.5) & (evidence >= 4))
        return bool((enough & (lengths > 1)).any())
    if odd:
        return bool(((share >= 0.5) & (lengths > 1) & (evidence >= 7)).any())
    # The row looks like any other. Round numbers add up by chance: 100, 200, 300, 400, 1,000.
    zeros = (given[:, None] % 10.0 ** np.arange(1, 7) == 0).sum(axis=1)
    unround = (matches * np.maximum(digits - zeros, 1)).sum(axis=1)
    evidence = np.where(lengths > 7, evidence, unround)
    shortest = 2 if follows_totals else 4
    return bool(((share == 1) & (lengths >= shortest) & (evidence >= (3 if last else 6))).any())


def _statistics(rows: _Rows, totals: Mask) -> Mask:
    """Find rows such as Average and Max at the end of the table."""
    count = len(totals)
    found = np.zeros(count, bool)
    for row in range(max(3, count - _EDGE), count):
        given = rows.numbers[row]
        telling = ~np.isnan(given)
        if totals[row] or not telling.any() or not (rows.labelled[row] or rows.odd[row]):
            continue
        if not (rows.labelled | rows.odd | totals)[row:].all():
            continue
        data = rows.numbers[:row][~(totals | found)[:row]][:, telling]
        apart = rows.odd[row] or rows.gaps[row] or (totals | found)[row - 1] or telling.sum() > 2
        any_kind = rows.labelled[row] and (apart or rows.labelled[row + 1 :].any())
        matches = [
            _is_statistic(number, column[~np.isnan(column)], rows.labelled[row], bool(any_kind))
            for number, column in zip(given[telling], data.T, strict=True)
        ]
        found[row] = np.mean(matches) > 0.5 if rows.labelled[row] else all(matches)
    return found


def _is_statistic(number: float, above: Floats, labelled: bool, any_kind: bool) -> bool:
    if len(above) < 2:
        return False
    slack = float(_last_place(np.array([number]))[0]) / 2
    if not labelled and slack > 1e-3 * above.std():
        return False  # a round number is too easily near the average
    figures = [above.mean()]
    if any_kind:
        figures += [above.min(), above.max(), np.median(above), above.std(ddof=1), len(above)]
    return bool(_equal(np.array(number), np.array(figures), slack).any())
