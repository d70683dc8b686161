from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotator.accounts.access import require_administrator
from annotator.pacs.queueing import unsent_layers
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from annotator.projects.pages import render_project_page


def servers(request: HttpRequest) -> HttpResponse:
    require_administrator(request)
    return render(request, "pacs/servers.html", {"projects": Project.objects.only("name")})


def project_pacs(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id, Role.LEAD)
    allowed = [(server, len(unsent)) for server, unsent in unsent_layers(project, project.pacs_servers.all()).items()]
    return render_project_page(request, project, "pacs/project.html", servers=allowed)
