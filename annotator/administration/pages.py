from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotator.accounts.access import user_of
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.layers import PRESETS


def projects(request: HttpRequest) -> HttpResponse:
    visible = Project.objects.visible_to(user_of(request)).annotate(
        scan_count=Count("scans", filter=~Q(scans__status=Scan.Status.EXCLUDED)),
        finished_count=Count("scans", filter=Q(scans__status=Scan.Status.FINISHED)),
    )
    presets = {name: [layer.to_json() for layer in layers] for name, layers in PRESETS.items()}
    context = {"projects": visible.order_by("name"), "presets": presets}
    return render(request, "projects/list.html", context | {"has_demo": any(p.synthetic for p in visible)})
