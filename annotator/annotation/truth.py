"""Which of a scan's readings is the ground truth, and how far the scan has got."""

from django.db import transaction
from django.db.models import F, QuerySet

from annotator.annotation.models import Reading
from annotator.projects.models import Project
from annotator.scans.models import Scan


def lock_scan(scan: Scan) -> None:
    """Hold off everyone else who would change the scan's readings or proposals, until the transaction ends."""
    Scan.objects.select_for_update(no_key=True).only("pk").get(pk=scan.pk)


@transaction.atomic
def settle(scan: Scan) -> None:
    """Choose the truth and the scan's status. Call it whenever one of its readings changes standing.

    The truth is the reading finished last or, while there is none, the one that has got furthest.
    """
    lock_scan(scan)
    scan.refresh_from_db(fields=["exclusion_reason"])
    begun = scan.readings.exclude(edited_at=None)
    truth = begun.order_by(F("finished_at").desc(nulls_last=True), "-confirmed_slices", "pk").first()
    if scan.exclusion_reason:
        scan.status, truth = Scan.Status.EXCLUDED, None
    elif truth is None:
        scan.status = Scan.Status.NEW
    else:
        scan.status = Scan.Status.FINISHED if truth.status == Reading.Status.FINISHED else Scan.Status.IN_PROGRESS
    scan.save(update_fields=["status"])
    if not (truth and truth.is_truth):
        scan.readings.filter(is_truth=True).update(is_truth=False)
        scan.readings.filter(pk=truth.pk if truth else 0).update(is_truth=True)


def truth_readings(project: Project) -> QuerySet[Reading]:
    """One reading for each scan that has any. Only their confirmed parts count; see `marks.read_truth`."""
    readings = Reading.objects.filter(scan__project=project, is_truth=True)
    return readings.select_related("scan__patient", "scan__project").order_by("scan_id")
