from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotator.projects.access import project_for, require_role
from annotator.projects.models import Project, Role


def render_project_page(request: HttpRequest, project: Project, template: str, **context: Any) -> HttpResponse:
    """Render a template that extends `project.html`."""
    role = require_role(request, project)
    context |= {"project": project, "is_lead": role >= Role.LEAD, "is_reviewer": role >= Role.REVIEWER}
    return render(request, template, context)


def plain_project_page(request: HttpRequest, project_id: int, template: str, role: Role = Role.READER) -> HttpResponse:
    """The view of any page that fetches its content from the API; give `template` and `role` in the URL map."""
    return render_project_page(request, project_for(request, project_id, role), template)
