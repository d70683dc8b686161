from django.http import HttpRequest, HttpResponse

from annotator.guidance.models import Policy
from annotator.projects.access import project_for
from annotator.projects.pages import render_project_page


def region_queue(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id)
    return render_project_page(request, project, "guidance/regions.html", selectors=Policy.Selector.choices)
