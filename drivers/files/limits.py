"""How large a table may be. Together the limits keep a command within a 512 MB board's memory."""

from dgamon.core.errors import InputError

MAX_TEXT_BYTES = 40 * 2**20  # one rare character makes the decoded text four times as large
MAX_WORKBOOK_BYTES = 64 * 2**20  # unpacked
MAX_JSON_BYTES = 96 * 2**20
MAX_COLUMNS = 1000
MAX_ROWS = 1_000_000
MAX_ROW_CHARACTERS = 1_000_000
MAX_CELLS = 7_000_000
MAX_DIFFERENT_CELLS = 750_000  # equal ones share their memory
MAX_WORKBOOK_CELLS = 4_000_000  # up to each sheet's last row and column: the library holds the empty ones too
MAX_READINGS = 320_000  # or messages of a log


def check_shape(where: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            t"{where}: the table is over the limit of {MAX_COLUMNS:,} columns, {MAX_ROWS:,} rows"
            t" or {MAX_CELLS:,} cells; split the file"
        )


def check_different_cells(where: str, count: int) -> None:
    if count > MAX_DIFFERENT_CELLS:
        raise InputError(
            t"{where}: the table is over the limit of {MAX_DIFFERENT_CELLS:,} different values;"
            t" split the file, or save it with fewer decimals"
        )


def check_readings(where: object, count: int) -> None:
    if count > MAX_READINGS:
        raise InputError(t"{where}: over the limit of {MAX_READINGS:,} readings in one command; use several")
