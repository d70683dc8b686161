"""Changing a layer's labels. Stored masks keep their values, and are read with the labels as they are now."""

from collections.abc import Sequence

from django.db.models import Max, Q, QuerySet

from annotator.administration.layer_changes import changing_layers
from annotator.annotation.unreviewed import withdraw_absence
from annotator.projects.models import Project, ProjectLabel
from annotator.projects.services import unused_color
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import MAX_LABEL


def labels_of(layer: Layer) -> QuerySet[ProjectLabel]:
    return ProjectLabel.objects.filter(layer=layer.id)


def label_row(layer: Layer, value: int, *, retired_too: bool = False) -> ProjectLabel:
    row = labels_of(layer).filter(value=value, merged_into=None).first()
    if row is None:
        raise InputError(f"The layer {layer.name} has no label {value}.")
    if row.retired and not retired_too:
        raise InputError(f"The label {row.name} is retired; restore it first.")
    return row


def save_label(layer: Layer, row: ProjectLabel) -> None:
    others = labels_of(layer).filter(retired=False).exclude(value=row.value)
    if not row.retired and row.name.casefold() in {other.name.casefold() for other in others}:
        raise InputError(f"The layer {layer.name} already has a label called {row.name}.")
    if row.retired and not others.exists():
        raise InputError("A layer needs at least one label. Retire the layer instead.")
    row.save()


def add_label(
    project: Project, layer: Layer, *, name: str, color: str = "", role: str = "", value: int | None = None
) -> int:
    """Returns its value. What is confirmed so far is unreviewed for it; see `annotation.unreviewed`."""
    with changing_layers(project):
        taken = set(labels_of(layer).values_list("value", flat=True))
        value = value or min(set(range(1, MAX_LABEL + 2)) - taken)
        if value > MAX_LABEL:
            raise InputError(f"A layer may have {MAX_LABEL} labels, counting those retired or merged.")
        if value in taken:
            raise InputError(f"The value {value} belongs to another label of {layer.name}, present or former.")
        position = labels_of(layer).aggregate(last=Max("position"))["last"] + 1
        color = color or unused_color(label.color for each in project.layers for label in each.labels)
        save_label(
            layer, ProjectLabel(layer_id=layer.id, value=value, name=name, color=color, role=role, position=position)
        )
    return value


def change_label(
    project: Project,
    layer: Layer,
    value: int,
    *,
    name: str | None = None,
    color: str | None = None,
    role: str | None = None,
) -> None:
    """What is None stays as it is, except that a new name drops the coded meaning unless `role` gives it again."""
    with changing_layers(project):
        row = label_row(layer, value, retired_too=True)
        renamed = name is not None and name.casefold() != row.name.casefold()
        row.role = role if role is not None else "" if renamed else row.role
        row.name, row.color = name or row.name, color or row.color
        save_label(layer, row)


def merge_label(project: Project, layer: Layer, value: int, *, into: int) -> None:
    """Its voxels become the other label's, for good."""
    with changing_layers(project):
        if label_row(layer, value) == label_row(layer, into):
            raise InputError("A label cannot be merged into itself.")
        labels_of(layer).filter(Q(value=value) | Q(merged_into=value)).update(retired=True, merged_into=into)


def set_label_retired(project: Project, layer: Layer, value: int, retired: bool) -> None:
    """Its voxels count as background until it is restored. Slices saved meanwhile are then unreviewed for it."""
    with changing_layers(project):
        row = label_row(layer, value, retired_too=True)
        if row.retired and not retired:
            withdraw_absence(layer, labels_of(layer).filter(Q(value=value) | Q(merged_into=value)))
        row.retired = retired
        save_label(layer, row)


def order_labels(project: Project, layer: Layer, values: Sequence[int]) -> None:
    with changing_layers(project):
        if sorted(values) != sorted(project.layer_by_id(layer.id).values):
            raise InputError(f"Name each label of {layer.name} once.")
        for position, value in enumerate(values):
            labels_of(layer).filter(value=value).update(position=position)
