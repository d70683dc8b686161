from django.http import Http404, HttpRequest, HttpResponse

from annotator.annotation.truth import confirmed_layers
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.pages import render_project_page
from annotator.reports.chosen_layer import chosen_layer
from annotator.reports.validation.api import report_for
from annotator.reports.validation.storing import PAGE, open_report
from imaging.errors import InputError

# A report carries its own styles and pictures, and nothing else.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def dashboard(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id)
    try:
        layer = chosen_layer(project, request.GET.get("layer"))
    except InputError as error:
        raise Http404 from error
    return render_project_page(request, project, "reports/dashboard.html", shown_layer=layer)


def reports(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id, Role.LEAD)
    confirmed, name = confirmed_layers(project), "reading__reader__username"
    readers = confirmed.exclude(reading__reader=None).order_by(name).values_list(name, flat=True)
    context = {"readers": readers.distinct(), "has_masks": confirmed.exists(), "layer": chosen_layer(project, None)}
    context["has_classical"] = any(each.recipe.first_proposer for each in project.layers)
    return render_project_page(request, project, "reports/reports.html", **context)


def report(request: HttpRequest, project_id: int, report_id: int) -> HttpResponse:
    found = report_for(request, project_id, report_id)
    with open_report(found) as archive:
        audit(Action.VIEWED, f"Viewed report {found.pk}", project=found.project)
        return HttpResponse(archive.read(PAGE), headers={"Content-Security-Policy": REPORT_POLICY})
