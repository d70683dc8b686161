import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from annotator.migrating import convert_rows


def split_by_layer(apps: Apps) -> None:
    """A row stood for every layer of a revision. Each layer is pinned to the last revision that had changed it."""
    deliveries, slices = (
        apps.get_model("pacs", "Delivery").objects,
        apps.get_model("annotation", "SliceVersion").objects,
    )
    for old in list(deliveries.filter(layer=None).select_related("revision").order_by("pk")):
        sent = slices.filter(
            reading=old.revision.reading_id, revision__applied=True, revision__number__lte=old.revision.number
        )
        for layer, revision in sent.values_list("layer").annotate(last=models.Max("revision")):
            row, created = deliveries.get_or_create(server_id=old.server_id, revision_id=revision, layer_id=layer)
            if created:
                deliveries.filter(pk=row.pk).update(sent_at=old.sent_at)
    deliveries.filter(layer=None).delete()


def layer_key(*, null: bool) -> models.ForeignKey:
    return models.ForeignKey("projects.projectlayer", django.db.models.deletion.CASCADE, related_name="+", null=null)


class Migration(migrations.Migration):
    dependencies = [("pacs", "0001_initial"), ("annotation", "0004_truth_by_layer")]

    operations = [
        migrations.RemoveConstraint("delivery", "unique_delivery"),
        migrations.AddField("delivery", "layer", layer_key(null=True)),
        migrations.AddField(
            "delivery",
            "former_values",
            models.JSONField(
                default=list, help_text="The layer's then, since merging or retiring labels changes masks."
            ),
        ),
        convert_rows(split_by_layer),
        migrations.AlterField("delivery", "layer", layer_key(null=False)),
        migrations.AddConstraint(
            "delivery", models.UniqueConstraint(fields=("server", "revision", "layer"), name="unique_delivery")
        ),
    ]
