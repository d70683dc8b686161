"""The table that gives each case its patient, site, split and diagnosis, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from imaging.cells import as_typed
from imaging.deidentify.people import patient_key
from imaging.errors import InputError
from imaging.readers import limits
from imaging.readers.names import EXTENSIONS

# Each column's names, the best first.
COLUMNS = {
    "case": ("case", "caseid", "casename", "scan", "file", "filename"),
    "patient": ("patient", "patientid"),
    "site": ("site",),
    "split": ("split",),
    "diagnosis": ("diagnosis", "label"),
}
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    "": "",
}
# The first that fits counts: judged by looks, a short table in UTF-8 can pass for Windows-1252.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_LINES_ABOVE_HEADER = 50
MAX_CELL_LENGTH = 200
Rows = list[list[str]]


@dataclass(frozen=True)
class CaseRow:
    """One row. Messages name it by its `line`, since its other values may identify a patient."""

    line: int
    patient: str = ""
    site: str = ""
    split: str = ""
    diagnosis: str = ""


@dataclass(frozen=True)
class CaseTable:
    cases: dict[str, CaseRow]

    def case_of(self, names: Iterable[str]) -> CaseRow | None:
        """The row of the first of a scan's `names` that has one. Spreadsheets drop the zeros in front of a number."""
        for key in map(case_key, filter(None, names)):
            if case := self.cases.get(key) or (key.isdigit() and self.cases.get(key.lstrip("0") or "0")):
                return case
        return None


def case_key(name: str) -> str:
    return EXTENSIONS.sub("", tidy(name).replace("\\", "/").removeprefix("./").strip("/")).casefold()


def read_case_table(path: Path) -> CaseTable:
    for rows in readings(path, "case table"):
        for index, row in enumerate(rows[:MAX_LINES_ABOVE_HEADER]):
            columns = _columns(row)
            if "case" in columns and len(set(columns.values())) > 1:
                return CaseTable(_with_one_split_per_patient(_cases(rows, index, columns)))
    raise InputError("The case table needs a header row with `case` and one of: patient, site, split, diagnosis.")


def readings(path: Path, table: str) -> Iterator[Rows]:
    """The ways to take the file as rows: each sheet of a workbook, or text split at each usual separator."""
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise InputError(f"The {table} is larger than the limit of {limits.MAX_TABLE_BYTES // 10**6} MB.")
    if zipfile.is_zipfile(path):
        yield from _sheets(path)
        return
    decodings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=inf)
    text = min(decodings, key=lambda decoding: ENCODINGS.index(decoding.encoding), default=None)
    if text is None:
        raise InputError(f"The {table} is not text; save it as CSV UTF-8 or as .xlsx.")
    problem = None
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(str(text), newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield list(reader)
        except csv.Error:
            problem = f"Line {reader.line_num} of the {table} cannot be read; look for an unclosed quote above it."
    if problem:
        raise InputError(problem)


def _sheets(path: Path) -> list[Rows]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_TABLE_BYTES:
            raise InputError(f"The workbook expands past the limit of {limits.MAX_TABLE_BYTES // 10**6} MB.")
    try:
        with path.open("rb") as stream:
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()
            return [[["" if cell is None else str(cell) for cell in row] for row in sheet.values] for sheet in sheets]
    except Exception as error:  # openpyxl passes on whatever its XML parser raises.
        raise InputError("The workbook cannot be read; save it as .xlsx or CSV.") from error


def tidy(cell: str) -> str:
    """Excel writes ="007" to keep a number as text."""
    visible = "".join(char for char in unicodedata.normalize("NFC", cell) if unicodedata.category(char) != "Cf")
    return re.sub(r'^="(.*)"$', r"\1", " ".join(visible.replace("\0", "").split()))


def columns_of(row: list[str], wanted: dict[str, tuple[str, ...]], table: str) -> dict[str, int]:
    """Where a header row has each of the `wanted` columns."""
    titles = [re.sub(r"[\W_]", "", cell).casefold() for cell in row]
    columns = {}
    for column, names in wanted.items():
        if name := next((name for name in names if name in titles), None):
            if titles.count(name) > 1:
                raise InputError(f"The {table} has two columns called {name}.")
            columns[column] = titles.index(name)
    return columns


def _columns(row: list[str]) -> dict[str, int]:
    columns = columns_of(row, COLUMNS, "case table")
    # A table of patients alone applies to all the scans of each.
    return {"case": columns["patient"]} | columns if "patient" in columns else columns


def _cases(rows: Rows, header: int, columns: dict[str, int]) -> dict[str, CaseRow]:
    cases: dict[str, CaseRow] = {}
    for line, row in enumerate(rows[header + 1 :], start=header + 2):
        cells = {column: tidy(as_typed(row[index])) if index < len(row) else "" for column, index in columns.items()}
        key = case_key(cells.pop("case"))
        if not (key and any(cells.values())) or row == rows[header]:
            continue
        if any(map(str.strip, row[len(rows[header]) :])):
            raise InputError(f"Line {line} of the case table has more cells than the header; quote cells with commas.")
        if max(map(len, cells.values())) > MAX_CELL_LENGTH:
            raise InputError(f"Line {line} of the case table has a cell of more than {MAX_CELL_LENGTH} characters.")
        split = unicodedata.normalize("NFKC", cells.pop("split", "")).rstrip(".")
        if split.casefold() not in SPLITS:
            raise InputError(f"Line {line} of the case table has split {split[:20]!r}; use train, validation or test.")
        case = CaseRow(line, split=SPLITS[split.casefold()], **cells)
        if replace(cases.setdefault(key, case), line=line) != case:
            raise InputError(f"Lines {cases[key].line} and {line} of the case table give one case different values.")
    if not cases:
        raise InputError("The case table has no row that names a case and says something of it.")
    return cases


def _with_one_split_per_patient(cases: dict[str, CaseRow]) -> dict[str, CaseRow]:
    """Also spells each patient one way, so that p1 and P1, or 007 and 7, cannot end up on both sides of a split."""
    spellings: dict[str, str] = {}
    without_zeros: dict[str, CaseRow] = {}
    deciding: dict[str, CaseRow] = {}
    for case in cases.values():
        spellings.setdefault(patient_key(case.patient), case.patient)
        alike = without_zeros.setdefault(re.sub(r"(?<!\d)0+(?=\d)", "", patient_key(case.patient)), case)
        if patient_key(alike.patient) != patient_key(case.patient):
            raise InputError(
                f"Lines {alike.line} and {case.line} of the case table name patients that differ only in zeros before "
                "a number. Write them alike if they are one person, and less alike if not."
            )
        if case.patient and case.split:
            first = deciding.setdefault(patient_key(case.patient), case)
            if first.split != case.split:
                raise InputError(
                    f"Lines {first.line} and {case.line} of the case table put one patient in both {first.split} and "
                    f"{case.split}; splits are by patient."
                )
    return {
        key: replace(
            case,
            patient=spellings[patient_key(case.patient)],
            split=deciding.get(patient_key(case.patient), case).split,
        )
        for key, case in cases.items()
    }
