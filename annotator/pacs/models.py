from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotator.annotation.models import Revision
from annotator.projects.models import Project, ProjectLayer


class Server(models.Model):
    """A DICOMweb address. Anyone can create a project, so only those that an administrator lists may use it."""

    name = models.CharField(max_length=100, unique=True)
    url = models.CharField(max_length=500, help_text="The base of its QIDO-RS, WADO-RS and STOW-RS services.")
    username = models.CharField(max_length=200, blank=True)
    secret = models.BinaryField(null=True, help_text="Sealed: the password or, with no username, a bearer token.")
    token_url = models.CharField(
        max_length=500, blank=True, help_text="For OAuth; the username and secret are then the client's ID and secret."
    )
    scope = models.CharField(max_length=500, blank=True, help_text="What to ask the token address for.")
    timeout_seconds = models.PositiveIntegerField(default=30, validators=[MinValueValidator(1), MaxValueValidator(300)])
    projects = models.ManyToManyField(Project, blank=True, related_name="pacs_servers")

    class Meta:
        ordering = ["name"]


class Delivery(models.Model):
    """The server has acknowledged one layer, as this revision left it."""

    server = models.ForeignKey(Server, on_delete=models.CASCADE, related_name="deliveries")
    revision = models.ForeignKey(Revision, on_delete=models.CASCADE, related_name="deliveries")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    former_values = models.JSONField(
        default=list, help_text="The layer's then, since merging or retiring labels changes masks."
    )
    sent_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["server", "revision", "layer"], name="unique_delivery")]
