"""Writing CSV that a spreadsheet opens without running any of it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

# Spreadsheets take a cell that starts with one of these for a formula. Some read the full-width forms likewise.
FORMULA_STARTS = (*"=+-@", *"\uff1d\uff0b\uff0d\uff20")

Rows = Iterable[Sequence[object]]


def inert(cell: object) -> object:
    """Text that could pass for a formula gets a leading apostrophe. Numbers stay numbers, even negative ones."""
    risky = isinstance(cell, str) and (cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(FORMULA_STARTS))
    return f"'{cell}" if risky else cell


def csv_lines(header: Sequence[str], rows: Rows) -> Iterator[str]:
    """One line at a time, with None as an empty cell."""
    for row in chain([header], rows):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, row))
        yield line.getvalue()


def csv_bytes(header: Sequence[str], rows: Rows) -> bytes:
    return "".join(csv_lines(header, rows)).encode()


def csv_response(filename: str, header: Sequence[str], rows: Rows) -> StreamingHttpResponse:
    """A download that is written as it is sent, so `rows` may be long."""
    headers = {"Content-Disposition": str(content_disposition_header(as_attachment=True, filename=filename))}
    return StreamingHttpResponse(csv_lines(header, rows), content_type="text/csv; charset=utf-8", headers=headers)
