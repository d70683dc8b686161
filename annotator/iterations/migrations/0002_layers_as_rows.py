import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from annotator.migrating import convert_rows, layer_name_to_row


def count_what_was_read(apps: Apps) -> None:
    """An iteration used to count all the confirmed scans, however few of them it had time to read."""
    for iteration in apps.get_model("iterations", "Iteration").objects.exclude(scans=0):
        records = [version.record for version in iteration.versions.all()]
        iteration.scans, iteration.slices = (
            max((each[key] for each in records), default=0) for key in ("scans", "slices")
        )
        iteration.save()


def ask_for_validation(apps: Apps) -> None:
    """Recovery sends these jobs, which give what is in use its figure."""
    for project in apps.get_model("projects", "Project").objects.exclude(iteration=0):
        project.jobs.create(title="Validation", kind="validation", queue="proposals")


class Migration(migrations.Migration):
    dependencies = [
        ("iterations", "0001_initial"),
        ("annotation", "0004_truth_by_layer"),
        ("jobs", "0002_stable_kinds"),
    ]

    operations = [
        migrations.RemoveConstraint("modelversion", "one_active_model"),
        *layer_name_to_row("iterations", "modelversion", "project"),
        migrations.AddConstraint(
            "modelversion",
            models.UniqueConstraint(
                condition=models.Q(("active", True)), fields=("project", "layer"), name="one_active_model"
            ),
        ),
        migrations.RemoveField(
            model_name="modelversion",
            name="previous_dice",
        ),
        migrations.RemoveField(
            model_name="modelversion",
            name="validation_dice",
        ),
        migrations.AlterField(
            model_name="iteration",
            name="scans",
            field=models.PositiveIntegerField(help_text="The training scans that it read."),
        ),
        migrations.AlterField(
            model_name="iteration",
            name="slices",
            field=models.PositiveIntegerField(help_text="The confirmed slices of them that it took."),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="accepted",
            field=models.BooleanField(help_text="It was better than what it would replace."),
        ),
        migrations.CreateModel(
            name="LearnedTruth",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.PositiveIntegerField()),
                (
                    "held_back",
                    models.JSONField(default=list, help_text="The slices that it was kept from, to be measured on."),
                ),
                (
                    "reading",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotation.reading"
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scans.scan"),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="learned_truths",
                        to="iterations.modelversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProposerScore",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "basis",
                    models.CharField(
                        db_index=True, help_text="Names the proposer; see in_use.basis_of.", max_length=64
                    ),
                ),
                (
                    "truth",
                    models.CharField(help_text="A digest of the revisions that it was measured on.", max_length=64),
                ),
                ("dice", models.FloatField(help_text="The mean over the labels that the truth or the mask holds.")),
                ("label_dice", models.JSONField(help_text="Of each of those, by value.")),
                (
                    "assisted",
                    models.BooleanField(
                        help_text="The truth was corrected from a proposal, which flatters the proposer."
                    ),
                ),
                (
                    "layer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.projectlayer"
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scans.patient"
                    ),
                ),
            ],
        ),
        convert_rows(count_what_was_read),
        convert_rows(ask_for_validation),
    ]
