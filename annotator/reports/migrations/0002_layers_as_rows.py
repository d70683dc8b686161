from django.apps.registry import Apps
from django.db import migrations, models

from annotator.migrating import convert_rows, layer_name_to_row


def drop_what_nothing_proposed(apps: Apps) -> None:
    """Imported proposals and empty stand-ins used to be scored as if the project's proposer had made them."""
    scores = apps.get_model("reports", "ProposalScore").objects
    scores.filter(dice__isnull=True).delete()
    for proposal in apps.get_model("annotation", "Proposal").objects.filter(source__in=["imported", "none"]):
        readings = list(proposal.readings.values_list("pk", flat=True))
        scores.filter(reading__in=readings, layer=proposal.layer_id).delete()


class Migration(migrations.Migration):
    dependencies = [("reports", "0001_initial"), ("annotation", "0004_truth_by_layer")]

    operations = [
        migrations.RemoveConstraint("proposalscore", "one_proposal_score"),
        *layer_name_to_row("reports", "proposalscore", "reading__scan__project"),
        convert_rows(drop_what_nothing_proposed),
        migrations.AlterField("proposalscore", "dice", models.FloatField()),
        migrations.AddField(
            "proposalscore", "layers_revision", models.PositiveIntegerField(default=0, help_text="The project's, then.")
        ),
        migrations.AddField(
            "proposalscore",
            "absent",
            models.JSONField(default=list, help_text="The labels that were declared absent then."),
        ),
        migrations.AddConstraint(
            "proposalscore", models.UniqueConstraint(fields=("reading", "layer", "label"), name="one_proposal_score")
        ),
    ]
