"""How much of each layer a reading has confirmed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from annotator.annotation.models import Reading, ReadingLayer, SliceVersion
from annotator.annotation.offered_labels import unreviewed_labels
from annotator.scans.models import Scan
from imaging.layers import Layer, main_layers

COUNTS = ("any_confirmed", "confirmed_slices", "reviewed_slices", "unreviewed")


def recount(readings: QuerySet[Reading], layer: Layer) -> None:
    """Call it when the layer's slices or its labels have changed.

    Once a held-out scan's sample is reviewed, its other slices are neither counted nor waited for.
    """
    confirmed = SliceVersion.objects.filter(reading__in=readings, layer=layer.id, current=True, any_confirmed=True)
    whole: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for reading, offered, index, all_confirmed in confirmed.values_list(
        "reading", "offered", "index", "all_confirmed"
    ).iterator():
        whole[reading][offered] += [index] * all_confirmed
    changed = []
    parts = ReadingLayer.objects.filter(reading__in=readings, layer=layer.id)
    for part in parts.select_related("scan__patient", "scan__project").defer("scan__geometry"):
        before, by_offer = [getattr(part, name) for name in COUNTS], whole[part.reading_id]
        unreviewed = {offered: unreviewed_labels(layer, offered, part.absent) for offered in by_offer}
        part.any_confirmed, part.confirmed_slices = bool(by_offer), sum(map(len, by_offer.values()))
        part.reviewed_slices = sorted(i for offered in by_offer if not unreviewed[offered] for i in by_offer[offered])
        part.unreviewed = sorted(set().union(*unreviewed.values()))
        if part.unreviewed and not unconfirmed_slices(part.scan, [part], [layer]):
            part.unreviewed, part.confirmed_slices = [], len(part.reviewed_slices)
        if before != [getattr(part, name) for name in COUNTS]:
            changed.append(part)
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
