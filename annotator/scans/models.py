from functools import cached_property

import numpy as np
from django.db import models

from annotator.files import local_path
from annotator.projects.models import Project
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.volume import Volume

SAMPLED_SLICES = 8


class Split(models.TextChoices):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Patient(models.Model):
    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="patients")
    name = models.CharField(max_length=200, help_text="A pseudonym, unless the project keeps identifiers.")
    split = models.CharField(max_length=10, choices=Split)
    split_fixed = models.BooleanField(default=False, help_text="An iteration has trained or validated on them.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_patient_name")]

    @property
    def folder(self) -> str:
        """The storage folder of everything that deleting the patient removes."""
        return f"projects/{self.project_id}/patients/{self.pk}"


class Scan(models.Model):
    """One volume, stored in the standard layout. Its masks have the same layout."""

    class Status(models.TextChoices):
        NEW = "new"
        IN_PROGRESS = "in_progress", "In progress"
        IN_REVIEW = "in_review", "In review"
        FINISHED = "finished"
        EXCLUDED = "excluded"

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="scans")
    patient = models.ForeignKey(Patient, on_delete=models.CASCADE, related_name="scans")
    name = models.CharField(max_length=200, help_text="Safe as a file name, and unique in the project.")
    site = models.CharField(max_length=200, blank=True)
    diagnosis = models.CharField(max_length=200, blank=True)
    description = models.CharField(max_length=200, blank=True)
    kernel = models.CharField(max_length=64, blank=True)
    study_date = models.DateField(null=True, help_text="Shifted, unless the project keeps identifiers.")
    checksum = models.CharField(max_length=64, help_text="Of the voxels and their positions.")
    voxels_file = models.CharField(max_length=200)
    headers_file = models.CharField(max_length=200, blank=True, help_text="DICOM headers, in acquired order.")
    geometry = models.JSONField()
    turn = models.JSONField(help_text="The Layout that took the acquired order to the standard one.")
    slices = models.PositiveIntegerField()
    calibrated = models.BooleanField(help_text="The voxels are Hounsfield units.")
    measured = models.BooleanField(default=True, help_text="False where the source gave no pixel size.")
    is_xray = models.BooleanField(default=False)
    status = models.CharField(max_length=12, choices=Status, default=Status.NEW)
    exclusion_reason = models.CharField(max_length=500, blank=True)
    unassisted = models.BooleanField(default=False, help_text="Drawn without AI, as a baseline for contouring time.")
    priority = models.FloatField(null=True, help_text="New scans with more are read sooner. Ranking sets it.")
    priority_reason = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="unique_scan_name"),
            models.UniqueConstraint(fields=["project", "checksum"], name="unique_scan_content"),
        ]
        indexes = [models.Index(fields=["project", "status", "unassisted"])]

    @cached_property
    def grid(self) -> Grid:
        return Grid.from_json(self.geometry)

    @property
    def to_acquired(self) -> Layout:
        """Turns the volume, its grid or a mask back to the order in which the scan was imported."""
        return Layout.from_json(self.turn).inverse

    def volume(self) -> Volume:
        """The scan, memory-mapped and read-only."""
        return Volume(np.load(local_path(self.voxels_file), mmap_mode="r"), self.grid, self.calibrated)

    @property
    def is_held_out(self) -> bool:
        """Whether the scan measures models, and so is drawn without their help."""
        return self.patient.split != Split.TRAIN and not self.project.assist_held_out

    @property
    def ai_layers(self) -> list[Layer]:
        """The layers for which a model may propose anything."""
        if self.unassisted:
            return []
        return [layer for layer in self.project.layers if layer.recipe.auxiliary or not self.is_held_out]

    @property
    def asked_slices(self) -> list[int]:
        """The slices a reader confirms to finish: all, or an even sample where drawing unaided would cost too much."""
        if not self.is_held_out or self.slices <= SAMPLED_SLICES:
            return list(range(self.slices))
        return [int((part + 0.5) * self.slices / SAMPLED_SLICES) for part in range(SAMPLED_SLICES)]
