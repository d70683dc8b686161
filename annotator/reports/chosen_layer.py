"""Which layer a page or a command is about."""

from annotator.projects.models import Project
from imaging.layers import Layer, main_layers


def chosen_layer(project: Project, name: str | None) -> Layer:
    """The layer asked for, or else the first main one."""
    return project.layer(name) if name else main_layers(project.layers)[0]
