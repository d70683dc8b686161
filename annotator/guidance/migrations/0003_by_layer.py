from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.models import OuterRef, Subquery

from annotator.migrating import convert_rows

TO_PROJECT = {
    "assessment": "scan__project",
    "errordata": "scan__project",
    "finding": "reading__scan__project",
    "learnedengine": "project",
}


def link_to_layers(apps: Any) -> None:
    """All these rows were about the layer called lesions. A project without one could set a target, but no more."""
    for project in apps.get_model("projects", "Project").objects.all():
        layers = project.layer_rows.order_by("position")
        layer = layers.filter(name="lesions").first() or layers.exclude(recipe="lungs").first() or layers.first()
        for model, path in TO_PROJECT.items():
            apps.get_model("guidance", model).objects.filter(**{path: project}).update(layer=layer)
        for policy in apps.get_model("guidance", "Policy").objects.filter(project=project):
            apps.get_model("guidance", "Target").objects.create(
                layer=layer, dice=policy.target_dice, accepted=policy.accepted, accepted_by=policy.accepted_by
            )


def copy_priorities(apps: Apps) -> None:
    assessments = apps.get_model("guidance", "Assessment").objects
    own = assessments.filter(scan=OuterRef("pk"))
    apps.get_model("scans", "Scan").objects.filter(pk__in=assessments.values("scan")).update(
        priority=Subquery(own.values("priority")), priority_reason=Subquery(own.values("reason"))
    )


def key(to: str, on_delete: Any = models.CASCADE, *, null: bool = False) -> models.ForeignKey:
    return models.ForeignKey(to, on_delete, related_name="+", null=null)


class Migration(migrations.Migration):
    dependencies = [
        ("guidance", "0002_relearn_engines"),
        ("annotation", "0004_truth_by_layer"),
        ("iterations", "0002_layers_as_rows"),
        ("projects", "0003_layers_as_rows"),
        ("scans", "0002_priority"),
    ]

    operations = [
        migrations.RenameModel("Survey", "Assessment"),
        migrations.RenameField("region", "survey", "assessment"),
        migrations.RenameModel("Lesson", "ErrorData"),
        migrations.CreateModel(
            "Target",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("layer", models.OneToOneField("projects.projectlayer", models.CASCADE, related_name="+")),
                ("dice", models.FloatField(null=True)),
                ("accepted", key("iterations.modelversion", models.SET_NULL, null=True)),
                ("accepted_by", key(settings.AUTH_USER_MODEL, models.PROTECT, null=True)),
            ],
        ),
        *(migrations.AddField(model, "layer", key("projects.projectlayer", null=True)) for model in TO_PROJECT),
        convert_rows(link_to_layers),
        convert_rows(copy_priorities),
        *(migrations.AlterField(model, "layer", key("projects.projectlayer")) for model in TO_PROJECT),
        *(migrations.RemoveField("policy", field) for field in ("target_dice", "accepted", "accepted_by")),
        *(migrations.AlterField(model, "scan", key("scans.scan")) for model in ("assessment", "errordata")),
        migrations.AddField(
            "assessment",
            "layers_revision",
            models.PositiveIntegerField(default=0, help_text="The project's, when it was made."),
        ),
        # An empty basis is outdated, so the next ranking writes the row anew. Until then it supplies similar regions.
        migrations.RemoveField("errordata", "revision"),
        migrations.AddField(
            "errordata",
            "basis",
            models.CharField(max_length=64, default="", help_text="A digest of the truth's revision and the labels."),
        ),
        migrations.RemoveConstraint("learnedengine", "one_engine_per_iteration"),
        migrations.RemoveField("learnedengine", "project"),
        migrations.AlterField(
            "learnedengine",
            "learned_from",
            models.CharField(max_length=64, help_text="A digest of its error data and lexicon."),
        ),
        migrations.AlterField(
            "learnedengine",
            "trial",
            models.JSONField(
                null=True, help_text="How it did against entropy, out of fold; null with too little data."
            ),
        ),
        migrations.AddConstraint(
            "learnedengine", models.UniqueConstraint(fields=["layer", "iteration"], name="one_engine_per_layer")
        ),
        migrations.AddConstraint(
            "assessment", models.UniqueConstraint(fields=["scan", "layer"], name="one_assessment_per_layer")
        ),
        migrations.AddConstraint(
            "errordata", models.UniqueConstraint(fields=["scan", "layer"], name="one_error_data_per_layer")
        ),
    ]
