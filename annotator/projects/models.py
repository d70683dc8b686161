from functools import cached_property
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Lower

from annotator.accounts.models import User
from imaging.errors import InputError
from imaging.layers import Label, Layer
from imaging.recipes import RECIPES
from imaging.volume import ONE_CT, Modality, SequenceKind
from models_zoo.networks.architectures import ARCHITECTURES, FAST
from models_zoo.networks.settings import MAX_TRAIN_SECONDS

MAX_LAYERS = 8
MAX_WINDOW_HU = 10_000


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
    archived = models.BooleanField(default=False, help_text="Its scans, masks and models no longer change.")
    synthetic = models.BooleanField(default=False, help_text="The scans are generated phantoms.")
    simulated = models.BooleanField(default=False, help_text="Its readings were made by the simulated reader.")
    keep_identifiers = models.BooleanField(default=False, help_text="Import DICOM without de-identifying it.")
    hide_file_names = models.BooleanField(default=False, help_text="Give pseudonyms to scans that are not DICOM too.")
    assist_held_out = models.BooleanField(
        default=False, help_text="Propose every layer for validation and test patients too, which flatters the model."
    )
    auto_train = models.BooleanField(default=True, help_text="Start an iteration when enough new work is confirmed.")
    train_seconds = models.PositiveIntegerField(
        default=45, validators=[MinValueValidator(1), MaxValueValidator(MAX_TRAIN_SECONDS)]
    )
    readers_per_scan = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(10)],
        help_text="More than one makes each scan a blinded reading.",
    )
    share_proposal_when_blinded = models.BooleanField(
        default=False, help_text="Give blinded readers AI help, which inflates their agreement."
    )
    needs_review = models.BooleanField(default=False, help_text="A finished scan waits for a reviewer's approval.")
    window_width = models.PositiveSmallIntegerField(
        null=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_WINDOW_HU)],
        help_text="In HU, with the level: what CT opens in. Empty to go by the labels.",
    )
    window_level = models.SmallIntegerField(
        null=True, validators=[MinValueValidator(-MAX_WINDOW_HU), MaxValueValidator(MAX_WINDOW_HU)]
    )
    iteration = models.PositiveIntegerField(default=0, help_text="How many iterations have finished.")
    layers_revision = models.PositiveIntegerField(default=0, help_text="Counts the changes to what masks mean.")
    sequences = models.JSONField(
        default=list, help_text="The name and modality of each sequence that its scans have. Empty for one CT series."
    )
    sequence_sources = models.JSONField(default=dict, help_text="By sequence, the series and files it has been.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(Lower("name"), name="unique_project_name")]

    def refresh_from_db(self, *arguments: Any, **options: Any) -> None:
        self.__dict__.pop("all_layers", None)
        super().refresh_from_db(*arguments, **options)

    @property
    def sequence_kinds(self) -> list[SequenceKind]:
        return [SequenceKind(each["name"], Modality(each["modality"])) for each in self.sequences]

    @property
    def has_ct(self) -> bool:
        return any(each.modality is Modality.CT for each in self.sequence_kinds or [ONE_CT])

    @cached_property
    def all_layers(self) -> dict["ProjectLayer", Layer]:
        """The retired ones too. To list many projects, prefetch `layer_rows__labels`."""
        models.prefetch_related_objects([self], "layer_rows__labels")
        names = {row.pk: row.name for row in self.layer_rows.all() if not row.retired}
        return {row: row.as_layer(names.get(row.within_id or 0, "")) for row in self.layer_rows.all()}

    @property
    def layers(self) -> list[Layer]:
        return [layer for row, layer in self.all_layers.items() if not row.retired]

    def layer(self, name: str, *, retired_too: bool = False) -> Layer:
        """A former name is understood too, since an open page or a script may still use it."""
        for row, layer in self.all_layers.items():
            if name in (row.name, *row.former_names) and (retired_too or not row.retired):
                return layer
        raise InputError(f"This project has no layer {name!r}; it has {', '.join(x.name for x in self.layers)}.")

    def layer_by_id(self, layer_id: int) -> Layer:
        """Retired or not."""
        return next(layer for layer in self.all_layers.values() if layer.id == layer_id)

    @property
    def model_names(self) -> dict[str, str]:
        return {row.name: row.model for row in self.all_layers if not row.retired}

    @property
    def architectures(self) -> dict[str, str]:
        """The network of each layer that is trained."""
        return {layer: name for layer, name in self.model_names.items() if name in ARCHITECTURES}

    @property
    def folder(self) -> str:
        """The storage folder of all the project's files."""
        return f"projects/{self.pk}"


class DeletedProject(models.Model):
    """The number of a project that is gone. Its files are erased by it, and no later project gets it."""

    id = models.BigIntegerField(primary_key=True)
    erased = models.BooleanField(default=False)


class ProjectLayer(models.Model):
    """The row behind a `Layer`. It is retired rather than deleted, so that the history stays whole."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="layer_rows")
    name = models.CharField(max_length=32)
    former_names = models.JSONField(default=list)
    position = models.PositiveSmallIntegerField()
    recipe = models.CharField(max_length=32, help_text="A key of imaging.recipes.RECIPES.")
    within = models.ForeignKey("self", null=True, on_delete=models.SET_NULL, related_name="+")
    model = models.CharField(max_length=32, default=FAST, help_text="The network to train, or a classical method.")
    retired = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_layer_name")]

    def as_layer(self, within: str) -> Layer:
        rows = list(self.labels.all())
        labels = tuple(Label(row.value, row.name, row.color, row.role) for row in rows if not row.retired)
        values = {label.value for label in labels}
        former = sorted((row.value, row.merged_into if row.merged_into in values else 0) for row in rows if row.retired)
        return Layer(self.name, labels, RECIPES[self.recipe], within, tuple(former), self.pk)


class ProjectLabel(models.Model):
    """The row behind a `Label`. Stored masks hold its `value` for good, so no other label of the layer ever gets it."""

    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="labels")
    value = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=64)
    color = models.CharField(max_length=7)
    role = models.CharField(max_length=32, blank=True, help_text="A key of imaging.meanings.MEANINGS.")
    position = models.PositiveSmallIntegerField()
    retired = models.BooleanField(default=False, help_text="Its voxels count as background, or as `merged_into`.")
    merged_into = models.PositiveSmallIntegerField(null=True, help_text="The value of the label that it joined.")

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["layer", "value"], name="unique_label_value")]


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
