"""Asking a PACS what it holds (QIDO-RS).

The web process does this while the user waits, so it uses neither dicomweb-client, which loads the image decoders
and hides the warning that more results remain, nor a loop without an end.
"""

import json
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

import requests

from annotator.pacs.connection import TimedOut, connected
from annotator.pacs.models import Server
from imaging.errors import InputError

MAX_MATCHES = 500
# Azure's DICOM service refuses a higher limit.
PAGE_ROWS = 200
MAX_PAGE_BYTES = 16 * 2**20
# Orthanc 1.10 decodes no escapes, so whatever an address may hold as it is goes unescaped.
UNESCAPED = "*?'/:@!$()"

TAGS = {
    "study_uid": "0020000D",
    "patient_id": "00100020",
    "patient_name": "00100010",
    "birth_date": "00100030",
    "accession_number": "00080050",
    "study_date": "00080020",
    "study_description": "00081030",
    "series_uid": "0020000E",
    "number": "00200011",
    "modality": "00080060",
    "description": "0008103E",
    "images": "00201209",
}

Row = dict[str, str]


@dataclass
class Matches:
    """Rows by their UID. Unless `complete`, the PACS holds, or may hold, more."""

    rows: dict[str, Row] = field(default_factory=dict)
    complete: bool = True


def text_of(attribute: dict[str, Any]) -> str:
    values = [value for value in attribute.get("Value") or () if value is not None]
    return ", ".join(str(next(iter(value.values()), "") if isinstance(value, dict) else value) for value in values)


def fetch_page(server: Server, session: requests.Session, url: str, deadline: float) -> tuple[list[Row], bool]:
    """The rows, and whether the server warned that it has more."""
    if (seconds_left := deadline - time.monotonic()) <= 0:
        raise TimedOut(server)
    with session.get(url, timeout=seconds_left, stream=True) as response:
        response.raise_for_status()
        body = bytearray()
        for chunk in response.iter_content(2**12):
            body += chunk
            if time.monotonic() > deadline:
                raise TimedOut(server)
            if len(body) > MAX_PAGE_BYTES:
                raise InputError(f"{server.name} sent over {MAX_PAGE_BYTES // 2**20} MB at once. Narrow the search.")
    try:
        rows = [{name: text_of(row.get(tag, {})) for name, tag in TAGS.items()} for row in json.loads(body or b"[]")]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{server.name} did not answer in DICOMweb's JSON. Is its address right?") from None
    return rows, "additional results" in response.headers.get("Warning", "").lower()


def query(server: Server, path: str, filters: dict[str, str], key: str, limit: int = MAX_MATCHES) -> Matches:
    """Page through the answers until they run out, repeat, pass `limit` or outlast the server's time-out."""
    matches, offset, promised_more = Matches(), 0, False
    deadline = time.monotonic() + server.timeout_seconds
    try:
        with connected(server) as session:
            while len(matches.rows) < limit:
                paging = {"limit": PAGE_ROWS, "offset": offset}
                url = f"{server.url}/{path}?{urlencode(filters | paging, safe=UNESCAPED + ',', quote_via=quote)}"
                rows, warned = fetch_page(server, session, url, deadline)
                if not (new := {row[key]: row for row in rows if row[key] and row[key] not in matches.rows}):
                    # The end, or else a server that ignores the offset and repeats its first page.
                    return Matches(matches.rows, complete=not promised_more)
                matches.rows |= new
                offset, promised_more = offset + len(rows), warned
    except TimedOut:
        if not matches.rows:
            raise
    return Matches(dict(list(matches.rows.items())[:limit]), complete=False)


def studies(server: Server, filters: dict[str, str], limit: int = MAX_MATCHES) -> Matches:
    return query(server, "studies", filters | {"includefield": TAGS["study_description"]}, "study_uid", limit)


def series_of(server: Server, study_uid: str) -> dict[str, Row]:
    # Some servers send these only when asked, and without the count a series with slices missing goes unnoticed.
    wanted = {"includefield": ",".join(TAGS[name] for name in ("number", "description", "images"))}
    return query(server, f"studies/{quote(study_uid, safe='')}/series", wanted, "series_uid").rows
