from django.db import models

from annotator.annotation.models import Reading
from annotator.projects.models import ProjectLayer


class Advice(models.Model):
    """What the AI last made of one layer of a reading. It is only an offer, and each answer replaces the last."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="advice")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    asked = models.PositiveIntegerField(default=0, help_text="How many times it has been asked for.")
    answered = models.PositiveIntegerField(default=0, help_text="The last of those that `content` answers.")
    content = models.JSONField(null=True, help_text="See AdviceSerializer.")
    layers_revision = models.PositiveIntegerField(default=0, help_text="The project's, when `content` was worked out.")
    failure = models.CharField(max_length=500, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reading", "layer"], name="one_advice_per_layer")]
