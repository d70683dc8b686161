"""What the viewer opens on."""

from django.db.models import F

from annotator.accounts.models import User
from annotator.annotation.access import visible_readings
from annotator.annotation.models import Reading
from annotator.annotation.standing import Standing
from annotator.projects.models import Role
from annotator.scans.models import Scan
from imaging.layers import main_layers


def readings_on_offer(scan: Scan, user: User, role: Role) -> list[Reading]:
    """The begun readings that the user may see, the ground truth first and then the latest finished."""
    begun = visible_readings(scan, user, role).exclude(edited_at=None)
    ordered = begun.order_by(F("finished_at").desc(nulls_last=True), "pk")
    readings = list(ordered.select_related("reader").prefetch_related("layers", "decisions"))
    main = {layer.id for layer in main_layers(scan.project.layers)}
    return sorted(
        readings, key=lambda each: -sum(part.is_truth and part.layer_id in main for part in each.layers.all())
    )


def default_reading(scan: Scan, user: User, on_offer: list[Reading]) -> Reading | None:
    """The reading to show first, or None for the user's own. Once a scan is finished, that is its ground truth.

    A reviewer may see every reading of a blinded scan, but while it needs readers is shown none unasked.
    """
    mine = next((reading for reading in on_offer if reading.reader_id == user.pk), None)
    if mine:
        superseded = mine.status == Reading.Status.FINISHED and scan.status == Scan.Status.FINISHED
        return on_offer[0] if superseded else None
    being_read_blind = scan.project.readers_per_scan > 1 and scan.status == Scan.Status.IN_PROGRESS
    people = [Standing.of(scan.project, each) for each in on_offer if each.source == Reading.Source.PERSON]
    free = scan.status == Scan.Status.NEW or (
        scan.status == Scan.Status.IN_PROGRESS and bool(people) and all(each.partly_finished for each in people)
    )
    return on_offer[0] if on_offer and not free and not being_read_blind else None
