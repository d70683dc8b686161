from django.db import models

from annotator.accounts.models import User
from annotator.annotation.models import Reading


class Decision(models.Model):
    """A reviewer's verdict on a reading as it stood at one revision. Decisions are appended and never changed."""

    class Verdict(models.TextChoices):
        APPROVED = "approved"
        RETURNED = "returned"

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="decisions")
    revision = models.PositiveIntegerField()
    verdict = models.CharField(max_length=10, choices=Verdict)
    reviewer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    note = models.TextField(max_length=2000, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]


class Comment(models.Model):
    """A remark on a reading, pinned to a voxel of the standard layout."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    text = models.TextField(max_length=2000)
    point = models.JSONField(help_text="Slice, row and column.")
    resolved = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]


class Agreement(models.Model):
    """How far two finished readings of a scan agree in one layer, where both readers were sure."""

    first = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="agreements")
    second = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="+")
    first_revision = models.PositiveIntegerField()
    second_revision = models.PositiveIntegerField()
    layer = models.CharField(max_length=32)
    dice = models.FloatField(null=True, help_text="All labels together. Empty if neither reader marked anything.")
    kappa = models.FloatField(null=True, help_text="Cohen's, by voxel and label.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second", "layer"], name="unique_agreement")]
