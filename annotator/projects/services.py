from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from django.db import transaction

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.projects.models import DeletedProject, Project, ProjectLabel, ProjectLayer, Protocol, Role
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.recipes import GENERAL

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#e69f00", "#cc79a7", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#56b4e9")


def unused_color(used: Iterable[str]) -> str:
    """Or else the least used."""
    counts = Counter(color.lower() for color in used)
    return min(PALETTE, key=lambda color: counts[color])


def check_name(name: str, *, of: Project | None = None) -> str:
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise InputError("A project's name has 1 to 100 characters.")
    if Project.objects.filter(name__iexact=name).exclude(pk=of.pk if of else 0).exists():
        raise InputError(f"There is already a project called {name!r}.")
    return name


def check_nesting(layers: Sequence[Layer]) -> None:
    within = {layer.name: layer.within for layer in layers}
    for layer in layers:
        path = [layer.name]
        while outer := within[path[-1]]:
            if outer not in within:
                raise InputError(f"The layer {path[-1]} cannot lie within {outer!r}, since there is no such layer.")
            if outer in path:
                raise InputError(f"The layer {outer} cannot lie within itself, directly or through others.")
            path.append(outer)
    if repeated := [
        recipe for recipe, count in Counter(each.recipe for each in layers).items() if count > 1 and recipe != GENERAL
    ]:
        raise InputError(f"Only one layer may have the recipe {repeated[0].name}.")


def create_layer(project: Project, layer: Layer, position: int) -> ProjectLayer:
    row = project.layer_rows.create(name=layer.name, position=position, recipe=layer.recipe.name)
    ProjectLabel.objects.bulk_create(
        ProjectLabel(layer=row, position=place, **asdict(label)) for place, label in enumerate(layer.labels)
    )
    return row


@transaction.atomic
def create_project(name: str, layers: Sequence[Layer], *, lead: User | None = None, **options: object) -> Project:
    check_nesting(layers)
    project = Project.objects.create(name=check_name(name), **options)
    # A restored database counts on from its highest row, so it may offer a number that the audit log goes by.
    while DeletedProject.objects.filter(pk=project.pk).exists():
        project.delete()
        project.save()
    rows = {layer.name: create_layer(project, layer, position) for position, layer in enumerate(layers)}
    for layer in layers:
        if layer.within:
            project.layer_rows.filter(name=layer.name).update(within=rows[layer.within])
    if lead:
        project.memberships.create(user=lead, role=Role.LEAD)
    audit(Action.CHANGED, f"Created the project {project.name!r}, with the layers {', '.join(rows)}", project=project)
    return project


def project_named(name: str) -> Project:
    project = Project.objects.filter(name__iexact=name.strip()).first()
    if project is None:
        known = ", ".join(Project.objects.values_list("name", flat=True)[:20]) or "none yet"
        raise InputError(f"There is no project called {name!r}. Projects: {known}.")
    return project


class Archived(InputError):
    """The same request may succeed later."""


def require_active(project: Project) -> None:
    if project.archived:
        raise Archived(f"The project {project.name} is archived, so nothing in it changes. A lead can unarchive it.")


def lock_project(project: Project) -> Project:
    """A fresh copy of the project, with other writers held off until the transaction ends."""
    return Project.objects.select_for_update(no_key=True).get(pk=project.pk)


@transaction.atomic
def revise_protocol(project: Project, *, text: str, author: User | None, based_on: int | None = None) -> Protocol:
    """`based_on` is the version that the author edited, or 0 for none."""
    latest = lock_project(project).protocols.first()
    if latest and latest.text == text:
        nothing_to_audit()
        return latest
    if latest and based_on not in (None, latest.version):
        raise InputError(f"Someone has saved version {latest.version} meanwhile. Copy your text, and reload to see it.")
    version = latest.version + 1 if latest else 1
    audit(Action.CHANGED, f"Saved version {version} of the labelling protocol", project=project)
    return project.protocols.create(version=version, text=text, author=author)
