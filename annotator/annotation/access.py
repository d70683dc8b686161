"""Who may see or change a reading."""

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from annotator.accounts.access import user_of
from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.projects.access import require_role
from annotator.projects.models import Role
from annotator.scans.models import Scan


def visible_readings(scan: Scan, user: User, role: Role) -> QuerySet[Reading]:
    """In a blinded project a reader sees only their own."""
    blinded = scan.project.readers_per_scan > 1 and role < Role.REVIEWER
    return scan.readings.filter(reader=user) if blinded else scan.readings.all()


def reading_for(request: HttpRequest | Request, reading_id: int) -> Reading:
    reading = get_object_or_404(Reading.objects.select_related("scan__project", "scan__patient"), pk=reading_id)
    role = require_role(request, reading.scan.project)
    visible = visible_readings(reading.scan, user_of(request), role).filter(pk=reading_id)
    if reading.reader_id != request.user.pk and not visible.exists():
        raise Http404
    return reading


def own_reading_for(request: HttpRequest | Request, reading_id: int) -> Reading:
    reading = reading_for(request, reading_id)
    if reading.reader_id != request.user.pk:
        raise PermissionDenied("Only its reader may change a reading.")
    return reading
