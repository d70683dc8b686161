"""A project's layers and labels as a lead sees them: with the retired ones, and the scans that are unreviewed."""

import hashlib
from typing import Any

from annotator.annotation.unreviewed import scans_without, unreviewed_scans
from annotator.projects.models import Project
from imaging.layers import main_layers
from imaging.meanings import MEANINGS

LABEL_FIELDS = ("value", "name", "color", "role", "retired", "merged_into")


def list_layers(project: Project) -> dict[str, Any]:
    """`state` changes whenever anything in `layers` does."""
    layers = [
        {
            "id": layer.id,
            "name": layer.name,
            "recipe": layer.recipe.name,
            "within": layer.within,
            "retired": row.retired,
            "labels": [{field: getattr(label, field) for field in LABEL_FIELDS} for label in row.labels.all()],
        }
        for row, layer in project.all_layers.items()
    ]
    return {"layers": layers, "state": hashlib.sha256(repr(layers).encode()).hexdigest()[:16]}


def meaning_title(role: str) -> str:
    return f"{meaning.title} ({meaning.scheme} {meaning.code})" if (meaning := MEANINGS.get(role)) else "none"


def list_unreviewed(project: Project) -> list[dict[str, Any]]:
    """The finished work that lacks a label, or with `value` None a whole layer."""
    groups: list[tuple[str, int | None, str, set[int]]] = []
    for layer in project.layers:
        if layer in main_layers(project.layers):
            groups.append((layer.name, None, "", set(scans_without(project, layer).values_list("pk", flat=True))))
        by_value = unreviewed_scans(project, layer)
        groups += [(layer.name, label.value, label.name, by_value.get(label.value, set())) for label in layer.labels]
    groups = [group for group in groups if group[-1]]
    names = dict(project.scans.values_list("pk", "name")) if groups else {}
    return [
        {
            "layer": layer_name,
            "value": value,
            "label": label_name,
            "scans": [{"id": pk, "name": names[pk]} for pk in sorted(scan_ids & names.keys())],
        }
        for layer_name, value, label_name, scan_ids in groups
    ]
