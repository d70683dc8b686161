"""Who may reach a project. Strangers get 404, so they learn nothing; members with too low a role get 403."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from annotator.accounts.access import user_of
from annotator.accounts.models import User
from annotator.projects.models import Project, Role


def role_in(project: Project, user: User) -> Role | None:
    if user.is_superuser:
        return Role.LEAD
    role = project.memberships.filter(user=user).values_list("role", flat=True).first()
    return None if role is None else Role(role)


def require_role(request: HttpRequest | Request, project: Project, needed: Role = Role.READER) -> Role:
    role = role_in(project, user_of(request))
    if role is None:
        raise Http404
    if role < needed:
        raise PermissionDenied(f"Only a project's {needed.label.lower()} may do this.")
    return role


def project_for(request: HttpRequest | Request, project_id: int, needed: Role = Role.READER) -> Project:
    project = get_object_or_404(Project, pk=project_id)
    require_role(request, project, needed)
    return project
