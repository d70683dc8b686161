from collections import defaultdict

from django.apps.registry import Apps
from annotator.migrating import convert_rows
from django.db import migrations


def make_holds(apps: Apps) -> None:
    """Assignments, reservations and begun readings held scans before; each becomes a hold."""
    Hold, Reading = apps.get_model("annotation", "Hold"), apps.get_model("annotation", "Reading")
    holds = {
        (each.scan_id, each.reader_id): {
            "state": "reserved" if each.expires_at else "assigned",
            "assigned": each.expires_at is None,
            "expires_at": each.expires_at,
            "follows": each.follows,
        }
        for each in apps.get_model("worklist", "Assignment").objects.exclude(scan__status__in=["finished", "in_review"])
    }
    verdicts = dict(apps.get_model("annotation", "Decision").objects.order_by("pk").values_list("reading", "verdict"))
    layers = defaultdict(list)
    parts = apps.get_model("annotation", "ReadingLayer").objects.filter(own=True, layer__retired=False)
    for reading_id, finished in parts.values_list("reading", "finished"):
        layers[reading_id].append(finished)
    begun = Reading.objects.filter(source="person").exclude(edited_at=None).exclude(reader=None)
    reopened = set(begun.filter(status="open").exclude(finished_at=None).values_list("scan", flat=True))
    for reading in begun.select_related("scan__project").defer("scan__geometry").iterator():
        key, status, project = (reading.scan_id, reading.reader_id), reading.scan.status, reading.scan.project
        blinded = project.readers_per_scan > 1
        partly_finished = not reading.finished_at and set(layers[reading.pk]) == {True}
        if reading.status == "finished":
            holds.pop(key, None)
            fills_place = reading.copied_from_id is None if blinded else reading.scan_id not in reopened
            state = "done" if status == "in_progress" and fills_place else None
        elif verdicts.get(reading.pk) == "returned":
            state = "returned"
        else:
            handed_on = partly_finished and not (blinded or project.needs_review)
            state = None if handed_on or status == "finished" else "reading"
        if state:
            holds[key] = {"state": state, "assigned": holds.get(key, {}).get("assigned", False)}
    rows = (Hold(scan_id=scan, reader_id=reader, **fields) for (scan, reader), fields in holds.items())
    Hold.objects.bulk_create(rows, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [
        ("worklist", "0001_initial"),
        ("annotation", "0005_holds"),
    ]

    operations = [
        convert_rows(make_holds),
        migrations.DeleteModel(name="Assignment"),
    ]
