"""Steps that several apps' migrations share. Released migrations run them, so what they do must never change."""

from collections.abc import Callable
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.migrations.operations.base import Operation


def convert_rows(convert: Callable[[Apps], object]) -> Operation:
    def run(apps: Apps, schema_editor: Any) -> None:
        convert(apps)
        # PostgreSQL alters no table while checks of its foreign keys are pending.
        schema_editor.connection.check_constraints()

    return migrations.RunPython(run)


def layer_name_to_row(app: str, model: str, to_project: str, related_name: str = "+") -> list[Operation]:
    """Turn a model's `layer` from a name into a foreign key. Constraints that name it must be removed first."""

    def link(apps: Apps) -> None:
        rows = apps.get_model(app, model).objects
        for layer in apps.get_model("projects", "ProjectLayer").objects.all():
            rows.filter(layer_name=layer.name, **{to_project: layer.project_id}).update(layer=layer)

    def key(*, null: bool) -> models.ForeignKey:
        return models.ForeignKey("projects.projectlayer", models.CASCADE, related_name=related_name, null=null)

    return [
        migrations.RenameField(model, "layer", "layer_name"),
        migrations.AddField(model, "layer", key(null=True)),
        convert_rows(link),
        migrations.RemoveField(model, "layer_name"),
        migrations.AlterField(model, "layer", key(null=False)),
    ]
