"""Finding the project that a command names."""

from typing import TYPE_CHECKING

from annotator.command_line import open_installation

if TYPE_CHECKING:
    from annotator.projects.models import Project


def open_project(name: str) -> "Project":
    """Open the installation, and find a project in it."""
    open_installation()
    from annotator.projects.services import project_named

    return project_named(name)
