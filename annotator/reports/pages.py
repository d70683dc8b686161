from django.http import Http404, HttpRequest, HttpResponse

from annotator.projects.access import project_for
from annotator.projects.pages import render_project_page
from annotator.reports.dashboard.summary import shown_layer
from imaging.errors import InputError


def dashboard(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id)
    try:
        layer = shown_layer(project, request.GET.get("layer"))
    except InputError as error:
        raise Http404 from error
    return render_project_page(request, project, "reports/dashboard.html", shown_layer=layer)
