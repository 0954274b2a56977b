"""The cut-off that a user chooses for a target of two classes."""

from collections.abc import Collection

from xlnn.errors import OptionError
from xlnn.settings import Settings
from xlnn.table.base import Task


def refuse_idle_cutoff(settings: Settings, tasks: Collection[Task]) -> None:
    """Raise if a cut-off is given that none of these tasks could use."""
    if settings.cutoff is not None and "binary" not in tasks:
        raise OptionError(
            "Option cutoff is for a target of two classes, such as Yes and No, and there is none "
            "here. Drop cutoff."
        )
