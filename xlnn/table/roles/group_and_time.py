"""Decide whether held-out rows must be whole groups, or later than the training rows."""

import numpy as np

from xlnn.common.names import name_key
from xlnn.errors import OptionError
from xlnn.table import header_words
from xlnn.table.base import Column, Table, all_whole
from xlnn.table.roles.identifiers import count_distinct
from xlnn.table.roles.target import TargetColumn
from xlnn.table.selection import find_column

_FEWEST_GROUPS = 10
_LEAST_CODE = 1000  # under a header that may as well name an amount
_FEWEST_ROWS = 20
_FEWEST_PERIODS = 4
_BY_CHANCE = 0.001


def given_column(
    table: Table, name: str | None, option: str, target: TargetColumn
) -> Column | None:
    if name is None or name_key(name) == "none":
        return None
    column = find_column(table, name, option)
    if column.name == target.column.name:
        raise OptionError(f"Option {option} cannot be '{column.name}', the column to predict.")
    if option == "time" and column.type.kind not in ("number", "date"):
        raise OptionError(
            f"Option time takes a column of dates or numbers, but '{column.name}' holds text. "
            f'Name another, or give --dtype "{column.name}=date" to see which cell is no date.'
        )
    if count_distinct(column, target.labelled & column.filled) < 2:
        raise OptionError(
            f"Option {option} needs a column that varies, but '{column.name}' has one value or "
            "none in the rows to learn from. Name another."
        )
    return column


def is_repeated_identifier(column: Column, target: TargetColumn) -> bool:
    """Whether it says whom each row is about, as Customer ID does and Region does not."""
    name = column.name
    if column.type.kind == "date" or column.type.tick:
        return False
    if not (header_words.names_an_individual(name) or header_words.names_a_key(name)):
        return False
    known = target.labelled & column.filled
    if column.type.kind == "number" and not all_whole(column.values[column.filled]):
        return False
    groups, rows = count_distinct(column, known), int(known.sum())
    if not _FEWEST_GROUPS <= groups <= 0.9 * rows or rows < target.labelled.sum() / 2:
        return False
    if column.type.kind == "number" and header_words.may_name_an_amount(name):
        codes = column.values[known]
        if codes.min() < _LEAST_CODE or codes.max() >= 10 * codes.min():
            return False
    if meets_strangers(column, target):
        return True
    if not header_words.names_an_individual(name):
        # The same machines or shops will come again, as far as the sheet shows.
        return not (header_words.names_a_category(name) or target.new.any() or rows > 50 * groups)
    # A dozen words under 'Subject' or 'Account' are kinds of thing, and not people.
    return groups >= 2 * _FEWEST_GROUPS or any(map(str.isdigit, str(column.values[known][0])))


def meets_strangers(column: Column, target: TargetColumn) -> bool:
    """Whether most rows to predict have a value that no row to learn from has."""
    seen = set(column.values[target.labelled].tolist())
    new = column.values[target.new & column.filled].tolist()
    return sum(value not in seen for value in new) > len(new) / 2


def calls_for_time(column: Column, target: TargetColumn) -> bool:
    """Whether every row to predict is later in this column than the rows to learn from."""
    if not _tells_the_time(column):
        return False
    past, future = (column.values[rows & column.filled] for rows in (target.labelled, target.new))
    if len(past) < max(_FEWEST_ROWS, 0.9 * target.labelled.sum()):
        return False
    if len(future) <= target.new.sum() / 2 or len(np.unique(past)) < _FEWEST_PERIODS:
        return False
    # The rest of this year is later too, though its number is the same.
    this_period = (past == past.max()).mean() ** len(future) < _BY_CHANCE
    this_period &= len(np.unique(past)) > _FEWEST_PERIODS + 1
    return bool(future.min() >= past.max() and (future.max() > past.max() or this_period))


def _tells_the_time(column: Column) -> bool:
    if column.type.kind not in ("number", "date") or header_words.names_an_origin(column.name):
        return False
    values = column.values[column.filled]
    if column.type.kind == "date" or header_words.names_a_period(column.name):
        return True
    return header_words.names_a_year(column.name) and bool(
        ((values >= 1500) & (values <= 2500)).all()
    )
