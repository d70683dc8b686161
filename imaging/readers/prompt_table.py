"""The table that marks objects by a point or a box, in LPS millimetres."""

import re
from dataclasses import dataclass
from pathlib import Path

from imaging.cells import as_typed
from imaging.errors import InputError
from imaging.readers import case_table
from imaging.readers.case_table import MAX_LINES_ABOVE_HEADER, Rows, case_key, columns_of, readings, tidy

TABLE = "prompt table"
POINT, CORNER = ("x", "y", "z"), ("x2", "y2", "z2")
COLUMNS = {"case": case_table.COLUMNS["case"], "label": ("label",)} | {
    name: (name, f"{name}mm") for name in (*POINT, *CORNER)
}
MAX_LABEL = 65535
NUMBER = re.compile(r"[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)


@dataclass(frozen=True)
class PromptRow:
    """One object. `points_lps` is a point, or two opposite corners of a box."""

    line: int
    case: str
    label: int
    points_lps: tuple[tuple[float, ...], ...]


def read_prompt_table(path: Path) -> list[PromptRow]:
    for rows in readings(path, TABLE):
        for index, row in enumerate(rows[:MAX_LINES_ABOVE_HEADER]):
            columns = columns_of(row, COLUMNS, TABLE)
            if {"case", "label", *POINT} <= columns.keys():
                return _objects(rows, index, columns)
    raise InputError(f"The {TABLE} needs a header row with case, label, x, y and z, and for boxes x2, y2 and z2.")


def _objects(rows: Rows, header: int, columns: dict[str, int]) -> list[PromptRow]:
    objects, marks = [], set()
    for line, row in enumerate(rows[header + 1 :], start=header + 2):
        cells = {column: tidy(as_typed(row[index])) if index < len(row) else "" for column, index in columns.items()}
        if not any(cells.values()) or row == rows[header]:
            continue
        where = f"Line {line} of the {TABLE}"
        if any(map(str.strip, row[len(rows[header]) :])):
            raise InputError(f"{where} has more cells than the header; quote cells with commas.")
        if not (case := case_key(cells.pop("case"))):
            raise InputError(f"{where} names no case.")
        corners = (POINT, CORNER) if any(map(cells.get, CORNER)) else (POINT,)
        points = tuple(tuple(_number(cells, name, where) for name in names) for names in corners)
        label = _number(cells, "label", where)
        if not (label.is_integer() and 1 <= label <= MAX_LABEL):
            raise InputError(f"{where} has label {cells['label']!r}; use a whole number from 1 to {MAX_LABEL}.")
        marks |= set("".join(cells.values()))
        if {".", ","} <= marks:
            raise InputError(f"{where} mixes decimal points and commas, or those above it do. Write 1234.5 throughout.")
        objects.append(PromptRow(line, case, int(label), points))
    if not objects:
        raise InputError(f"The {TABLE} has no rows below its header.")
    return objects


def _number(cells: dict[str, str], column: str, where: str) -> float:
    cell = cells.get(column, "").replace("\N{MINUS SIGN}", "-")
    if not cell:
        raise InputError(f"{where} has no {column}.")
    if not NUMBER.fullmatch(cell):
        raise InputError(f"{where} has {column} {cell[:20]!r}, which is not a plain number such as 12.5.")
    return float(cell.replace(",", "."))
