"""Forecast a row or a column of cells for a worksheet function, as `forecast` would on a sheet."""

from __future__ import annotations

from typing import Any

import numpy as np

from xlnn.api.forecast import forecast_values
from xlnn.common.serials import to_serials
from xlnn.errors import DataError
from xlnn.excel.functions.scoring import block, plain_cells


def forecast_block(
    values: Any, dates: Any, ahead: Any, details: Any, date1904: bool
) -> list[list[Any]]:
    """Return the forecasts, running the same way as the values, or the first error among them."""
    given = [
        block(values),
        *([] if dates is None else [block(dates)]),
        block(ahead),
        block(details),
    ]
    if any(min(cells.shape) > 1 for cells in given):
        raise DataError("The values and the dates must each be one row or one column.")
    lines = []
    for cells in given:
        errors = np.zeros(cells.size, np.int64)
        lines.append(plain_cells(cells.ravel(), errors).tolist())
        if errors.any():
            return [[int(errors[errors > 0][0])]]
    ahead, details = (None if line[0] == "" else line[0] for line in lines[-2:])
    if isinstance(details, str):
        raise DataError("The details take TRUE or FALSE.")
    fields = forecast_values(lines[0], None if dates is None else lines[1], ahead)
    columns = [
        to_serials(field.values, date1904) if field.values.dtype.kind == "M" else field.values
        for field in (fields if details else fields[1:2])
    ]
    rows = [[cell if isinstance(cell, str) else float(cell) for cell in part] for part in columns]
    runs_across = given[0].shape[1] > 1
    return rows if runs_across else [list(row) for row in zip(*rows, strict=True)]
