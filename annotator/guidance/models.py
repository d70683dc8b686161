from typing import Self

from django.db import models

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project, ProjectLayer
from annotator.scans.models import Scan
from imaging.layers import Layer


class Policy(models.Model):
    """How a project chooses what to correct."""

    class Selector(models.TextChoices):
        RILML = "rilml", "Expected errors (RILML)"
        ENTROPY = "entropy", "Entropy"
        CLASP_PE = "clasp_pe", "ClaSP PE"
        LESION_RANDOM = "lesion_random", "Random, with lesions"
        RANDOM = "random", "Random"

    project = models.OneToOneField(Project, on_delete=models.CASCADE, related_name="+")
    selector = models.CharField(max_length=16, choices=Selector, default=Selector.RILML)

    @classmethod
    def of(cls, project: Project) -> Self:
        """Unsaved, with the defaults, until a lead changes something."""
        return cls.objects.filter(project=project).first() or cls(project=project)


class Target(models.Model):
    """The validation Dice that a lead wants for one layer, and the model that they have accepted for it."""

    layer = models.OneToOneField(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    dice = models.FloatField(null=True)
    accepted = models.ForeignKey(ModelVersion, null=True, on_delete=models.SET_NULL, related_name="+")
    accepted_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")

    @classmethod
    def of(cls, layer: Layer) -> Self:
        """Unsaved until a lead sets something."""
        return cls.objects.filter(layer=layer.id).first() or cls(layer_id=layer.id)


class ErrorData(models.Model):
    """What the engine learns from in one layer of one training scan: the truth, compared with a model's proposal."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="+")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="+")
    basis = models.CharField(max_length=64, default="", help_text="A digest of the truth's revision and the labels.")
    model = models.ForeignKey(
        ModelVersion, null=True, on_delete=models.CASCADE, related_name="+", help_text="It never saw the patient."
    )
    file = models.CharField(max_length=200)
    places = models.JSONField(help_text="The slice and box of each region kept to show beside new ones.")
    looks = models.BinaryField(help_text="Their appearance, as rows of float32.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "layer"], name="one_error_data_per_layer")]


class LearnedEngine(models.Model):
    """The SVMs and networks learned for one layer after one iteration. Only a layer's newest keeps its file."""

    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    iteration = models.PositiveIntegerField()
    file = models.CharField(max_length=200, blank=True)
    learned_from = models.CharField(max_length=64, help_text="A digest of its error data and lexicon.")
    networks = models.JSONField(help_text="By name: the nodes, the BIC of each accepted step, and the rows.")
    trial = models.JSONField(null=True, help_text="How it did against entropy, out of fold; null with too little data.")
    unusual_distance = models.FloatField(null=True)

    class Meta:
        ordering = ["iteration"]
        constraints = [models.UniqueConstraint(fields=["layer", "iteration"], name="one_engine_per_layer")]


class Assessment(models.Model):
    """Where a model is expected to be wrong in one layer of one scan."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="+")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    layers_revision = models.PositiveIntegerField(default=0, help_text="The project's, when it was made.")
    model = models.ForeignKey(ModelVersion, on_delete=models.CASCADE, related_name="+")
    basis = models.CharField(max_length=120, help_text="Names the model, engine and selector that made it.")
    calibrated = models.BooleanField(help_text="Its probabilities were fitted to readers' corrections.")
    by_engine = models.BooleanField(help_text="False where it fell back on entropy.")
    priority = models.FloatField(help_text="Scans with more are read sooner.")
    reason = models.CharField(max_length=200)
    file = models.CharField(max_length=200, help_text="See maps.py.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "layer"], name="one_assessment_per_layer")]


class Region(models.Model):
    """A square on one slice that a reader may be asked to correct."""

    assessment = models.ForeignKey(Assessment, on_delete=models.CASCADE, related_name="regions")
    figures = models.JSONField(help_text="The fields of active_learning.selection.region.Region.")
    explanation = models.JSONField()
    look = models.BinaryField()
    offered = models.BooleanField(help_text="The selector chose it in its scan, so it may join the queue.")
    position = models.PositiveIntegerField(null=True, db_index=True, help_text="In the region queue.")
    skipped = models.BooleanField(default=False, help_text="A reader passed over it. See outcomes.py.")


class Finding(models.Model):
    """One reader's description of the lesion or structure that holds a voxel, as it is seen on that slice."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="findings")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    slice_index = models.PositiveIntegerField()
    row = models.PositiveIntegerField()
    column = models.PositiveIntegerField()
    features = models.JSONField()
    answered = models.JSONField(default=dict, help_text="By concept, the reader's own answer.")
    inferred = models.JSONField(default=dict, help_text="By concept, the likeliest state and its probability.")
    question = models.CharField(max_length=100, blank=True, help_text="The concept to ask about next, if any.")

    class Meta:
        ordering = ["pk"]
