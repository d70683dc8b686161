from django.db import models

from annotator.annotation.models import Reading
from annotator.jobs.models import Job
from annotator.projects.models import Project, ProjectLayer
from annotator.scans.models import Patient

ALL_LABELS = 0


class ProposalScore(models.Model):
    """Dice of the proposal that a reading began from against its final mask, which makes it an assisted Dice."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="scores")
    head = models.PositiveIntegerField(help_text="The reading's revision that was scored.")
    layers_revision = models.PositiveIntegerField(default=0, help_text="The project's, then.")
    absent = models.JSONField(default=list, help_text="The labels that were declared absent then.")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    label = models.PositiveSmallIntegerField(help_text="0 for all together. A label in neither mask has no score.")
    dice = models.FloatField()
    worst_slice = models.PositiveIntegerField(help_text="The slice with the most corrected voxels.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reading", "layer", "label"], name="one_proposal_score")]


class Study(models.Model):
    """A simulated study: a project of its own that holds copies of another's scans."""

    project = models.OneToOneField(Project, on_delete=models.CASCADE, related_name="study")
    source = models.ForeignKey(Project, null=True, on_delete=models.SET_NULL, related_name="studies")


class SimulatedEffort(models.Model):
    """What a simulated reader had to do on a scan, and what it would have had to do there without a proposal."""

    reading = models.OneToOneField(Reading, on_delete=models.CASCADE, related_name="simulated")
    slices = models.PositiveIntegerField(help_text="Put right, counted once in each layer.")
    contour_mm = models.FloatField()
    unaided_slices = models.PositiveIntegerField()
    unaided_contour_mm = models.FloatField()


class Report(models.Model):
    """A finished validation report: a zip of its page, tables and figures."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="reports")
    job = models.OneToOneField(Job, null=True, on_delete=models.SET_NULL, related_name="report")
    summary = models.TextField()
    file = models.CharField(max_length=200)
    patients = models.ManyToManyField(Patient, related_name="reports", help_text="Deleting one deletes the report.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
