from django.http import HttpRequest, HttpResponse

from annotator.exports.manifest import exportable
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.pages import render_project_page
from imaging.writers.formats import FORMATS


def export(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id, Role.LEAD)
    complete, partly = exportable(project)
    counts = {"finished": len(complete), "partly_confirmed": len(partly)}
    return render_project_page(request, project, "exports/export.html", formats=FORMATS, **counts)
