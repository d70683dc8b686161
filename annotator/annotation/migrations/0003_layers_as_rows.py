import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models

from annotator.migrating import convert_rows, layer_name_to_row


def fill_in(apps: Apps) -> None:
    """Labels could not change, so every slice was offered those that its layer has."""
    proposals, slices, readings = (
        apps.get_model("annotation", name).objects for name in ("Proposal", "SliceVersion", "Reading")
    )
    ids = {}
    for layer in apps.get_model("projects", "ProjectLayer").objects.all():
        ids[layer.project_id, layer.name] = layer.pk
        slices.filter(layer=layer).update(
            offered=",".join(map(str, sorted(layer.labels.values_list("value", flat=True))))
        )
        unnamed = proposals.filter(layer=layer, source="classical", method="")
        unnamed.update(**({"method": "threshold"} if layer.name in ("lungs", "lesions") else {"source": "none"}))
    for pk, project, names in list(readings.values_list("pk", "scan__project", "ai_layers")):
        readings.filter(pk=pk).update(ai_layer_ids=sorted(ids[project, name] for name in names))


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0002_choice_of_model"),
        ("review", "0002_layers_as_rows"),
        ("projects", "0003_layers_as_rows"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Decision",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("revision", models.PositiveIntegerField()),
                        (
                            "verdict",
                            models.CharField(
                                choices=[("approved", "Approved"), ("returned", "Returned")], max_length=10
                            ),
                        ),
                        ("note", models.TextField(blank=True, max_length=2000)),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                    ],
                    options={
                        "ordering": ["pk"],
                    },
                ),
                migrations.AddField(
                    model_name="decision",
                    name="reading",
                    field=models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="annotation.reading"
                    ),
                ),
                migrations.AddField(
                    model_name="decision",
                    name="reviewer",
                    field=models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ]
        ),
        migrations.RemoveConstraint("proposal", "one_current_proposal"),
        migrations.RemoveConstraint("sliceversion", "one_current_slice"),
        *layer_name_to_row("annotation", "proposal", "scan__project"),
        *layer_name_to_row("annotation", "sliceversion", "reading__scan__project"),
        migrations.AddField(
            model_name="proposal",
            name="basis",
            field=models.CharField(blank=True, help_text="A digest of all that decided it.", max_length=64),
        ),
        migrations.AddField(
            model_name="reading",
            name="ai_layer_ids",
            field=models.JSONField(default=list, help_text="The layers in which the reader may have had AI help."),
        ),
        migrations.AddField(
            model_name="sliceversion",
            name="offered",
            field=models.TextField(
                default="", help_text="The label values that its author could choose from, between commas."
            ),
            preserve_default=False,
        ),
        migrations.AlterField(
            model_name="proposal",
            name="method",
            field=models.CharField(blank=True, help_text="The classical method, if one made it.", max_length=32),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="source",
            field=models.CharField(
                choices=[("none", "None"), ("classical", "Classical"), ("model", "Model"), ("imported", "Imported")],
                max_length=10,
            ),
        ),
        convert_rows(fill_in),
        migrations.RemoveField(
            model_name="reading",
            name="ai_layers",
        ),
        migrations.AddConstraint(
            "proposal",
            models.UniqueConstraint(
                condition=models.Q(("current", True)), fields=("scan", "layer"), name="one_current_proposal"
            ),
        ),
        migrations.AddConstraint(
            "sliceversion",
            models.UniqueConstraint(
                condition=models.Q(("current", True)), fields=("reading", "layer", "index"), name="one_current_slice"
            ),
        ),
    ]
