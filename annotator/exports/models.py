from django.db import models

from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Patient


class Export(models.Model):
    """A zip made for download. Deleting any of its patients deletes it."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="exports")
    job = models.OneToOneField(Job, null=True, on_delete=models.SET_NULL, related_name="export")
    patients = models.ManyToManyField(Patient, related_name="exports")
    format = models.CharField(max_length=10)
    summary = models.TextField()
    manifest = models.JSONField()
    file = models.CharField(max_length=200)
    size_bytes = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
