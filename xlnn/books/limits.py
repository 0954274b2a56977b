"""How much xlnn agrees to read. Each limit is checked before the memory is spent."""

from xlnn.errors import LimitError

MEGABYTE = 1 << 20
MAX_CELLS = 100_000_000  # the rows in use times the columns in use, on one sheet
MAX_UNPACKED = 2_048 * MEGABYTE  # one sheet, or the text that the sheets share
MAX_STRUCTURE = 32 * MEGABYTE  # the parts that are parsed whole: lists of sheets, names and styles
MAX_RECORDS = 2_000_000  # the tags and attributes in all of those
MAX_TEXT_FILE = 1_024 * MEGABYTE
# Real sheets unpack to 5 to 40 times their size, so a large part far beyond that is no table.
MAX_RATIO = 200
RATIO_FROM = 100 * MEGABYTE

SMALLER = "Copy the rows and columns you need into a new workbook and use that."


def check_cells(sheet: str, rows: int, columns: int) -> None:
    """Refuse a sheet that uses too many cells."""
    if rows * columns > MAX_CELLS:
        raise LimitError(
            f"Sheet '{sheet}' uses at least {rows:,} rows and {columns:,} columns, and the limit "
            f"is {MAX_CELLS:,} cells. {SMALLER}"
        )


def check_text_file(label: str, size: int) -> None:
    """Refuse a text file of too many bytes."""
    if size > MAX_TEXT_FILE:
        raise LimitError(
            f"'{label}' is {size // MEGABYTE:,} MB, and the limit for a text file is "
            f"{MAX_TEXT_FILE // MEGABYTE:,} MB. Split it into smaller files."
        )


def check_records(label: str, records: int) -> None:
    """Refuse a workbook whose lists of styles, names and sheets are too long."""
    if records > MAX_RECORDS:
        raise LimitError(
            f"The lists of styles, names and sheets in '{label}' have more than {MAX_RECORDS:,} "
            f"entries, which is the limit. {SMALLER}"
        )


def check_unpacked(label: str, size: int, packed: int, most: int = MAX_UNPACKED) -> None:
    """Refuse a part that unpacks to too much, or to too many times its packed size."""
    most = min(most, max(RATIO_FROM, packed * MAX_RATIO))
    if size > most:
        raise LimitError(
            f"Part of '{label}' unpacks to {size // MEGABYTE:,} MB, and the limit for it is "
            f"{most // MEGABYTE:,} MB. {SMALLER}"
        )
