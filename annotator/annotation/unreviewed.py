"""Finished work that lacks a label or layer added since, and a lead's two ways to settle it."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotator.annotation.choosing_truth import settle_scans
from annotator.annotation.confirmation import recount
from annotator.annotation.holding import BEGUN, holders
from annotator.annotation.models import Reading, ReadingLayer, SliceVersion
from annotator.annotation.offered_labels import present_values
from annotator.annotation.readings import start_layer_from
from annotator.annotation.standing import needs_decision
from annotator.annotation.truth import truths
from annotator.jobs.kinds import SCORE, VALIDATE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project, ProjectLabel
from annotator.projects.services import lock_project
from annotator.scans.models import Scan
from imaging.layers import Layer


def handed_in(project: Project, layer: Layer) -> QuerySet[ReadingLayer]:
    """The layer in the readings that count, or wait for a decision, and in which nobody is at work on it."""
    parts = ReadingLayer.objects.filter(layer=layer.id).exclude(scan__status=Scan.Status.EXCLUDED)
    parts = parts.filter(Q(finished=True) | Q(reading__status=Reading.Status.FINISHED), own=True)
    return parts if needs_decision(project) else parts.filter(is_truth=True)


def unreviewed_scans(project: Project, layer: Layer) -> dict[int, set[int]]:
    """By label value, the ids of the scans whose finished masks are unreviewed for it."""
    found: dict[int, set[int]] = {}
    parts = handed_in(project, layer).filter(Q(is_truth=True) | ~Q(scan__status=Scan.Status.FINISHED))
    for scan_id, values in parts.exclude(unreviewed=[]).values_list("scan", "unreviewed"):
        for value in values:
            found.setdefault(value, set()).add(scan_id)
    return found


def scans_without(project: Project, layer: Layer) -> QuerySet[Scan]:
    """The scans that a reader finished without the layer, and in which nobody is at work."""
    people = Reading.objects.filter(scan=OuterRef("pk"), source=Reading.Source.PERSON).exclude(edited_at=None)
    drawn = ReadingLayer.objects.filter(scan=OuterRef("pk"), layer=layer.id, finished=True)
    return project.scans.exclude(status=Scan.Status.EXCLUDED).filter(
        Exists(people.filter(status=Reading.Status.FINISHED)),
        ~Exists(holders(project).filter(scan=OuterRef("pk"), state__in=BEGUN)),
        ~Exists(drawn),
    )


@transaction.atomic
def declare_absent(project: Project, layer: Layer, value: int, scans: QuerySet[Scan]) -> set[int]:
    """Let the background of these scans' finished masks stand for the label too. Returns the ids of those settled."""
    lock_project(project)
    scan_ids = unreviewed_scans(project, layer).get(value, set()) & set(scans.values_list("pk", flat=True))
    settled = project.scans.filter(pk__in=scan_ids)
    stored_as = {stored for stored, present in present_values(layer).items() if present == value}
    # Copies that other readings inherited are covered too, or their readers would be asked to look again.
    parts = ReadingLayer.objects.filter(
        Q(pk__in=handed_in(project, layer).values("pk")) | Q(own=False), layer=layer.id, scan__in=settled
    )
    changed = [ReadingLayer(pk=pk, absent=sorted({*old, *stored_as})) for pk, old in parts.values_list("pk", "absent")]
    ReadingLayer.objects.bulk_update(changed, ["absent"], batch_size=200)
    recount(Reading.objects.filter(scan__in=settled), layer)
    settle_scans(project, settled)
    enqueue_once(SCORE, project)
    enqueue_once(VALIDATE, project)
    return scan_ids


def withdraw_absence(layer: Layer, restored: QuerySet[ProjectLabel]) -> None:
    """A label may have been drawn after it was declared absent, and then saved over as background while retired."""
    for value in restored.values_list("value", flat=True):
        offered = Q(offered__regex=rf"(^|,){value}(,|$)")
        versions = SliceVersion.objects.filter(layer=layer.id)
        earlier = versions.filter(offered, reading=OuterRef("reading"), index=OuterRef("index"))
        saved_over = versions.filter(~offered, Exists(earlier), current=True).values("reading")
        parts = list(ReadingLayer.objects.filter(layer=layer.id, reading__in=saved_over).only("absent"))
        for part in parts:
            part.absent = [each for each in part.absent if each != value]
        ReadingLayer.objects.bulk_update(parts, ["absent"], batch_size=200)


@transaction.atomic
def send_back(project: Project, layer: Layer, scans: QuerySet[Scan]) -> set[int]:
    """Reopen the layer for the readers of those scans that lack it, or a label of it. Returns the scans' ids.

    What they confirmed stays the truth for the other labels meanwhile. An imported mask has no reader: its scan is in
    the worklist already, and whoever opens it starts from that mask. So does a reader whose own it has replaced.
    """
    lock_project(project)
    lacking = set().union(
        *unreviewed_scans(project, layer).values(), scans_without(project, layer).values_list("pk", flat=True)
    )
    people = Reading.objects.filter(scan__in=scans.filter(pk__in=lacking), source=Reading.Source.PERSON)
    people = people.exclude(edited_at=None)
    if not needs_decision(project):
        truth = ReadingLayer.objects.filter(is_truth=True, reading__source=Reading.Source.PERSON)
        # It goes to whoever drew the layer, or else to whoever drew the others.
        for holding in (truth.filter(layer=layer.id), truth):
            own, anyones = holding.filter(reading=OuterRef("pk")), holding.filter(scan=OuterRef("scan"))
            people = people.filter(Exists(own) | ~Exists(anyones))
    reopened = dict(people.values_list("pk", "scan"))
    parts = ReadingLayer.objects.filter(reading__in=reopened, layer=layer.id)
    if not needs_decision(project):
        for superseded in parts.filter(finished=True, is_truth=False).select_related("reading"):
            if source := truths(project, layer).filter(scan=superseded.scan_id).first():
                start_layer_from(superseded.reading, layer, source)
    parts.update(finished=False)
    Reading.objects.filter(pk__in=reopened).update(status=Reading.Status.OPEN)
    settle_scans(project, project.scans.filter(pk__in=reopened.values()), acting=reopened)
    return set(reopened.values())
