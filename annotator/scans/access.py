from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from annotator.projects.access import require_role
from annotator.projects.models import Role
from annotator.scans.models import Scan


def scan_for(request: HttpRequest | Request, scan_id: int, needed: Role = Role.READER) -> Scan:
    scan = get_object_or_404(Scan.objects.select_related("project", "patient"), pk=scan_id)
    require_role(request, scan.project, needed)
    return scan
