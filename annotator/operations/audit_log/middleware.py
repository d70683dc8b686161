"""Saying who acts in a request, recording who sees a scan, and noticing a change or download that wrote no event."""

import logging
import re
from collections.abc import Callable
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch

from annotator.annotation.models import Reading
from annotator.audit.models import Action, Source
from annotator.audit.recording import acting, audit, forget_repeats, repeated
from annotator.projects.models import Project
from annotator.scans.models import Scan

logger = logging.getLogger(__name__)
unaudited = logging.getLogger("annotator.unaudited")  # Whatever it is told fails a test.

# These need no event, though they are sent by POST or PUT: they ask for help, or report time, or carry part of a file.
UNREMARKABLE = re.compile(r"/(assist|next|work|seen|parts|preview)/")
SCAN = "api/scans/<int:scan_id>/"


def caller(request: HttpRequest) -> tuple[int | None, Source]:
    return request.user.pk, Source.TOKEN if getattr(request, "auth", None) else Source.BROWSER


def scan_numbered(scan_id: int) -> Scan | None:
    return Scan.objects.filter(pk=scan_id).only("project").first()


def record_view(request: HttpRequest, match: ResolverMatch) -> None:
    """Every route that names a scan or a reading counts, so that no new one can show either unrecorded."""
    ids = match.kwargs
    if "reading_id" in ids and not repeated("read", ids["reading_id"]):
        reading = Reading.objects.filter(pk=ids["reading_id"]).select_related("scan", "reader").first()
        if reading and reading.reader_id != request.user.pk:
            whose = f"by {reading.reader}" if reading.reader else reading.source
            audit(Action.VIEWED, f"Viewed reading {reading.pk} ({whose})", scan=reading.scan)
        elif reading:
            record_scan_view(reading.scan_id)
    elif match.route == f"{SCAN}voxels/":
        # The viewer fetches a few slices of the next scan, which nobody may ever see. A script may fetch them all.
        if not repeated("fetched", ids["scan_id"]):
            audit(Action.FETCHED, "Fetched images of the scan", scan=scan_numbered(ids["scan_id"]))
    elif "scan_id" in ids and match.route != SCAN:  # That one tells only its size, and what the worklist does.
        record_scan_view(ids["scan_id"])


def record_scan_view(scan_id: int) -> None:
    if not repeated("viewed", scan_id):
        repeated("fetched", scan_id)  # Its images follow, and need no event of their own.
        audit(Action.VIEWED, "Viewed the scan", scan=scan_numbered(scan_id))


def record_unaudited(method: str | None, match: ResolverMatch, action: Action) -> None:
    """The route stands in for the address, which may hold a secret."""
    ids: dict[str, Any] = {name: value for name, value in match.kwargs.items() if name.endswith("_id")}
    what = f"{method} /" + re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(ids.get(part[1], "*")), match.route)
    scan = Scan.objects.filter(readings=ids["reading_id"]).first() if "reading_id" in ids else None
    project = Project(pk=ids["project_id"]) if "project_id" in ids else None
    audit(action, what, project=project, scan=scan or scan_numbered(ids.get("scan_id", 0)))
    unaudited.error("%s wrote no audit event.", what)


def record(request: HttpRequest, response: HttpResponse, *, audited: bool) -> None:
    match = request.resolver_match
    if match is None or request.method in ("HEAD", "OPTIONS"):
        return
    # A page answers a form that it has taken with a redirect, and one that it has refused with itself.
    is_form = request.method == "POST" and not match.route.startswith("api/")
    if (response.status_code == 302) != is_form or not request.user.is_authenticated:
        return
    if request.method == "GET" or match.route == f"{SCAN}readings/":
        record_view(request, match)
    elif not audited and not UNREMARKABLE.search(match.route):
        record_unaudited(request.method, match, Action.DELETED if request.method == "DELETE" else Action.CHANGED)
    if not audited and response.get("Content-Disposition", "").startswith("attachment"):
        record_unaudited(request.method, match, Action.EXPORTED)


def audit_requests(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        with acting(lambda: caller(request)) as actor:
            response = get_response(request)
            try:
                if response.status_code < 400:
                    record(request, response, audited=actor.audited)
                elif response.status_code >= 500:
                    forget_repeats()
            except (DatabaseError, InterfaceError):
                # What was asked for has been done, and the answer must say so.
                logger.exception("A request could not be audited.")
                forget_repeats()
        return response

    return middleware
