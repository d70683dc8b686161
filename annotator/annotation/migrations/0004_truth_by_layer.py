from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from annotator.migrating import convert_rows


def asked_slices(scan: Any) -> set[int]:
    if scan.patient.split == "train" or scan.project.assist_held_out or scan.slices <= 8:
        return set(range(scan.slices))
    return {int((part + 0.5) * scan.slices / 8) for part in range(8)}


def layers_of(apps: Apps, scan: Any, reading: Any) -> Iterator[Any]:
    fields = ("layer", "index", "any_confirmed", "all_confirmed", "revision__number", "revision__created_at")
    by_layer = defaultdict(list)
    for row in reading.slices.filter(current=True).values_list(*fields, named=True):
        by_layer[row.layer].append(row)
    for layer, rows in by_layer.items():
        whole, last = (
            sorted(row.index for row in rows if row.all_confirmed),
            max(rows, key=lambda row: row.revision__number),
        )
        finished, finished_at = reading.status == "finished", reading.finished_at
        if reading.source == "imported":
            # Each of its layers came by an import of its own, and perhaps only in part.
            finished = finished and asked_slices(scan) <= set(whole)
            finished_at = last.revision__created_at if finished else None
        unchanged = finished or (finished_at and last.revision__created_at <= finished_at)
        yield apps.get_model("annotation", "ReadingLayer")(
            reading=reading,
            scan=scan,
            layer_id=layer,
            revision=last.revision__number,
            any_confirmed=any(row.any_confirmed for row in rows),
            confirmed_slices=len(whole),
            reviewed_slices=whole,
            finished=finished,
            finished_at=finished_at,
            finished_revision=last.revision__number if unchanged else 0,
        )


def rank_of(project: Any, part: Any) -> tuple[float, int] | None:
    """The rule that chooses a layer's truth, as it stood when this was written. None if the part does not count."""
    reading, decision = part.reading, part.reading.decisions.last()
    approved = decision and decision.verdict == "approved" and decision.revision >= part.revision
    returned = decision and decision.verdict == "returned" and reading.status != "finished"
    needs_approval = reading.source == "person" and (project.needs_review or project.readers_per_scan > 1)
    if returned or not part.any_confirmed or (needs_approval and not approved):
        return None
    times = [at.timestamp() for at in (part.finished_at, approved and decision.created_at) if at]
    return max(times, default=0), part.confirmed_slices


def choose_by_layer(apps: Apps) -> None:
    for project in apps.get_model("projects", "Project").objects.all():
        recipes = dict(project.layer_rows.values_list("pk", "recipe"))
        main = [layer for layer in recipes if recipes[layer] != "lungs"] or list(recipes)
        for scan in list(project.scans.select_related("patient").defer("geometry")):
            readings = list(scan.readings.exclude(edited_at=None).order_by("pk"))
            parts = [part for reading in readings for part in layers_of(apps, scan, reading)]
            ranked = [(rank, place) for place, part in enumerate(parts) if (rank := rank_of(project, part))]
            chosen = {parts[place].layer_id: parts[place] for _, place in sorted(ranked) if scan.status != "excluded"}
            for part in chosen.values():
                part.is_truth = True
            apps.get_model("annotation", "ReadingLayer").objects.bulk_create(parts)
            finished = all(layer in chosen and chosen[layer].finished for layer in main)
            if scan.status == "finished" and not finished:
                begun = any(reading.source != "imported" for reading in readings)
                project.scans.filter(pk=scan.pk).update(status="in_progress" if begun else "new")


class Migration(migrations.Migration):
    dependencies = [("annotation", "0003_layers_as_rows"), ("scans", "0002_priority")]

    operations = [
        migrations.CreateModel(
            name="ReadingLayer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.PositiveIntegerField(default=0, help_text="The last that changed this layer.")),
                (
                    "inherited",
                    models.JSONField(default=list, help_text="The reading and revision whose truth it started from."),
                ),
                ("own", models.BooleanField(default=True, help_text="False while it is only the inherited copy.")),
                ("any_confirmed", models.BooleanField(default=False)),
                (
                    "confirmed_slices",
                    models.PositiveIntegerField(default=0, help_text="How many are wholly confirmed."),
                ),
                (
                    "reviewed_slices",
                    models.JSONField(default=list, help_text="Those of them that are reviewed for every label."),
                ),
                (
                    "unreviewed",
                    models.JSONField(default=list, help_text="The labels added since some slice was confirmed."),
                ),
                (
                    "absent",
                    models.JSONField(
                        default=list, help_text="The labels that a lead has declared absent from such slices."
                    ),
                ),
                ("finished", models.BooleanField(default=False)),
                (
                    "finished_at",
                    models.DateTimeField(help_text="When its content was last finished; kept if reopened.", null=True),
                ),
                ("finished_revision", models.PositiveIntegerField(default=0, help_text="Its revision then.")),
                ("is_truth", models.BooleanField(default=False, help_text="Set by choosing_truth.settle alone.")),
            ],
        ),
        migrations.AddField(
            model_name="readinglayer",
            name="layer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.projectlayer"
            ),
        ),
        migrations.AddField(
            model_name="readinglayer",
            name="reading",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="layers", to="annotation.reading"
            ),
        ),
        migrations.AddField(
            model_name="readinglayer",
            name="scan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="reading_layers", to="scans.scan"
            ),
        ),
        migrations.AddConstraint(
            model_name="readinglayer",
            constraint=models.UniqueConstraint(fields=("reading", "layer"), name="unique_reading_layer"),
        ),
        migrations.AddConstraint(
            model_name="readinglayer",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_truth", True)), fields=("scan", "layer"), name="one_truth_per_layer"
            ),
        ),
        convert_rows(choose_by_layer),
        migrations.RemoveConstraint(
            model_name="reading",
            name="one_truth_per_scan",
        ),
        migrations.RemoveField(
            model_name="reading",
            name="confirmed_slices",
        ),
        migrations.RemoveField(
            model_name="reading",
            name="is_truth",
        ),
    ]
