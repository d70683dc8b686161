from django.http import Http404, HttpRequest, HttpResponse

from annotator.annotation.models import Reading
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.pages import render_project_page
from annotator.reports.dashboard.summary import shown_layer
from annotator.reports.validation.api import report_for
from annotator.reports.validation.storing import PAGE, open_report
from imaging.errors import InputError

# A report carries its own styles and pictures, and nothing else.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def dashboard(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id)
    try:
        layer = shown_layer(project, request.GET.get("layer"))
    except InputError as error:
        raise Http404 from error
    return render_project_page(request, project, "reports/dashboard.html", shown_layer=layer)


def reports(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id, Role.LEAD)
    begun = Reading.objects.filter(scan__project=project, confirmed_slices__gt=0)
    readers = begun.exclude(reader=None).order_by("reader__username").values_list("reader__username", flat=True)
    context = {"readers": readers.distinct(), "has_masks": begun.exists(), "layer": shown_layer(project, None)}
    return render_project_page(request, project, "reports/reports.html", **context)


def report(request: HttpRequest, project_id: int, report_id: int) -> HttpResponse:
    with open_report(report_for(request, project_id, report_id)) as archive:
        return HttpResponse(archive.read(PAGE), headers={"Content-Security-Policy": REPORT_POLICY})
