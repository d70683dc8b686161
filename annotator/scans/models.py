from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from django.core.files.storage import default_storage
from django.db import models

from annotator.projects.models import Project
from annotator.scans.reading import DamagedScan, ScanFiles
from annotator.scans.sequences import StoredSequence
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Layout, Plane
from imaging.volume import Modality, Volume

SAMPLED_SLICES = 8
DAMAGED_ARE_HIDDEN = ContextVar("damaged_are_hidden", default=False)

Read = TypeVar("Read")


@contextmanager
def hiding_damaged(hidden: bool = True) -> Iterator[None]:
    """Within it, queries for scans and for their truths find no damaged scan. See damage.py."""
    before = DAMAGED_ARE_HIDDEN.set(hidden)
    try:
        yield
    finally:
        DAMAGED_ARE_HIDDEN.reset(before)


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


class ScanManager(models.Manager["Scan"]):
    def get_queryset(self) -> models.QuerySet["Scan"]:
        scans = super().get_queryset()
        return scans.filter(damaged=False) if DAMAGED_ARE_HIDDEN.get() else scans


class Scan(models.Model):
    """One or more sequences on one grid, stored in the standard layout. Its masks have the same layout."""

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
    damaged = models.BooleanField(default=False, help_text="Its stored files failed their last verification.")
    geometry = models.JSONField()
    turn = models.JSONField(help_text="The Layout that took the acquired order to the standard one.")
    slices = models.PositiveIntegerField()
    calibrated = models.BooleanField(help_text="The first sequence is in Hounsfield units.")
    stored_sequences = models.JSONField(default=list, help_text="StoredSequences. Version 0.1 recorded none.")
    measured = models.BooleanField(default=True, help_text="False where the source gave no pixel size.")
    is_xray = models.BooleanField(default=False)
    status = models.CharField(max_length=12, choices=Status, default=Status.NEW)
    exclusion_reason = models.CharField(max_length=500, blank=True)
    unassisted = models.BooleanField(default=False, help_text="Drawn without AI, as a baseline for contouring time.")
    priority = models.FloatField(null=True, help_text="New scans with more are read sooner. Ranking sets it.")
    priority_reason = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ScanManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="unique_scan_name"),
            models.UniqueConstraint(fields=["project", "checksum"], name="unique_scan_content"),
        ]
        # With the id, PostgreSQL picks scans without reading their long rows. SQLite's indexes always hold it.
        indexes = [
            models.Index(fields=["project", "status", "unassisted", "id"]),
            models.Index(fields=["patient", "id"]),
        ]

    @cached_property
    def grid(self) -> Grid:
        return Grid.from_json(self.geometry)

    @cached_property
    def sequences(self) -> list[StoredSequence]:
        recorded = [StoredSequence(**each) for each in self.stored_sequences]
        return recorded or [StoredSequence("", Modality.CT, self.calibrated)]

    @property
    def modality(self) -> Modality:
        """That of the first sequence."""
        return Modality(self.sequences[0].modality)

    @property
    def plane(self) -> Plane:
        return Plane.of(self.grid)

    @property
    def to_acquired(self) -> Layout:
        """Turns the volume, its grid or a mask back to the order in which the scan was imported."""
        return Layout.from_json(self.turn).inverse

    def volume(self, *, at_once: bool = False) -> Volume:
        """The scan, read-only. Slices are read as they are indexed, and a damaged one raises `DamagedScan`.

        An uncompressed scan can only be verified whole, which whoever must show a slice `at_once` does without.
        """
        stored = zip(self._read(lambda files: files.voxels(at_once=at_once)), self.sequences, strict=True)
        first, *others = (Volume(voxels, self.grid, x.calibrated, Modality(x.modality), x.name) for voxels, x in stored)
        return replace(first, others=tuple(others))

    def headers_path(self) -> Path:
        return self._read(lambda files: files.verified_path(files.headers_file))

    def verify(self) -> None:
        """Read the storage's own files through, and raise `DamagedScan` unless they are sound."""

        def read_through(files: ScanFiles) -> None:
            for file in filter(None, (files.voxels_file, files.headers_file)):
                with files.opening(file), default_storage.open(file) as stored:
                    files.verify(file, stored)

        self._read(read_through)

    def _read(self, read: Callable[[ScanFiles], Read]) -> Read:
        """The files may have been replaced since the row was loaded, by a repair or by compressing."""
        try:
            return read(ScanFiles.of(self))
        except DamagedScan:
            now = Scan.objects.filter(pk=self.pk).values_list("voxels_file", "headers_file").first()
            if now is None or now == (self.voxels_file, self.headers_file):
                raise
            self.voxels_file, self.headers_file = now
            return self._read(read)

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
