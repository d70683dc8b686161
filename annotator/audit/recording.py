"""Writing to the audit log."""

from django.http import HttpRequest
from rest_framework.request import Request

from annotator.accounts.models import User
from annotator.audit.models import Action, Event
from annotator.projects.models import Project
from annotator.scans.models import Scan

RECORDED = "contourloop.audited"


def audit(
    request: HttpRequest | Request | None,
    action: Action,
    text: str,
    *,
    project: Project | None = None,
    scan: Scan | None = None,
) -> None:
    """Record an event, in place of the plainer one that the middleware would write. A command has no `request`.

    `text` is kept for good, so it must hold no patient's name.
    """
    user = request.user if request and isinstance(request.user, User) else None
    Event.objects.create(user=user, action=action, text=text, project=scan.project if scan else project, scan=scan)
    if request:
        request.META[RECORDED] = True
