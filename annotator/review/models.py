from django.db import models

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.projects.models import ProjectLayer


class Comment(models.Model):
    """A remark on a reading, pinned to a voxel of the standard layout."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    text = models.TextField(max_length=2000)
    point = models.JSONField(help_text="Slice, row and column.")
    resolved = models.BooleanField(default=False)
    request_id = models.UUIDField(null=True, help_text="Chosen by the sender, so that a retry pins it once.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["reading", "request_id"], name="unique_comment_request")]


class Agreement(models.Model):
    """How far two finished readings of a scan agree in one layer, where both readers were sure."""

    first = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="agreements")
    second = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="+")
    first_revision = models.PositiveIntegerField()
    second_revision = models.PositiveIntegerField()
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    dice = models.FloatField(null=True, help_text="All labels together. Empty if neither reader marked anything.")
    kappa = models.FloatField(null=True, help_text="Cohen's, by voxel and label.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second", "layer"], name="unique_agreement")]
