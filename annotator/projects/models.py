from functools import cached_property
from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Lower

from annotator.accounts.models import User
from imaging.errors import InputError
from imaging.layers import Layer
from models_zoo.networks.architectures import ARCHITECTURES, FAST
from models_zoo.networks.settings import MAX_TRAIN_SECONDS


class Role(models.IntegerChoices):
    """Each role may do all that the lower ones may."""

    READER = 1
    REVIEWER = 2
    LEAD = 3


class ProjectQuerySet(models.QuerySet["Project"]):
    def visible_to(self, user: User) -> Self:
        return self.all() if user.is_superuser else self.filter(memberships__user=user)


class Project(models.Model):
    name = models.CharField(max_length=100)
    layer_definitions = models.JSONField()
    synthetic = models.BooleanField(default=False, help_text="The scans are generated phantoms.")
    simulated = models.BooleanField(default=False, help_text="Its readings were made by the simulated reader.")
    keep_identifiers = models.BooleanField(default=False, help_text="Import DICOM without de-identifying it.")
    assist_held_out = models.BooleanField(
        default=False, help_text="Propose lesions for validation and test patients too, which flatters the model."
    )
    auto_train = models.BooleanField(default=True, help_text="Start an iteration when enough new work is confirmed.")
    train_seconds = models.PositiveIntegerField(
        default=45, validators=[MinValueValidator(1), MaxValueValidator(MAX_TRAIN_SECONDS)]
    )
    chosen_models = models.JSONField(default=dict, help_text="By layer. One left out has the fast model.")
    readers_per_scan = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(10)],
        help_text="More than one makes each scan a blinded reading.",
    )
    share_proposal_when_blinded = models.BooleanField(
        default=False, help_text="Give blinded readers AI help, which inflates their agreement."
    )
    needs_review = models.BooleanField(default=False, help_text="A finished scan waits for a reviewer's approval.")
    iteration = models.PositiveIntegerField(default=0, help_text="How many iterations have finished.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(Lower("name"), name="unique_project_name")]

    @cached_property
    def layers(self) -> list[Layer]:
        return [Layer.from_json(layer) for layer in self.layer_definitions]

    def layer(self, name: str) -> Layer:
        for layer in self.layers:
            if layer.name == name:
                return layer
        raise InputError(f"This project has no layer {name!r}; it has {', '.join(x.name for x in self.layers)}.")

    @property
    def model_names(self) -> dict[str, str]:
        return {layer.name: self.chosen_models.get(layer.name, FAST) for layer in self.layers}

    @property
    def architectures(self) -> dict[str, str]:
        """The network of each layer that is trained."""
        return {layer: name for layer, name in self.model_names.items() if name in ARCHITECTURES}

    @property
    def classical_methods(self) -> dict[str, str]:
        """The method of each layer that is not."""
        return {layer: name for layer, name in self.model_names.items() if name not in ARCHITECTURES}

    @property
    def folder(self) -> str:
        """The storage folder of all the project's files."""
        return f"projects/{self.pk}"


class Membership(models.Model):
    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="unique_membership")]


class Protocol(models.Model):
    """One version of a project's labelling instructions. Editing them appends a version."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="protocols")
    version = models.PositiveIntegerField()
    text = models.TextField(max_length=50_000)
    author = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [models.UniqueConstraint(fields=["project", "version"], name="unique_protocol_version")]
