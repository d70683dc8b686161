from django.db import models

from annotator.accounts.models import User
from annotator.jobs.models import Job
from annotator.projects.models import Project, ProjectLayer
from annotator.scans.models import Scan


class Link(models.Model):
    """Where a scan came from: its row of the link table."""

    scan = models.OneToOneField(Scan, primary_key=True, on_delete=models.CASCADE, related_name="link")
    dicom_patient = models.CharField(
        max_length=20, blank=True, db_index=True, help_text="The pseudonym of the patient that its header named."
    )
    origin = models.BinaryField(help_text="A sealed links.Origin.")
    instance_uids = models.BinaryField(help_text="The original UID of each slice, sealed.")


class MaskSource(models.Model):
    """The files from which a layer of a scan was last imported, so that a new version of them is known as one."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="+")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, help_text="A keyed hash of their names, which may identify.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "layer"], name="unique_mask_source")]


class Import(models.Model):
    """An import from the page, between its first upload and its end. File names identify, so they are sealed."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="imports")
    owner = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    server_paths = models.BinaryField(help_text="Sealed.")
    pictures = models.JSONField(default=dict, help_text="PictureOptions.")
    pairs = models.BinaryField(null=True, help_text="The scan that the user chose for each mask's path, sealed.")
    sequences = models.BinaryField(null=True, help_text="Which source the user says is which sequence, sealed.")
    plan = models.BinaryField(null=True, help_text="What the latest check found, sealed.")
    choices = models.BinaryField(null=True, help_text="Sealed; set once the import proper has been asked for.")
    report = models.BinaryField(null=True, help_text="Sealed; set once it is done.")
    job = models.ForeignKey(Job, null=True, on_delete=models.SET_NULL, related_name="+")
    touched_at = models.DateTimeField(auto_now=True)

    @property
    def folder(self) -> str:
        """The storage folder of its uploads. It is outside the project's, so that no backup takes it."""
        return f"uploads/{self.pk}"


class Upload(models.Model):
    """Files dropped together. They arrive end to end as one stream, in parts that are stored encrypted."""

    batch = models.ForeignKey(Import, on_delete=models.CASCADE, related_name="uploads")
    files = models.BinaryField(help_text="Sealed: the path, size and time of each, in the order sent.")
    file_count = models.PositiveIntegerField()
    size_bytes = models.PositiveBigIntegerField()
    parts = models.JSONField(default=list, help_text="The stored names of the parts received so far.")
    received_bytes = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["pk"]
