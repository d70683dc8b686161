"""Auditing every request that shows a scan, changes anything or downloads a file, so that no view can forget to."""

import logging
from collections.abc import Callable
from typing import Any

from django.core.cache import cache
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse

from annotator.annotation.models import Reading
from annotator.audit.models import Action, Event, Source
from annotator.audit.recording import acting
from annotator.jobs.models import Job
from annotator.operations.audit_log.wording import REPEATED, event_of
from annotator.scans.models import Scan

logger = logging.getLogger(__name__)

# A reader fetches and saves several times a second. The reading's own history has every save.
REPEAT_SECONDS = 600


def subject_of(ids: dict[str, Any]) -> dict[str, Any]:
    """The project and scan that a path's parameters name."""
    if "reading_id" in ids:
        scans = Scan.objects.filter(pk__in=Reading.objects.filter(pk=ids["reading_id"]).values("scan"))
    elif "scan_id" in ids:
        scans = Scan.objects.filter(pk=ids["scan_id"])
    elif "job_id" in ids:
        return dict(Job.objects.filter(pk=ids["job_id"]).values("project_id").first() or {})
    else:
        return {"project_id": ids.get("project_id")}
    return dict(zip(("project_id", "scan_id"), scans.values_list("project", "pk").first() or (), strict=False))


def record(request: HttpRequest, response: HttpResponse) -> None:
    match = request.resolver_match
    if match is None or not request.user.is_authenticated:
        return
    download = response.get("Content-Disposition", "").startswith("attachment")
    event = event_of(request.method or "", match.route, request.path, download=download)
    if event is None:
        return
    action, text = event
    once = action == Action.VIEWED or text in REPEATED
    key = f"audit:{request.user.pk}:{action}:{match.kwargs.get('scan_id')}:{match.kwargs.get('reading_id')}"
    if once and key in cache:
        return
    Event.objects.create(user_id=request.user.pk, action=action, text=text, **subject_of(match.kwargs))
    if once:
        cache.set(key, True, REPEAT_SECONDS)


def caller(request: HttpRequest) -> tuple[int | None, Source]:
    return request.user.pk, Source.TOKEN if getattr(request, "auth", None) else Source.BROWSER


def audit_requests(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        with acting(
            lambda: (request.user.pk, Source.TOKEN if getattr(request, "auth", None) else Source.BROWSER)
        ) as actor:
            response = get_response(request)
        if not actor.audited and (response.status_code < 300 or response.status_code == 304):
            try:
                record(request, response)
            except (DatabaseError, InterfaceError):
                # What was asked for has been done, and the answer must say so.
                logger.exception("A request by user %s could not be audited.", request.user.pk)
        return response

    return middleware
