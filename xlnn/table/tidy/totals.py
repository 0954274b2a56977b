"""Find the rows that sum up other rows.

A label alone never shows it, since a region may be called Total. The row's formulas or its
arithmetic must, and the less it looks like a total, the harder the arithmetic must be to match
by chance.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from xlnn.table.base import Mask
from xlnn.table.cells.remarks import STATISTIC
from xlnn.table.cells.scan import distinct
from xlnn.table.locate.block import CellBlock
from xlnn.table.tidy.total_arithmetic import NumberRows, RowRun, is_close, is_statistic, is_total
from xlnn.table.tidy.total_formulas import totals_by_formulas

TOTAL_LABEL = re.compile(
    r"\b(?:(?:sub|grand|tuss?en|del)?-?tota+l(?:s|e|es|i|t|en)?|totaux|sum|sums|summ?a|somm[ae]"
    r"|soma|som|\w*summe|\w*gesamt\w*|\w*ergebnis|razem|celkem|spolu|összesen|yhteensä|toplam"
    r"|jumlah|i alt|итого?|всего|разом|σύνολο|(?:ال)?مجموع|tổng|all|overall)\b"
    r"|[合总總小]\s?[计計]|[합총소]계|รวม|^[Σ∑]$",
    re.IGNORECASE,
)
_EDGE = 10  # so many rows at the table's end may be statistics of the rest
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_LONGEST_LABEL = 60
_NEARLY_ALWAYS = 0.6  # in a column that is fuller than this, a blank makes its row stand out
_TRIAL_ROWS = 2000  # enough to learn whether labels and blanks mark totals in this table
_FIRST_WINDOW, _LARGEST_WINDOW = 32, 8192  # rows that are screened at once
_MOST_RUNS = 40


def find_totals(body: CellBlock, formulas: Mapping[tuple[int, int], str]) -> tuple[Mask, Mask]:
    """Return the total rows, and the last rows that look like totals but do not add up."""
    labelled, statistics = _labelled(body)
    incomplete = _incomplete(body)
    suspects = labelled | incomplete
    suspects[-_EDGE:] = suspects[0] = True
    totals = totals_by_formulas(body, formulas, labelled | statistics, suspects)
    doubtful = np.zeros_like(totals)
    measured = [body.scans[column].numbers for column in np.flatnonzero(body.value_columns)]
    measured = [numbers for numbers in measured if not np.isnan(numbers).all()]
    # Footnotes may follow the last row of figures.
    end = len(totals) - int(body.values[::-1, body.value_columns].any(axis=1).argmax())
    if measured and end > 2:
        rows = NumberRows(np.array(measured).T, labelled, incomplete, body.gaps > 0)
        rows = rows.take(slice(end))
        totals[:end] |= _by_label(body, rows)
        totals[:end] |= _by_arithmetic(rows, statistics[:end], totals[:end])
        doubtful[:end] = _doubtful(rows, totals[:end])
    return totals, doubtful


def _doubtful(rows: NumberRows, totals: Mask) -> Mask:
    doubtful = np.zeros_like(totals)
    # The only row called Total is the last, and has a column's largest number: a stale total.
    unproven = rows.labelled & ~totals
    if unproven[-1] and unproven.sum() == 1:
        doubtful[-1] = (rows.numbers[-1] > np.fmax.reduce(rows.numbers[:-1])).any()
    # 'Budget' beneath a grand total or an average, without the date that the data rows have.
    tail = slice(len(totals) - int((totals | rows.incomplete)[::-1].argmin()), None)
    doubtful[tail] |= np.logical_or.accumulate(totals[tail]) & ~totals[tail]
    return doubtful


def _by_label(body: CellBlock, rows: NumberRows) -> Mask:
    """Find last rows such as 'Total North', which sum up one label's rows wherever those stand."""
    totals = np.zeros(len(rows.numbers), bool)
    start = len(totals) - min(int(rows.marked[::-1].argmin()), _MOST_RUNS)
    for row in range(start, len(totals)):
        column = int(body.words[row].argmax())
        cells = body.scans[column].cells
        label = TOTAL_LABEL.sub("", str(cells[row])).strip(" :-")
        if len(members := rows.numbers[:start][cells[:start] == label]) > 1:
            totals[row] = is_total(rows, row, [RowRun(len(members), np.nansum(members, axis=0))])
    return totals


