"""Who may reach a project. Strangers get 404, so they learn nothing; members with too low a role get 403."""

import re

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from annotator.accounts.access import user_of
from annotator.accounts.models import User
from annotator.projects.models import Project, Role
from annotator.projects.services import require_active

# What may be asked of an archived project besides reading it: taking things out, and deciding who has it.
IN_ARCHIVE = re.compile(
    r"(POST|DELETE) api/projects/\d+/(exports|reports|invitations)/(\d+/)?"
    r"|POST api/projects/\d+/(comparisons|diagnosis/table|pacs/\d+/send)/"
    r"|POST api/(readings/\d+/burden|jobs/\d+/cancel)/"
    r"|(PUT|DELETE) api/projects/\d+/(archive/|membership/|members/\d+/)"
    r"|DELETE api/projects/\d+/(imports/\d+/)?"
)


def role_in(project: Project, user: User) -> Role | None:
    if user.is_superuser:
        return Role.LEAD
    role = project.memberships.filter(user=user).values_list("role", flat=True).first()
    return None if role is None else Role(role)


def would_change(request: HttpRequest | Request, project: Project) -> bool:
    """A project that the path does not name, such as a classifier's outside test set, is only read."""
    if request.method in SAFE_METHODS or IN_ARCHIVE.fullmatch(f"{request.method} {request.path_info[1:]}"):
        return False
    return not request.resolver_match or request.resolver_match.kwargs.get("project_id", project.pk) == project.pk


def require_role(request: HttpRequest | Request, project: Project, needed: Role = Role.READER) -> Role:
    """Every request for a project or a part of one passes here, so this also keeps an archived one as it is."""
    role = role_in(project, user_of(request))
    if role is None:
        raise Http404
    if role < needed:
        raise PermissionDenied(f"Only a project's {needed.label.lower()} may do this.")
    if would_change(request, project):
        require_active(project)
    return role


def project_for(request: HttpRequest | Request, project_id: int, needed: Role = Role.READER) -> Project:
    project = get_object_or_404(Project, pk=project_id)
    require_role(request, project, needed)
    return project
