"""Notice a table given to `fit` that is really one to forecast."""

import numpy as np

from xlnn.forecasting.history.keys import find_key
from xlnn.forecasting.history.layout import sure_timelines
from xlnn.table.base import Finding, Roles, Table

_MOST_LABELS = 4


def forecast_advice(table: Table, roles: Roles) -> list[Finding]:
    """Point to `forecast` if the table is only a time, the names of series, and amounts."""
    if any(target.task != "regression" for target in roles.targets):
        return []
    targets = {target.name for target in roles.targets}
    columns = [column for column in table.columns if column.name not in targets]
    if not (timelines := sure_timelines(columns)):
        return []
    timeline = timelines[0]
    others = [c for c in columns if c.name not in timeline.names and c.name in roles.features]
    if len(others) > _MOST_LABELS:
        return []
    rows = np.flatnonzero(~np.isnan(timeline.values))
    key = find_key(others, np.unique_inverse(timeline.values[rows])[1], rows) if len(rows) else None
    if len(key or ()) < len(others):
        return []
    message = (
        f"This table follows {roles.target} over time. To continue it into the future, use xlnn "
        "forecast, which is made for that: it is usually more accurate, and its ranges widen."
    )
    return [Finding(message, warning=False)]
