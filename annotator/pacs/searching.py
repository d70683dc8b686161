"""Finding studies as a person would ask for them, and suggesting which series to import."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date, timedelta
from fnmatch import fnmatchcase
from typing import Any

from annotator.pacs.connection import BadRequest
from annotator.pacs.models import Server
from annotator.pacs.queries import UNESCAPED, Matches, Row, series_of, studies
from imaging.readers.sequence_names import SequenceChoice, series_source
from imaging.readers.series_choice import LUNG_KERNEL, LUNG_WORDS, PROJECTIONS, SURVEY, names_a_side_view

IMPORTABLE = ("CT", "MR", "CR", "DX")
# A search returns no orientation, so only a series' description can say that it is not axial.
NOT_AXIAL = re.compile(r"(?<![A-Z])(COR(?!ONA\b)|SAG|SCOUT|TOPO|LOCALI|SURVIEW|SCANO|DOSE (REP|INFO))", re.IGNORECASE)
ESCAPED = re.compile(f"[^A-Za-z0-9._~{re.escape(UNESCAPED)}-]+")
KEYWORDS = {"patient_id": "PatientID", "patient_name": "PatientName", "accession_number": "AccessionNumber"}


def date_filter(start: date | None, end: date | None) -> dict[str, str]:
    days = [day.isoformat().replace("-", "") if day else "" for day in (start, end)]
    return {"StudyDate": "-".join(days)} if start or end else {}


def find_studies(server: Server, asked: dict[str, Any]) -> Matches:
    """`asked` is a `SearchSerializer`'s data. Each part of a name, family name first, may be only its start."""
    found, refusals = None, []
    for filters, to_match in phrasings(asked):
        try:
            found = search(
                server, filters | {"ModalitiesInStudy": asked["modality"]}, asked["from_date"], asked["to_date"]
            )
        except BadRequest as refusal:
            refusals.append(refusal)
            continue
        found.rows = {uid: row for uid, row in found.rows.items() if matches_all(row, to_match)}
        if found.rows or not found.complete:
            break
    if found is None:
        raise refusals[0]
    return found


def phrasings(asked: dict[str, Any]) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
    """Filters to try in turn until one finds something, each with the patterns that its answers must still match."""
    typed = {field: unicodedata.normalize("NFC", asked[field]) for field in KEYWORDS}
    parts = re.findall(r"[^\s,^*]+", typed["patient_name"])
    name = "*" * typed["patient_name"].startswith("*") + "".join(f"{part}*" for part in parts)
    patterns = {field: value for field, value in (typed | {"patient_name": name}).items() if value}
    filters = {KEYWORDS[field]: value for field, value in patterns.items()}
    yield filters, {}
    if parts:
        # Azure takes wildcards literally, and matches the starts of a name's parts only when asked like this.
        yield filters | {"PatientName": " ".join(parts), "fuzzymatching": "true"}, {}
    if any(map(ESCAPED.search, filters.values())):
        # For a server that decodes no escapes, a wildcard stands in for what needs one.
        yield {keyword: ESCAPED.sub("*", value) for keyword, value in filters.items()}, patterns


def matches_all(row: Row, patterns: dict[str, str]) -> bool:
    """As DICOM's wildcards match, in either case."""
    return all(
        fnmatchcase(unicodedata.normalize("NFC", row[field]).casefold(), pattern.casefold().replace("[", "[[]"))
        for field, pattern in patterns.items()
    )


def search(server: Server, filters: dict[str, str], start: date | None, end: date | None) -> Matches:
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


def describe_series(server: Server, study_uid: str, choice: SequenceChoice) -> list[dict[str, Any]]:
    """A study's series in order, each with the project's sequence that it is known to be.

    Those are suggested. Without sequences, it is the axial lung series, or else the frontal X-rays or the only MR.
    """
    rows = sorted(series_of(server, study_uid).values(), key=lambda row: row["number"].zfill(12))
    importable = [row for row in rows if row["modality"] in IMPORTABLE]
    ct, mr = ([row for row in importable if row["modality"] == modality] for modality in ("CT", "MR"))
    names = {row["series_uid"]: choice.name_for(source_of(row)) for row in (*ct, *mr)}
    volumes = [row for row in mr if not SURVEY.search(row["description"])]
    if any(names.values()) or len(choice.rules) > 1:
        suggested = [row for row in importable if names.get(row["series_uid"])]
    elif ct or mr:
        suggested = [max(ct, key=merit)] if ct else volumes if len(volumes) == 1 else []
    else:
        suggested = [row for row in importable if not names_a_side_view(row["description"])]
    return [
        row
        | {"images": image_count(row), "importable": row in importable, "suggested": row in suggested}
        | {"sequence": names.get(row["series_uid"], "")}
        for row in rows
    ]


def source_of(series: Row) -> str:
    return series_source(series["description"].strip(), series["number"])
