"""Writing to the audit log."""

from django.db.models import Model
from django.http import HttpRequest
from rest_framework.request import Request

from annotator.audit.models import Action, Event

RECORDED = "contourloop.audited"


def audit(
    request: HttpRequest | Request | None,
    action: Action,
    text: str,
    *,
    project: Model | None = None,
    scan: Model | None = None,
) -> None:
    """Record an event, in place of the plainer one that the middleware would write. A command has no `request`.

    `text` is kept for good, so it must hold no patient's name.
    """
    subject = {"project_id": project.pk if project else None, "scan_id": scan.pk if scan else None}
    Event.objects.create(user_id=request.user.pk if request else None, action=action, text=text, **subject)
    if request:
        request.META[RECORDED] = True
