"""Finding studies as a person would ask for them, and suggesting which series to import."""

import re
from datetime import date, timedelta
from typing import Any

from annotator.pacs.models import Server
from annotator.pacs.queries import Matches, Row, series_of, studies
from imaging.readers.series_choice import LUNG_KERNEL, LUNG_WORDS, PROJECTIONS

IMPORTABLE = ("CT", "CR", "DX")
# A search returns no orientation, so only a series' description can say that it is not axial.
NOT_AXIAL = re.compile(r"(?<![A-Z])(COR(?!ONA\b)|SAG|SCOUT|TOPO|LOCALI|SURVIEW|SCANO|DOSE (REP|INFO))", re.IGNORECASE)


def date_filter(start: date | None, end: date | None) -> dict[str, str]:
    days = [day.isoformat().replace("-", "") if day else "" for day in (start, end)]
    return {"StudyDate": "-".join(days)} if start or end else {}


def find_studies(server: Server, asked: dict[str, Any]) -> Matches:
    """`asked` is a `SearchSerializer`'s data. Each part of a name, family name first, may be only its start."""
    name = "".join(f"{part}*" for part in re.findall(r"[^\s,^*]+", asked["patient_name"]))
    stated = {
        "PatientID": asked["patient_id"],
        "PatientName": "*" * asked["patient_name"].startswith("*") + name,
        "AccessionNumber": asked["accession_number"],
        "ModalitiesInStudy": asked["modality"],
    }
    filters = {keyword: value for keyword, value in stated.items() if value}
    start, end = asked["from_date"], asked["to_date"]
    found = studies(server, filters | date_filter(start, end))
    if found.complete and (middle := middle_date(found)):
        # Some servers cut an answer short without a word. Asking for each half of the period then finds more.
        for period in ((start, middle), (middle + timedelta(days=1), end)):
            half = studies(server, filters | date_filter(*period)).rows
            found = Matches(found.rows | half, found.complete and half.keys() <= found.rows.keys())
    return found


def middle_date(found: Matches) -> date | None:
    """A day with studies both up to it and after it."""
    days = sorted({row["study_date"] for row in found.rows.values()} - {""})
    try:
        return date.fromisoformat(days[(len(days) - 1) // 2]) if len(days) > 1 else None
    except ValueError:
        return None


def image_count(series: Row) -> int | None:
    return int(series["images"]) if re.fullmatch(r"[0-9]{1,9}", series["images"]) else None


def merit(series: Row) -> tuple[int, ...]:
    description = series["description"]
    return (
        not (NOT_AXIAL.search(description) or PROJECTIONS.search(description)),
        bool(LUNG_WORDS.search(description) or LUNG_KERNEL.search(description)),
        image_count(series) or 0,
    )


def describe_series(server: Server, study_uid: str) -> list[dict[str, Any]]:
    """A study's series in order, with its axial lung series, or else its X-rays, suggested."""
    rows = sorted(series_of(server, study_uid).values(), key=lambda row: row["number"].zfill(12))
    importable = [row for row in rows if row["modality"] in IMPORTABLE]
    ct = [row for row in importable if row["modality"] == "CT"]
    suggested = [max(ct, key=merit)] if ct else importable
    return [
        row | {"images": image_count(row), "importable": row in importable, "suggested": row in suggested}
        for row in rows
    ]
