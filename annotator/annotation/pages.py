from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie

from annotator.accounts.access import account_key, user_of
from annotator.annotation.access import reading_for
from annotator.annotation.serializers import ReadingSummarySerializer
from annotator.annotation.showing import default_reading, readings_on_offer
from annotator.projects.access import require_role
from annotator.projects.models import Role
from annotator.scans.access import scan_for
from annotator.scans.serializers import ScanSerializer

# What main.js imports, directly or not. Naming them in the page lets the browser fetch them all at once.
FIRST_MODULES = [
    *(f"js/lib/{name}.js" for name in ("actions", "api", "dom", "pause", "wording")),
    *(f"js/viewer/{name}.js" for name in ("viewer", "scene", "pane", "painter", "settings", "voxels", "wording")),
    *(f"js/viewer/core/{name}.js" for name in ("edit", "pen", "progress", "seen", "undo", "marks", "runs")),
    *(f"js/viewer/core/{name}.js" for name in ("geometry", "plane", "outline", "shading", "windows", "chunks")),
    *(f"js/viewer/{name}.js" for name in ("sequence", "preferences", "core/difference")),
]


def number_in(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


@never_cache
@ensure_csrf_cookie
def viewer(request: HttpRequest, scan_id: int) -> HttpResponse:
    """`?reading=N` shows that reading and `?reading=mine` the user's own; `?slice=K` opens at slice index K."""
    scan, user = scan_for(request, scan_id), user_of(request)
    role = require_role(request, scan.project)
    on_offer = readings_on_offer(scan, user, role)
    shown = None if "reading" in request.GET else default_reading(scan, user, on_offer)
    if (reading_id := number_in(request, "reading")) is not None:
        shown = reading_for(request, reading_id)
        if shown.scan_id != scan.pk:
            raise Http404
    if scan.project.archived:  # No reading can be opened there, so one is shown as it is.
        shown = shown or scan.readings.filter(reader=user).first() or next(iter(on_offer), None)
    elif shown and shown.reader_id == user.pk:
        shown = None
    details, wanted_slice = ScanSerializer(scan).data, number_in(request, "slice")
    start = {
        "scan": details,
        "readings": ReadingSummarySerializer(on_offer, many=True, context={"user": user}).data,
        "other_reading": shown.pk if shown else None,
        "slice": details["opening_slice"] if wanted_slice is None else min(wanted_slice, scan.slices - 1),
        "is_reviewer": role >= Role.REVIEWER,
        "layers_revision": scan.project.layers_revision,
        "owner": account_key(user),
    }
    context = {"scan": scan, "project": scan.project, "start": start, "first_modules": FIRST_MODULES}
    return render(request, "viewer/viewer.html", context)
