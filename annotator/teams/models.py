from django.db import models

from annotator.accounts.models import User
from annotator.projects.models import Project, Role


class Invitation(models.Model):
    """A link that lets one person join a project. It is deleted when used."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    invitee = models.CharField(max_length=100, blank=True, help_text="Whom it is meant for, as a reminder.")
    digest = models.CharField(max_length=64, unique=True, help_text="The hash of the link's secret.")
    invited_by = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]
