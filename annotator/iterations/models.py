from django.db import models
from django.db.models import Q

from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Patient


class Iteration(models.Model):
    """One finished round of training. It is recorded together with its models, or not at all."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="iterations")
    number = models.PositiveIntegerField()
    job = models.OneToOneField(Job, null=True, on_delete=models.SET_NULL, related_name="iteration")
    scans = models.PositiveIntegerField(help_text="Training scans with any confirmed part.")
    slices = models.PositiveIntegerField(help_text="Wholly confirmed training slices.")
    finished_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="unique_iteration_number")]


class ModelVersion(models.Model):
    """The networks that one iteration trained for one layer."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="model_versions")
    iteration = models.ForeignKey(Iteration, on_delete=models.CASCADE, related_name="versions")
    layer = models.CharField(max_length=32)
    file = models.CharField(max_length=200)
    record = models.JSONField(help_text="Its settings, loss curve and notes.")
    patients = models.ManyToManyField(
        Patient, related_name="model_versions", help_text="Trained on, by it or by the version it started from."
    )
    accepted = models.BooleanField(help_text="It was no worse than what it would replace.")
    active = models.BooleanField(help_text="It makes the layer's proposals.")
    validation_dice = models.FloatField(null=True, help_text="The mean over validation patients.")
    previous_dice = models.FloatField(null=True, help_text="What it would replace, on the same patients.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "layer"], condition=Q(active=True), name="one_active_model")
        ]


class ValidationScore(models.Model):
    """A model version's Dice on one validation patient, over the confirmed parts of all their scans."""

    version = models.ForeignKey(ModelVersion, on_delete=models.CASCADE, related_name="scores")
    patient = models.ForeignKey(Patient, on_delete=models.CASCADE, related_name="+")
    dice = models.FloatField()
    previous_dice = models.FloatField()
    assisted = models.BooleanField(help_text="The truth was corrected from a proposal, which flatters the model.")
