"""Every operation by name. One name may have several forms, for different kinds of argument."""

from xlnn.expr.functions import dates, labels, logic, numeric, texts
from xlnn.expr.functions.operation import Operation

OPERATIONS: dict[str, list[Operation]] = {}
for _module in (numeric, dates, texts, labels, logic):
    for _form in _module.OPERATIONS:
        OPERATIONS.setdefault(_form.name, []).append(_form)

# Those that are put in where an argument is of another kind than its operation takes.
CONVERSIONS = {(form.takes[0], form.gives): form for form in labels.CONVERSIONS}
# Figures for a whole column, such as its average.
TOTALS = frozenset(name for name in OPERATIONS if name.startswith("column "))
