from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db import models

from active_learning.diagnosis.choices import ClassifierRecipe
from active_learning.diagnosis.classes import ScanClass, risk_level, risk_names
from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.projects.models import Project
from annotator.reports.models import Report
from annotator.scans.models import Patient, Scan
from imaging.layers import Label, Layer, layer_with
from imaging.layout import Plane
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE

MAX_CLASS_NAME = 200


class ClassList(models.Model):
    project = models.OneToOneField(Project, on_delete=models.CASCADE, related_name="+")
    classes = models.JSONField(help_text="The fields of each ScanClass.")


def classes_of(project: Project | int) -> list[ScanClass]:
    stored = ClassList.objects.filter(project=project).first()
    return [ScanClass(**each) for each in stored.classes] if stored else []


class Call(models.Model):
    """The class that a reader gives a scan. `first` is fixed once they have asked for the suggestion."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="calls")
    reader = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    first = models.CharField(max_length=MAX_CLASS_NAME)
    final = models.CharField(max_length=MAX_CLASS_NAME)
    asked = models.BooleanField(default=False)
    shown_risk = models.FloatField(null=True, help_text="That of the first suggestion they were shown.")
    shown_positive = models.JSONField(
        default=list, help_text="The names of the classes that made up that risk, sorted."
    )
    shown_fairly = models.BooleanField(default=False, help_text="It came from a model that never saw the patient.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "reader"], name="one_call_per_reader")]


class Severity(models.Model):
    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="severities")
    reader = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    lobes = models.JSONField(help_text="Five scores from 0 to 5, with null for a lobe not yet scored.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "reader"], name="one_severity_per_reader")]

    @property
    def total(self) -> int | None:
        return None if None in self.lobes else sum(self.lobes)


class Features(models.Model):
    """The rows of a scan's sampled slices, kept so that a frozen network sees each scan once."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="+")
    name = models.CharField(max_length=40)
    file = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "name"], name="unique_scan_features")]


