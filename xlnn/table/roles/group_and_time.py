"""The columns that the options `group` and `time` name, and those whose header names entities."""

from collections.abc import Sequence

from xlnn.common.names import name_key
from xlnn.errors import OptionError
from xlnn.table import header_words
from xlnn.table.base import Column, Table, all_whole
from xlnn.table.roles.target import TargetColumn
from xlnn.table.roles.text import describes_rows
from xlnn.table.selection import find_column
from xlnn.table.timeline import Timeline, named_timeline

_FEWEST_GROUPS = 10
_NEARLY_ALL = 0.9
_MOST_ROWS = 50  # of a group, on average, if new groups are to be expected
_LEAST_CODE = 1000  # under a header that may as well name an amount


def given_group(table: Table, name: str | None, targets: Sequence[TargetColumn]) -> Column | None:
    """Return the column that option `group` names, if it names one."""
    if name is None or name_key(name) == "none":
        return None
    column = find_column(table, name, "group")
    _check_given("group", [column], targets)
    return column


def given_time(table: Table, names: str | None, targets: Sequence[TargetColumn]) -> Timeline | None:
    """Return the time that option `time` names, if it names one."""
    if names is None or name_key(names) == "none":
        return None
    timeline = named_timeline(table, names)
    _check_given("time", [table[name] for name in timeline.names], targets)
    return timeline


def _check_given(option: str, columns: Sequence[Column], targets: Sequence[TargetColumn]) -> None:
    for target in targets:
        if (name := target.column.name) in [column.name for column in columns]:
            raise OptionError(f"Option {option} cannot be '{name}', the column to predict.")
        if all(len(column.levels(target.labelled & column.filled)) < 2 for column in columns):
            raise OptionError(
                f"Option {option} needs a column that varies, but '{columns[0].name}' has one "
                "value or none in the rows to learn from. Name another."
            )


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
    groups, rows = len(column.levels(known)), int(known.sum())
    if not _FEWEST_GROUPS <= groups <= _NEARLY_ALL * rows or rows < target.labelled.sum() / 2:
        return False
    if describes_rows(column, known, target.column.values):  # a ticket's Subject
        return False
    if column.type.kind == "number" and header_words.may_name_an_amount(name):
        codes = column.values[known]
        if codes.min() < _LEAST_CODE or codes.max() >= 10 * codes.min():
            return False
    if _meets_strangers(column, target):
        return True
    if not header_words.names_an_individual(name):
        # The same machines or shops will come again, as far as the sheet shows.
        return not (
            header_words.names_a_category(name) or target.new.any() or rows > _MOST_ROWS * groups
        )
    # A dozen words under 'Subject' or 'Account' are kinds of thing, and not people.
    return groups >= 2 * _FEWEST_GROUPS or any(map(str.isdigit, str(column.values[known][0])))


def meets_known_ones(column: Column, target: TargetColumn) -> bool:
    """Whether an identifier repeats, and most rows to predict are about ones that it has named."""
    asked = (target.new & column.filled).any()
    return bool(
        asked and is_repeated_identifier(column, target) and not _meets_strangers(column, target)
    )


def _meets_strangers(column: Column, target: TargetColumn) -> bool:
    """Whether most rows to predict have a value that no row to learn from has."""
    seen = set(column.values[target.labelled].tolist())
    new = column.values[target.new & column.filled].tolist()
    return sum(value not in seen for value in new) > len(new) / 2
