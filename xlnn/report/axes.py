"""Chart axes that fit their values."""

import numpy as np

from xlnn.books.number_formats import currency, plain_format, shows_percent
from xlnn.model.inputs import Input
from xlnn.model.ops import Floats
from xlnn.report.page import short
from xlnn.sheet import Axis

_MOST_STEPS = 7
_ABBREVIATED_STEP = 20_000  # from here on, whole labels would be slanted and squeeze the plot


def input_axis(item: Input, values: Floats) -> Axis:
    """The axis for some values of a number or a date."""
    is_percent = shows_percent(item.number_format)
    return fitted_axis(
        item.name, values, "mmm yy" if item.kind == "date" else "0%" if is_percent else None
    )


def fitted_axis(title: str, values: Floats, number_format: str | None) -> Axis:
    """Round ends that hug the values; left alone, Excel starts years and dates at zero."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span = (high - low) or abs(high) or 1.0
    unit = 10.0 ** np.floor(np.log10(span / 4))
    step = float(next(unit * k for k in (1, 2, 5, 10) if span / (unit * k) <= _MOST_STEPS))
    low, high = float(np.floor(low / step) * step), float(np.ceil(high / step) * step)
    if step >= _ABBREVIATED_STEP:
        suffix = ',,"M"' if step >= 1e6 else ',"k"'
        symbol = currency(number_format)
        number_format = (f'"{symbol}"' if symbol else "") + "#,##0" + suffix
    return Axis(short(title), number_format or plain_format(step, 1), low, max(high, low + step))
