"""The starter workbook: made-up example data, the settings sheet and, in an .xlsm, buttons."""

from pathlib import Path

from xlnn.errors import OptionError, WorkbookError
from xlnn.excel.places import SHIPPED


def write_starter(path: Path) -> None:
    """Copy the starter to a new file, with buttons if its name ends in .xlsm."""
    suffix = path.suffix.lower()
    if suffix not in (".xlsm", ".xlsx"):
        raise OptionError(
            f"The name '{path.name}' must end in .xlsm, for a workbook with buttons, or in .xlsx, "
            "for one without."
        )
    contents = (SHIPPED / f"starter{suffix}").read_bytes()
    try:
        with path.open("xb") as file:
            file.write(contents)
    except FileExistsError:
        raise WorkbookError(f"'{path}' already exists. Choose another name.") from None
    except OSError as error:
        raise WorkbookError(
            f"'{path}' cannot be written: {error.strerror}. Choose another folder."
        ) from error
