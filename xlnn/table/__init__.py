"""Turn the cells of a sheet into typed columns, and decide what each column is for.

Each row keeps its Excel row number, so any later step can point at the cell behind a problem.
"""

from xlnn.table.cells.labels import label_key, level_keys
from xlnn.table.computed import with_computed
from xlnn.table.frames import from_frame, to_frame
from xlnn.table.read import read_table
from xlnn.table.roles.assign import assign_roles
from xlnn.table.selection import find_column
from xlnn.table.types.convert import convert

__all__ = [
    "assign_roles",
    "convert",
    "find_column",
    "from_frame",
    "label_key",
    "level_keys",
    "read_table",
    "to_frame",
    "with_computed",
]
