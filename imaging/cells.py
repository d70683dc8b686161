"""Keeping text from being run as a formula by a spreadsheet, in a way that can be undone."""

import re

# Some spreadsheets read the full-width signs as the plain ones. Apostrophes before them get one more, to be told apart.
FORMULA = re.compile(r"'*([\t\r\n]|\s*[=+@\uff1d\uff0b\uff0d\uff20-])")


def inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def as_typed(cell: str) -> str:
    """The text that `inert` made this cell from."""
    return cell.removeprefix("'") if FORMULA.match(cell) else cell