def _by_arithmetic(rows: NumberRows, statistics: Mask, known: Mask) -> Mask:
    totals = _search(rows, known)
    # A pivot table's grand total may hold averages, minima and maxima.
    statistics[-1] |= rows.labelled[-1] and (rows.incomplete[-1] or rows.labelled.sum() == 1)
    named = replace(rows, labelled=statistics)
    totals |= _statistics(named, totals)
    if statistics[:_EDGE].any():  # they may also stand straight under the header
        totals |= _statistics(_upside_down(named), totals[::-1])[::-1] & statistics
    # 'Total' straight under the header, where totals stand above their rows.
    starts_with_a_total = rows.marked[:2].any() and not totals[:2].any()
    if starts_with_a_total:
        totals |= _search(_upside_down(rows), totals[::-1])[::-1] & rows.marked
    return totals


def _upside_down(rows: NumberRows) -> NumberRows:
    return replace(rows.take(slice(None, None, -1)), gaps=np.roll(rows.gaps[::-1], 1))


def _labelled(body: CellBlock) -> tuple[Mask, Mask]:
    """Return the rows with a word for a total, and the outer rows with one for a statistic."""
    labelled, statistics = np.zeros((2, len(body.rows)), bool)
    # A total is labelled in its first cell of text.
    first = np.where(body.words.any(axis=1), body.words.argmax(axis=1), -1)
    for column in np.unique(first[first >= 0]):
        rows = np.flatnonzero(first == column)
        found, places = distinct(body.scans[column].cells[rows].tolist())
        # Identifiers differ only in their digits, so without those there are few texts to search.
        joined = "\0".join(str(cell).replace("\0", "") for cell in found)
        stems, which = distinct(joined.translate(_DIGITS_ALIKE).split("\0"))
        hits = [len(stem) < _LONGEST_LABEL and bool(TOTAL_LABEL.search(stem)) for stem in stems]
        labelled[rows] = np.array(hits)[which[places]]
        once = np.bincount(places)[places] == 1  # 'Average' may be an ordinary rating
        for row in (*rows[once][:_EDGE], *rows[once][-2 * _EDGE :]):
            statistics[row] = bool(STATISTIC.search(str(body.scans[column].cells[row])))
    return labelled, statistics


def _incomplete(body: CellBlock) -> Mask:
    """Which rows lack the label or the date that others have, or have words among the figures."""
    as_usual = np.where(body.value_columns, body.values, body.filled)
    # A blank number is ordinary: it may be the one to predict.
    naming = ~body.value_columns | np.array([scan.dates is not None for scan in body.scans])
    naming[0] = True
    unnamed = (~as_usual[:, naming & (as_usual.mean(axis=0) > _NEARLY_ALWAYS)]).any(axis=1)
    return np.asarray(unnamed | body.words[:, body.value_columns].any(axis=1))


def _search(rows: NumberRows, known: Mask) -> Mask:
    """A label or a blank is a sign of a total only if most of the rows that have it add up."""
    head = slice(_TRIAL_ROWS)
    if rows.labelled[head].sum() > 2 or rows.incomplete[head].sum() > 2:
        trial = rows.take(head)
        found = _walk(trial, known[head])
        label_is_data = 2 * (found & trial.labelled).sum() < trial.labelled.sum() - 1
        if label_is_data:  # a brand called Total
            labelled = rows.labelled & rows.incomplete
            labelled[-1] = rows.labelled[-1]
            rows = replace(rows, labelled=labelled)
        most_add_up = 2 * (found & trial.incomplete).sum() >= trial.incomplete.sum()
        rows = replace(rows, incomplete_are_totals=most_add_up)
    return _walk(rows, known)