class Classifier(models.Model):
    """The one that makes a project's suggestions. Training replaces it."""

    project = models.OneToOneField(Project, on_delete=models.CASCADE, related_name="+")
    recipe = models.CharField(max_length=60)
    classes = models.JSONField(help_text="Their names, in the order of the probabilities.")
    positive = models.JSONField(help_text="The positions of those that made up the risk when the AUCs were measured.")
    is_xray = models.BooleanField()
    soft_tissue = models.BooleanField(default=False, help_text="It sees CT in a soft-tissue window.")
    planes = models.JSONField(default=list, help_text="Those of its training scans. Version 0.1 recorded none.")
    auc = models.FloatField(help_text="Cross-validated.")
    border_auc = models.FloatField(help_text="That of the control, which sees only the pictures' borders.")
    file = models.CharField(max_length=200)
    patients = models.ManyToManyField(Patient, related_name="classifiers", help_text="Deleting one deletes it.")
    report = models.ForeignKey(Report, null=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def title(self) -> str:
        return ClassifierRecipe.parse(self.recipe).title

    def why_not_for(self, scan: Scan) -> str:
        """Empty if it was trained on scans of that kind."""
        if self.is_xray != scan.is_xray:
            return f"The classifier was trained on {'X-rays' if self.is_xray else 'CT or MR'}, which this is not."
        planes = self.planes or [Plane.AXIAL]
        if not scan.is_xray and scan.plane not in planes:
            return f"The classifier was trained on {' and '.join(planes)} slices, and these are {scan.plane}."
        return ""

    @cached_property
    def risk_names(self) -> list[str]:
        """Its classes that count as risk in the project's present list."""
        return risk_names(classes_of(self.project_id), self.classes)

    @property
    def positive_now(self) -> list[int]:
        return sorted(map(self.classes.index, self.risk_names))

    @property
    def gives_risk(self) -> bool:
        return 0 < len(self.positive_now) < len(self.classes)

    @property
    def caveat(self) -> str:
        if self.positive_now == self.positive:
            return ""
        before = " and ".join(self.classes[position] for position in self.positive)
        return f"The AUCs were measured when the risk was that of {before}. Train again to measure today's."


class Suggestion(models.Model):
    class Standing(models.TextChoices):
        UNSEEN = "unseen", "The classifier has never seen this patient."
        CROSS_VALIDATED = "cross_validated", "These probabilities are from the fold that left this patient out."
        SEEN = "seen", "The classifier was trained on another scan of this patient, so it may be too sure."

    classifier = models.ForeignKey(Classifier, on_delete=models.CASCADE, related_name="suggestions")
    scan = models.OneToOneField(Scan, on_delete=models.CASCADE, related_name="+")
    standing = models.CharField(max_length=16, choices=Standing)
    slices = models.JSONField(help_text="The probabilities of each sampled slice, by its index.")
    probabilities = models.JSONField(help_text="Their mean.")
    similar = models.JSONField(null=True, help_text="The most alike training scans; empty until a reader asks.")

    @property
    def risk(self) -> float:
        return sum(self.probabilities[position] for position in self.classifier.positive_now)

    @property
    def level(self) -> str:
        return risk_level(self.risk)


class HeatMap(models.Model):
    """Where one slice speaks for the suggested class."""

    suggestion = models.ForeignKey(Suggestion, on_delete=models.CASCADE, related_name="heat_maps")
    index = models.PositiveIntegerField()
    probabilities = models.JSONField()
    method = models.CharField(max_length=20)
    heat = models.JSONField(help_text="Rows of 0 to 255 that cover the whole slice.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["suggestion", "index"], name="one_heat_map_per_slice")]


@dataclass(frozen=True)
class LabelVolume:
    """It is `confirmed` if every voxel of its layer is, and is sure. A scan without a voxel size has no `ml`."""

    layer: Layer
    label: Label
    ml: float | None
    confirmed: bool


class Burden(models.Model):
    """What a reading's masks held when they were last measured or, with no reading, the scan's ground truth."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="burdens")
    reading = models.OneToOneField(Reading, null=True, on_delete=models.CASCADE, related_name="burden")
    stamp = models.TextField(help_text="Names the revisions and the proposals that were measured.")
    confirmed = models.BooleanField(help_text="Every voxel of the lung lesions is confirmed and sure.")
    lungs_confirmed = models.BooleanField()
    volumes = models.JSONField(
        default=dict,
        help_text="By layer id, whether it is wholly `confirmed`, and the `ml` of each label by its value.",
    )
    figures = models.JSONField(null=True, help_text="The measures of the chest, if there are lung lesions to measure.")
    surfaces = models.JSONField(null=True, help_text="Like the plots, made only of a reading.")
    plots = models.TextField(blank=True, help_text="A PNG in base 64.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scan"], condition=models.Q(reading=None), name="one_burden_of_the_truth")
        ]

    def label_volumes(self, layers: Sequence[Layer]) -> list[LabelVolume]:
        return [
            LabelVolume(layer, label, found["ml"].get(str(label.value)), found["confirmed"])
            for layer in layers
            if (found := self.volumes.get(str(layer.id)))
            for label in layer.labels
        ]

    @property
    def labels(self) -> list[LabelVolume]:
        return self.label_volumes(self.scan.project.layers)

    @property
    def caution(self) -> str:
        """About the measures of the chest."""
        if self.figures is None:
            return ""
        lesions, lungs = (layer_with(self.scan.project.layers, each) for each in (LUNG_LESION_RECIPE, LUNG_RECIPE))
        if lesions and not self.confirmed:
            return f"Provisional: the layer {lesions.name} is not wholly confirmed."
        if lungs is None:
            return f"No layer has the recipe {LUNG_RECIPE.name}, so there are no percentages."
        return (
            "" if self.lungs_confirmed else f"Provisional percentages: the layer {lungs.name} is not wholly confirmed."
        )
