from statistics import fmean

from django.db import models
from django.db.models import Q

from annotator.annotation.models import Reading
from annotator.jobs.models import Job
from annotator.projects.models import Project, ProjectLayer
from annotator.scans.models import Patient, Scan


class Iteration(models.Model):
    """One finished round of training. It is recorded together with its models, or not at all."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="iterations")
    number = models.PositiveIntegerField()
    job = models.OneToOneField(Job, null=True, on_delete=models.SET_NULL, related_name="iteration")
    scans = models.PositiveIntegerField(help_text="The training scans that it read.")
    slices = models.PositiveIntegerField(help_text="The confirmed slices of them that it took.")
    finished_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="unique_iteration_number")]


class ModelVersion(models.Model):
    """The networks that one iteration trained for one layer."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="model_versions")
    iteration = models.ForeignKey(Iteration, on_delete=models.CASCADE, related_name="versions")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    file = models.CharField(max_length=200)
    record = models.JSONField(help_text="Its settings, loss curve and notes.")
    patients = models.ManyToManyField(
        Patient, related_name="model_versions", help_text="Trained on, by it or by the version it started from."
    )
    unlabelled_patients = models.ManyToManyField(
        Patient, related_name="unlabelled_in", help_text="Others whose scans it learned from, but none of their truth."
    )
    accepted = models.BooleanField(help_text="It was better than what it would replace.")
    active = models.BooleanField(help_text="It makes the layer's proposals.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "layer"], condition=Q(active=True), name="one_active_model")
        ]

    @property
    def validation_dice(self) -> float | None:
        """The mean over the validation patients of its iteration. To list many versions, prefetch `scores`."""
        return fmean(score.dice for score in scores) if (scores := self.scores.all()) else None

    @property
    def previous_dice(self) -> float | None:
        """That of what was in use then, on the same patients."""
        return fmean(score.previous_dice for score in scores) if (scores := self.scores.all()) else None


class LearnedTruth(models.Model):
    """The revision of a scan's truth that a model learned from last, itself or through the version it started from."""

    version = models.ForeignKey(ModelVersion, on_delete=models.CASCADE, related_name="learned_truths")
    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="+")
    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField()
    held_back = models.JSONField(default=list, help_text="The slices that it was kept from, to be measured on.")


class ValidationScore(models.Model):
    """How a new model compared with what was in use on one validation patient, when it was made."""

    version = models.ForeignKey(ModelVersion, on_delete=models.CASCADE, related_name="scores")
    patient = models.ForeignKey(Patient, on_delete=models.CASCADE, related_name="+")
    dice = models.FloatField()
    previous_dice = models.FloatField()
    assisted = models.BooleanField(help_text="The truth was corrected from a proposal, which flatters the model.")


class ProposerScore(models.Model):
    """A proposer's latest Dice on one validation patient, over the confirmed parts of all their scans."""

    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    patient = models.ForeignKey(Patient, on_delete=models.CASCADE, related_name="+")
    basis = models.CharField(max_length=64, db_index=True, help_text="Names the proposer; see in_use.basis_of.")
    truth = models.CharField(max_length=64, help_text="A digest of the revisions that it was measured on.")
    dice = models.FloatField(help_text="The mean over the labels that the truth or the mask holds.")
    label_dice = models.JSONField(help_text="Of each of those, by value.")
    assisted = models.BooleanField(help_text="The truth was corrected from a proposal, which flatters the proposer.")