def _walk(rows: NumberRows, known: Mask) -> Mask:
    """Go down the rows, and test each suspect against the rows since each earlier total."""
    count = len(rows.numbers)
    totals = np.zeros(count, bool)
    sum_of_totals = np.zeros(rows.numbers.shape[1])
    # A run may start at the top or after any recent total. Each start holds the data above it.
    starts = [RowRun(0, sum_of_totals)]
    totals_passed = section = row = 0  # the section begins after the latest total
    window = _FIRST_WINDOW
    while row < count:
        span = slice(row, min(count, row + window))
        row, window = span.stop, min(2 * window, _LARGEST_WINDOW)
        for suspect in _suspects(rows, known, span, section):
            above = RowRun(suspect - totals_passed, rows.sums[suspect] - sum_of_totals)
            runs = [RowRun(above.length - s.length, above.sums - s.sums) for s in starts]
            runs += _run_since_a_gap(rows, section, suspect)
            if known[suspect] or is_total(rows, suspect, runs):
                totals[suspect], totals_passed = True, totals_passed + 1
                sum_of_totals = sum_of_totals + np.nan_to_num(rows.numbers[suspect])
                starts = [starts[0], *starts[1:][-_MOST_RUNS:], above]
                row = section = suspect + 1
                window = _FIRST_WINDOW
                break
    return totals


def _suspects(rows: NumberRows, known: Mask, span: slice, section: int) -> list[int]:
    """Screen a window of rows at once for those that are worth the full test."""
    given, numbers = rows.numbers[span], np.arange(span.start, span.stop)
    matches = is_close(given, rows.sums[span] - rows.sums[section]) & (given != 0)
    half_add_up = 2 * matches.sum(axis=1) >= np.maximum((np.abs(given) > 0).sum(axis=1), 1)
    sums_its_section = half_add_up & (numbers >= section + 2)
    follows_a_total = (numbers == section) & (section > 0)  # a grand total under the last subtotal
    is_last = numbers == len(rows.numbers) - 1
    chosen = sums_its_section | follows_a_total | is_last | rows.labelled[span] | known[span]
    return [int(number) for number in numbers[chosen]]


def _run_since_a_gap(rows: NumberRows, section: int, row: int) -> list[RowRun]:
    """Return the rows since the section's latest blank row, if it has one."""
    recent = max(section, row - _LARGEST_WINDOW)
    gaps = recent + np.flatnonzero(rows.gaps[recent:row])
    return [RowRun(row - gap, rows.sums[row] - rows.sums[gap]) for gap in gaps[-1:]]


def _statistics(rows: NumberRows, totals: Mask) -> Mask:
    """Find rows such as Average and Max at the end of the table."""
    count = len(totals)
    found = np.zeros(count, bool)
    for row in range(max(3, count - _EDGE), count):
        given, labelled = rows.numbers[row], bool(rows.labelled[row])
        filled = ~np.isnan(given)
        data_follows = not (rows.marked | totals)[row:].all()
        if totals[row] or not filled.any() or not rows.marked[row] or data_follows:
            continue
        left_out = totals | found
        data = rows.numbers[:row][~left_out[:row]][:, filled]
        # A person called Max may have the top score. It takes a second sign to leave him out.
        set_apart = rows.incomplete[row] or rows.gaps[row] or left_out[row - 1]
        second_sign = set_apart or filled.sum() > 2 or rows.labelled[row + 1 :].any()
        any_kind = labelled and bool(second_sign)
        matches = [
            is_statistic(number, column[~np.isnan(column)], labelled=labelled, any_kind=any_kind)
            for number, column in zip(given[filled], data.T, strict=True)
        ]
        found[row] = np.mean(matches) > 0.5 if labelled else all(matches)
    return found
