from collections.abc import Sequence

from django.db import transaction

from annotator.accounts.models import User
from annotator.projects.models import Project, Protocol, Role
from imaging.errors import InputError
from imaging.layers import Layer


def check_name(name: str, *, of: Project | None = None) -> str:
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise InputError("A project's name has 1 to 100 characters.")
    if Project.objects.filter(name__iexact=name).exclude(pk=of.pk if of else 0).exists():
        raise InputError(f"There is already a project called {name!r}.")
    return name


@transaction.atomic
def create_project(name: str, layers: Sequence[Layer], *, lead: User | None = None, **options: object) -> Project:
    project = Project.objects.create(
        name=check_name(name), layer_definitions=[layer.to_json() for layer in layers], **options
    )
    if lead:
        project.memberships.create(user=lead, role=Role.LEAD)
    return project


def project_named(name: str) -> Project:
    project = Project.objects.filter(name__iexact=name.strip()).first()
    if project is None:
        known = ", ".join(Project.objects.values_list("name", flat=True)[:20]) or "none yet"
        raise InputError(f"There is no project called {name!r}. Projects: {known}.")
    return project


def lock_project(project: Project) -> Project:
    """A fresh copy of the project, with other writers held off until the transaction ends."""
    return Project.objects.select_for_update(no_key=True).get(pk=project.pk)


@transaction.atomic
def revise_protocol(project: Project, *, text: str, author: User | None) -> Protocol:
    latest = lock_project(project).protocols.first()
    if latest and latest.text == text:
        return latest
    return project.protocols.create(version=latest.version + 1 if latest else 1, text=text, author=author)
