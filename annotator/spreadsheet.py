"""Writing CSV that a spreadsheet opens without running any of it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from imaging.cells import inert

Rows = Iterable[Sequence[object]]


def csv_lines(header: Sequence[str], rows: Rows) -> Iterator[str]:
    """One line at a time, with None as an empty cell."""
    return map(_line, chain([header], rows))


def _line(row: Sequence[object]) -> str:
    """Numbers stay numbers, even negative ones."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(inert(x) if isinstance(x, str) else x for x in row)
    return line.getvalue()


def csv_bytes(header: Sequence[str], rows: Rows) -> bytes:
    return "".join(csv_lines(header, rows)).encode()


def csv_for_excel(header: Sequence[str], rows: Rows) -> bytes:
    """Excel takes a file for UTF-8 only after a byte order mark. Some programs trip over it, so ASCII has none."""
    text = "".join(csv_lines(header, rows))
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def csv_response(filename: str, header: Sequence[str], rows: Rows) -> StreamingHttpResponse:
    """A download that is written as it is sent, so `rows` may be long."""
    headers = {"Content-Disposition": str(content_disposition_header(as_attachment=True, filename=filename))}
    return StreamingHttpResponse(csv_lines(header, rows), content_type="text/csv; charset=utf-8", headers=headers)
