"""`read`: the tidied table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from xlnn.api.run import start
from xlnn.jobs import READ
from xlnn.table import read_table, to_frame

if TYPE_CHECKING:
    import pandas as pd


def read(source: object, **options: Any) -> pd.DataFrame:
    """Return the tidied table that `fit` would learn from."""
    run = start(READ, source, options)
    return to_frame(read_table(run.book, run.settings, predictions=not options.get("apply")))
