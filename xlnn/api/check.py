"""`check`: how a sheet is understood."""

from collections.abc import Mapping
from typing import Any

from xlnn.api.run import start
from xlnn.errors import DataError
from xlnn.jobs import CHECK
from xlnn.report.data_check import Check, check_table, table_lines
from xlnn.table import assign_roles, read_table


def check(source: object, *, defaults: Mapping[str, object] | None = None, **options: Any) -> Check:
    """Say how a sheet is understood. Nothing is trained or written."""
    run = start(CHECK, source, options, defaults)
    table = read_table(run.book, run.settings, predictions=True)
    try:
        roles = assign_roles(table, run.settings, run.book)
    except DataError as error:  # seeing the columns is the way to choose another target
        raise DataError("\n".join([str(error), "", *table_lines(table)])) from None
    return check_table(table, roles, run.notices)
