from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotator.accounts.models import User
from annotator.scans.models import Scan


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def in_force(self) -> Self:
        return self.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


class Assignment(models.Model):
    """A scan kept for one reader: by a lead, for good, or by the worklist, until it expires."""

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="assignments")
    reader = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    expires_at = models.DateTimeField(null=True)
    follows = models.BigIntegerField(null=True, help_text="The scan that was open when this one was kept as the next.")

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "reader"], name="unique_assignment")]
