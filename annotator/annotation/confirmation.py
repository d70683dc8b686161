"""How much of each layer a reading has confirmed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet

from annotator.annotation.models import Reading, ReadingLayer, SliceVersion
from annotator.annotation.offered_labels import unreviewed_labels
from annotator.scans.models import Scan
from imaging.layers import Layer, main_layers

COUNTS = ("any_confirmed", "confirmed_slices", "reviewed_slices", "unreviewed")
# For each set of offered labels under which anything is confirmed, the slices that are so wholly.
ByOffer = dict[str, list[int]]


def confirmed_by_offer(**which: Any) -> dict[tuple[int, int], ByOffer]:
    """By reading and layer, for the current slices that `which` filters."""
    rows = SliceVersion.objects.filter(current=True, any_confirmed=True, **which)
    found: dict[tuple[int, int], ByOffer] = defaultdict(lambda: defaultdict(list))
    for reading, layer, offered, index, whole in rows.values_list(
        "reading", "layer", "offered", "index", "all_confirmed"
    ).iterator():
        found[reading, layer][offered] += [index] * whole
    return found


def count(part: ReadingLayer, layer: Layer, by_offer: ByOffer) -> bool:
    """Set the part's `COUNTS` without saving them, and return whether any changed.

    Once a held-out scan's sample is reviewed, its other slices are neither counted nor waited for.
    """
    before = [getattr(part, name) for name in COUNTS]
    unreviewed = {offered: unreviewed_labels(layer, offered, part.absent) for offered in by_offer}
    part.any_confirmed, part.confirmed_slices = bool(by_offer), sum(map(len, by_offer.values()))
    part.reviewed_slices = sorted(i for offered in by_offer if not unreviewed[offered] for i in by_offer[offered])
    part.unreviewed = sorted(set().union(*unreviewed.values()))
    if part.unreviewed and not unconfirmed_slices(part.scan, [part], [layer]):
        part.unreviewed, part.confirmed_slices = [], len(part.reviewed_slices)
    return before != [getattr(part, name) for name in COUNTS]


def recount(readings: QuerySet[Reading], layer: Layer) -> None:
    """Call it when the layer's labels, or those declared absent, have changed."""
    confirmed = confirmed_by_offer(reading__in=readings, layer=layer.id)
    parts = ReadingLayer.objects.filter(reading__in=readings, layer=layer.id)
    parts = parts.select_related("scan__patient", "scan__project").defer("scan__geometry")
    changed = [part for part in parts if count(part, layer, confirmed[part.reading_id, layer.id])]
    ReadingLayer.objects.bulk_update(changed, COUNTS, batch_size=100)


def unconfirmed_slices(scan: Scan, parts: Iterable[ReadingLayer], layers: Sequence[Layer]) -> list[int]:
    """The slices asked for that a reading with these `parts` has not yet wholly confirmed in all the `layers`."""
    reviewed = {part.layer_id: set(part.reviewed_slices) for part in parts}
    return [i for i in scan.asked_slices if any(i not in reviewed.get(layer.id, ()) for layer in layers)]


def confirmed_count(scan: Scan, reading: Reading) -> int:
    """The slices asked for that are confirmed in every main layer, and in any other that is begun but unfinished."""
    parts, layers = reading.layers.all(), scan.project.layers
    begun = {part.layer_id for part in parts if part.any_confirmed and part.own}
    others = [layer for layer in layers if layer.id in begun and reading.status == Reading.Status.OPEN]
    return len(scan.asked_slices) - len(unconfirmed_slices(scan, parts, [*main_layers(layers), *others]))
