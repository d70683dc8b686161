"""From which side a DICOM X-ray was taken, and which way round it is stored."""

import re

from pydicom import Dataset

from imaging.readers.dicom_files import text
from imaging.readers.picture_grids import AS_SHOWN, DIRECTIONS
from imaging.readers.series_choice import names_a_side_view

# LLD and RLD are not among them: the patient lies on one side, but the view is frontal.
SIDE_VIEW_POSITIONS = re.compile(r"LL|RL|[LR][LAP]O")
FRONTAL_VIEW_POSITIONS = ("AP", "PA", "LLD", "RLD")


def _stated_directions(header: Dataset) -> str:
    """The main direction along a row, then down a column; further letters only refine them."""
    return "".join(value.strip()[:1] for value in text(header, "PatientOrientation").upper().split("\\"))


def is_side_view(header: Dataset) -> bool:
    """Whether it is lateral or oblique. A description counts only where no view is stated."""
    position = text(header, "ViewPosition").upper()
    if set(_stated_directions(header)) & {"A", "P"} or SIDE_VIEW_POSITIONS.fullmatch(position):
        return True
    coded = " ".join(text(code, "CodeMeaning") for code in header.get("ViewCodeSequence") or ())
    words = f"{position} {coded}".strip() or text(header, "SeriesDescription")
    return position not in FRONTAL_VIEW_POSITIONS and names_a_side_view(words)


def orientation_of(header: Dataset) -> str:
    """Without a usable PatientOrientation, it is taken to be stored as it is shown."""
    stated = _stated_directions(header)
    is_usable = len(stated) == 2 and set(stated) <= DIRECTIONS.keys() and len(set(stated) & {"L", "R"}) == 1
    return stated if is_usable else AS_SHOWN
