import re
from typing import Any

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from annotator.migrating import convert_rows


# Renaming a preset's label used to leave its coded meaning on it. One is kept only if the name bears it out.
NAMED_AS = {
    "right_lung": r"\bright|\brt?\b|rechts|droit|derech|destr",
    "left_lung": r"\bleft|\blt?\b|links|gauche|izquierd|sinistr",
    "ground_glass": r"glass|gg[on]|milchglas|verre|vidrio|vetro",
    "consolidation": r"[ck]onsolid|condensation",
    "effusion": r"effusion|fluid|erguss|panchement|derrame|versamento",
}
NAMED_OTHERWISE = r"lob[eo]|lóbulo|lappen|segment|p[eé]ri[ck]ard|p[eé]riton|abdom|ascit"
# Exports used to code the other labels of these layers by the layer's name.
PLAIN_ROLES = {"lungs": "lung", "lung_lesions": "lesion"}


def role_of(label: dict[str, Any], recipe: str) -> str:
    role, name = label.get("role", ""), label["name"].lower()
    of_a_place = role in ("right_lung", "left_lung", "effusion")
    if role in NAMED_AS and re.search(NAMED_AS[role], name) and not (of_a_place and re.search(NAMED_OTHERWISE, name)):
        return role
    return PLAIN_ROLES.get(recipe, "")


def recipe_of(layer: dict[str, Any], names: list[str]) -> str:
    """Names used to decide this. A layer called lesions is of the chest only if something else says so."""
    if layer["name"] == "lesions" and ("lungs" in names or any(role_of(label, "") for label in layer["labels"])):
        return "lung_lesions"
    return "lungs" if layer["name"] == "lungs" else "general"


def make_rows(apps: Apps) -> None:
    for project in apps.get_model("projects", "Project").objects.order_by("pk"):
        names, rows = [layer["name"] for layer in project.layer_definitions], {}
        for position, layer in enumerate(project.layer_definitions):
            name, recipe = layer["name"], recipe_of(layer, names)
            model = project.chosen_models.get(name, "fast")
            if recipe == "general" and model in ("threshold", "fuzzy-connectedness", "fargs", "rilml"):
                recipe = "lung_lesions"
            rows[name] = project.layer_rows.create(name=name, position=position, recipe=recipe, model=model)
            for place, label in enumerate(layer["labels"]):
                details = {key: label[key] for key in ("value", "name", "color")}
                rows[name].labels.create(position=place, role=role_of(label, recipe), **details)
        if "lungs" in rows:
            project.layer_rows.filter(name="lesions").update(within=rows["lungs"])


class Migration(migrations.Migration):
    dependencies = [("projects", "0002_choice_of_model")]

    operations = [
        migrations.AddField(
            model_name="project",
            name="archived",
            field=models.BooleanField(default=False, help_text="Its scans, masks and models no longer change."),
        ),
        migrations.AddField(
            model_name="project",
            name="layers_revision",
            field=models.PositiveIntegerField(default=0, help_text="Counts the changes to what masks mean."),
        ),
        migrations.AlterField(
            model_name="project",
            name="assist_held_out",
            field=models.BooleanField(
                default=False,
                help_text="Propose every layer for validation and test patients too, which flatters the model.",
            ),
        ),
        migrations.CreateModel(
            name="ProjectLayer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=32)),
                ("former_names", models.JSONField(default=list)),
                ("position", models.PositiveSmallIntegerField()),
                ("recipe", models.CharField(help_text="A key of imaging.recipes.RECIPES.", max_length=32)),
                (
                    "model",
                    models.CharField(
                        default="fast", help_text="The network to train, or a classical method.", max_length=32
                    ),
                ),
                ("retired", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="layer_rows", to="projects.project"
                    ),
                ),
                (
                    "within",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="projects.projectlayer",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.CreateModel(
            name="ProjectLabel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("value", models.PositiveSmallIntegerField()),
                ("name", models.CharField(max_length=64)),
                ("color", models.CharField(max_length=7)),
                ("role", models.CharField(blank=True, help_text="A key of imaging.meanings.MEANINGS.", max_length=32)),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "retired",
                    models.BooleanField(
                        default=False, help_text="Its voxels count as background, or as `merged_into`."
                    ),
                ),
                (
                    "merged_into",
                    models.PositiveSmallIntegerField(help_text="The value of the label that it joined.", null=True),
                ),
                (
                    "layer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="projects.projectlayer"
                    ),
                ),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.AddConstraint(
            model_name="projectlayer",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="unique_layer_name"),
        ),
        migrations.AddConstraint(
            model_name="projectlabel",
            constraint=models.UniqueConstraint(fields=("layer", "value"), name="unique_label_value"),
        ),
        convert_rows(make_rows),
        migrations.RemoveField(
            model_name="project",
            name="chosen_models",
        ),
        migrations.RemoveField(
            model_name="project",
            name="layer_definitions",
        ),
    ]
