"""Finding the project that a command names."""

from typing import TYPE_CHECKING

import click

from annotator.command_line import open_installation

if TYPE_CHECKING:
    from annotator.projects.models import Project

# The commands that an archived project allows: reading it, taking things out, and deciding who has it.
IN_ARCHIVE = {
    *("segment", "simulate", "export", "report", "compare", "burden", "model list", "model export"),
    *("layer list", "label unreviewed", "project archive", "project unarchive", "project leave", "project delete"),
}


def running_command() -> str:
    context, words = click.get_current_context(), []
    while context.parent:
        words.append(context.info_name or "")
        context = context.parent
    return " ".join(reversed(words)) or context.command.name or ""


def find_project(name: str) -> "Project | None":
    """Open the installation, and look for a project in it. Refuses an archived one to a command that changes it."""
    open_installation()
    from annotator.projects.models import Project
    from annotator.projects.services import require_active

    project = Project.objects.filter(name__iexact=name.strip()).first()
    if project and project.archived and running_command() not in IN_ARCHIVE:
        require_active(project)
    return project


def open_project(name: str) -> "Project":
    project = find_project(name)
    from annotator.projects.services import project_named

    return project or project_named(name)
