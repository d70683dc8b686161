"""The project's table: one row for each scan."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from annotator.diagnosis.labelling import counted_scans, reference_classes
from annotator.diagnosis.models import Burden, Classifier, Severity, classes_of
from annotator.diagnosis.stamps import truth_stamps
from annotator.projects.models import Project
from imaging.burden.layers import has_lung_lesions
from imaging.layers import Label, Layer

FIGURES = {
    "lung_ml": "Lungs (ml)",
    "lesion_ml": "Lesions (ml)",
    "ground_glass_ml": "Ground glass (ml)",
    "consolidation_ml": "Consolidation (ml)",
    "lesion_percent": "Lesions (% of lungs)",
    "ground_glass_percent": "Ground glass (% of lungs)",
    "consolidation_percent": "Consolidation (% of lungs)",
    "bispectrum": "Bispectrum (log10)",
}
PARTS = [(side, zone) for side in ("right", "left") for zone in ("whole", "upper", "middle", "lower")]


def volume_column(layer: Layer, label: Label | None) -> str:
    """Without a label, the one that says whether the layer is wholly confirmed."""
    return f"{layer.name}.{label.name}_ml" if label else f"{layer.name}.confirmed"


def volume_cells(burden: Burden, layers: Sequence[Layer]) -> dict[str, Any]:
    """The confirmed part of a layer is not its volume, so only a whole one gives any."""
    cells: dict[str, Any] = {}
    for each in burden.label_volumes(layers):
        cells[volume_column(each.layer, None)] = each.confirmed
        cells[volume_column(each.layer, each.label)] = each.ml if each.confirmed else None
    return cells


def burden_cells(burden: Burden) -> dict[str, Any]:
    """Unreviewed slices would count as healthy, so lesions that are confirmed only in part give no figures."""
    if (figures := burden.figures) is None:
        return {}
    if not burden.confirmed:
        return {"lesions_confirmed": False}
    return {
        "lesions_confirmed": True,
        "lungs_confirmed": burden.lungs_confirmed,
        **{name: figures[name] for name in FIGURES},
        **{f"{side}_{zone}_percent": figures["involvement"][side][zone] for side, zone in PARTS},
        "severity_from_lobes": sum(figures["lobe_scores"]) if figures["lobe_scores"] else None,
    }


def scan_table(project: Project) -> tuple[list[str], list[list[object]]]:
    """The header and the rows. Figures of masks that have changed since they were measured are left out."""
    cells: dict[int, dict[str, Any]] = defaultdict(dict)
    for pk, name, patient, split in counted_scans(project).values_list("pk", "name", "patient__name", "patient__split"):
        cells[pk] = {"scan": name, "patient": patient, "split": split}
    listed = sorted(cells)
    for pk, each in reference_classes(project, classes_of(project)).items():
        cells[pk]["class"] = each.name
    classifier = Classifier.objects.filter(project=project).first()
    shares = [f"probability of {name}" for name in classifier.classes] if classifier else []
    for made in classifier.suggestions.defer("slices", "similar") if classifier and classifier.gives_risk else ():
        cells[made.scan_id] |= {"risk": made.risk, "risk_level": made.level, "patient_to_classifier": made.standing}
        cells[made.scan_id] |= dict(zip(shares, made.probabilities, strict=False))
    totals = defaultdict(list)
    for severity in Severity.objects.filter(scan__project=project):
        if severity.total is not None:
            totals[severity.scan_id].append(severity.total)
    for pk, scores in totals.items():
        cells[pk]["severity_by_readers"] = fmean(scores)
    stamps = truth_stamps(project, project.layers, counted_scans(project))
    for burden in Burden.objects.filter(scan__project=project, reading=None):
        if burden.stamp == stamps.get(burden.scan_id):
            cells[burden.scan_id] |= burden_cells(burden) | volume_cells(burden, project.layers)
    header = ["scan", "patient", "split", "class", *shares, "risk", "risk_level", "patient_to_classifier"]
    if totals or has_lung_lesions(project.layers):
        header += ["lesions_confirmed", "lungs_confirmed", *FIGURES]
        header += [*(f"{side}_{zone}_percent" for side, zone in PARTS), "severity_from_lobes", "severity_by_readers"]
    header += [volume_column(layer, label) for layer in project.layers for label in (None, *layer.labels)]
    return header, [[cells[pk].get(column) for column in header] for pk in listed]
