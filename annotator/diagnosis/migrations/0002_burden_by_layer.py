import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from annotator.migrating import convert_rows

LOBES = ("right_upper_lobe", "right_middle_lobe", "right_lower_lobe", "left_upper_lobe", "left_lower_lobe")


def code_lobes(apps: Apps) -> None:
    """A layer called lobes used to be scored by the order of its five labels."""
    layers = apps.get_model("projects", "ProjectLayer").objects
    for layer in layers.filter(name="lobes", project__in=layers.filter(recipe="lung_lesions").values("project")):
        labels = list(layer.labels.order_by("position"))
        for label, role in zip(labels, LOBES, strict=True) if len(labels) == len(LOBES) else ():
            layer.labels.filter(pk=label.pk).update(role=role)


def cascading(to: str, kind: type = models.ForeignKey, **options: object) -> models.Field:
    return kind(to, django.db.models.deletion.CASCADE, **options)


class Migration(migrations.Migration):
    """The stored figures are dropped, and measured again when they are next asked for."""

    dependencies = [("diagnosis", "0001_initial"), ("annotation", "0004_truth_by_layer")]

    operations = [
        convert_rows(code_lobes),
        migrations.DeleteModel("Burden"),
        migrations.CreateModel(
            name="Burden",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scan", cascading("scans.scan", related_name="burdens")),
                ("reading", cascading("annotation.reading", models.OneToOneField, null=True, related_name="burden")),
                ("stamp", models.TextField(help_text="Names the revisions and the proposals that were measured.")),
                ("confirmed", models.BooleanField(help_text="Every voxel of the lung lesions is confirmed and sure.")),
                ("lungs_confirmed", models.BooleanField()),
                ("figures", models.JSONField()),
                ("surfaces", models.JSONField(help_text="Like the plots, made only of a reading.", null=True)),
                ("plots", models.TextField(blank=True, help_text="A PNG in base 64.")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("reading", None)), fields=("scan",), name="one_burden_of_the_truth"
                    )
                ]
            },
        ),
    ]
