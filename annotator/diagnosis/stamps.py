"""Telling whether a burden is of the masks as they are now."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from annotator.annotation.models import Proposal, Reading
from annotator.annotation.truth import truths
from annotator.diagnosis.models import Burden
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.layers import Layer, layer_with
from imaging.recipes import LUNG_RECIPE


def truth_stamps(project: Project, layers: Sequence[Layer], scans: QuerySet[Scan]) -> dict[int, str]:
    """By scan: the pins of these layers' truths, and the proposed lungs unless the confirmed ones are whole."""
    lungs = layer_with(layers, LUNG_RECIPE)
    current = Proposal.objects.filter(scan__in=scans, layer=lungs.id if lungs else 0, current=True)
    proposed, pins = dict(current.values_list("scan", "pk")), defaultdict(list)
    for truth in truths(project).filter(scan__in=scans, layer__in=[layer.id for layer in layers]):
        pins[truth.scan_id].append((truth.pk, truth.revision, truth.unreviewed))
        if lungs and truth.layer_id == lungs.id and truth.confirmed_slices == truth.scan.slices:
            proposed.pop(truth.scan_id, None)
    return {pk: f"{project.layers_revision}:{pins[pk]}:{proposed.get(pk)}" for pk in scans.values_list("pk", flat=True)}


def borrowed_lungs(reading: Reading) -> Layer | None:
    """Lesion masks are often imported alone, and a percentage needs lungs. A reader is shown only their own."""
    lungs = layer_with(reading.scan.project.layers, LUNG_RECIPE)
    lacking = lungs and reading.reader_id is None and not reading.layers.filter(layer=lungs.id).exists()
    return lungs if lacking else None


def stamp_of(reading: Reading) -> str:
    project, lungs = reading.scan.project, borrowed_lungs(reading)
    rest = truth_stamps(project, [lungs] if lungs else [], Scan.objects.filter(pk=reading.scan_id))[reading.scan_id]
    proposals, absent = reading.proposals.order_by("pk"), reading.layers.order_by("pk").values_list("absent", flat=True)
    return f"{reading.head}:{[proposal.pk for proposal in proposals]}:{list(absent)}:{rest}"


def current_burden(reading: Reading) -> Burden | None:
    return Burden.objects.filter(reading=reading, stamp=stamp_of(reading)).first()
