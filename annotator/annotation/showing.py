"""What the viewer opens on."""

from django.db.models import F

from annotator.accounts.models import User
from annotator.annotation.access import visible_readings
from annotator.annotation.models import Reading
from annotator.projects.models import Role
from annotator.scans.models import Scan


def readings_on_offer(scan: Scan, user: User, role: Role) -> list[Reading]:
    """The begun readings that the user may see, the ground truth first and then the latest finished."""
    begun = visible_readings(scan, user, role).exclude(edited_at=None)
    return list(begun.select_related("reader").order_by("-is_truth", F("finished_at").desc(nulls_last=True), "pk"))


def default_reading(scan: Scan, user: User, on_offer: list[Reading]) -> Reading | None:
    """Someone else's reading to show first, or None for the user's own.

    A reviewer may see every reading of a blinded scan, but while it needs readers is shown none unasked.
    """
    if any(reading.reader_id == user.pk for reading in on_offer):
        return None
    being_read_blind = scan.project.readers_per_scan > 1 and scan.status in (Scan.Status.NEW, Scan.Status.IN_PROGRESS)
    return on_offer[0] if on_offer and not being_read_blind else None
