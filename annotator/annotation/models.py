import uuid

from django.db import models
from django.db.models import Q

from annotator.accounts.models import User
from annotator.projects.models import ProjectLayer, Protocol
from annotator.scans.models import Scan


class Proposal(models.Model):
    """A mask for one layer of a scan that nobody has confirmed. It never changes; a newer one replaces it."""

    class Source(models.TextChoices):
        NONE = "none"
        CLASSICAL = "classical"
        MODEL = "model"
        IMPORTED = "imported"

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="proposals")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    source = models.CharField(max_length=10, choices=Source)
    model = models.ForeignKey("iterations.ModelVersion", null=True, on_delete=models.RESTRICT, related_name="proposals")
    method = models.CharField(max_length=32, blank=True, help_text="The classical method, if one made it.")
    basis = models.CharField(max_length=64, blank=True, help_text="A digest of all that decided it.")
    caution = models.TextField(blank=True, help_text="A reason for the reader to doubt it.")
    file = models.CharField(max_length=200)
    current = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scan", "layer"], condition=Q(current=True), name="one_current_proposal")
        ]


class Reading(models.Model):
    """One reader's marks on one scan: the proposals it started from, overlaid by its revisions."""

    class Source(models.TextChoices):
        PERSON = "person"
        IMPORTED = "imported"
        SIMULATED = "simulated"
        CONSENSUS = "consensus"

    class Status(models.TextChoices):
        OPEN = "open"
        FINISHED = "finished"

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="readings")
    reader = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="readings")
    source = models.CharField(max_length=10, choices=Source, default=Source.PERSON)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    proposals = models.ManyToManyField(Proposal, related_name="readings")
    ai_layer_ids = models.JSONField(default=list, help_text="The layers in which the reader may have had AI help.")
    awaited_layer_ids = models.JSONField(default=list, help_text="Those whose first proposal the reader has not had.")
    copied_from = models.ForeignKey("self", null=True, on_delete=models.RESTRICT, related_name="+")
    head = models.PositiveIntegerField(default=0, help_text="The number of the latest revision that applies.")
    seen = models.JSONField(default=list, help_text="The slices that have been on the reader's screen.")
    to_revisit = models.JSONField(default=list, help_text="Those seen only in part, or changed off screen since.")
    work_seconds = models.FloatField(default=0, help_text="The sum over its work spans.")
    opened_at = models.DateTimeField(auto_now_add=True)
    edited_at = models.DateTimeField(null=True, help_text="The last save; empty until work has begun.")
    finished_at = models.DateTimeField(null=True, help_text="The last time it was finished; kept if reopened.")
    iteration = models.PositiveIntegerField(default=0, help_text="Iterations finished when work on it began.")
    protocol = models.ForeignKey(Protocol, null=True, on_delete=models.RESTRICT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "reader"], name="one_reading_per_reader")]

    @property
    def ai_layers(self) -> list[str]:
        return [layer.name for layer in self.scan.project.layers if layer.id in self.ai_layer_ids]


class ReadingLayer(models.Model):
    """Where one layer of a reading stands. At most one of a scan's readings holds the ground truth of each layer."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="layers")
    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="reading_layers")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField(default=0, help_text="The last that changed this layer.")
    inherited = models.JSONField(default=list, help_text="The reading and revision whose truth it started from.")
    own = models.BooleanField(default=True, help_text="False while it is only the inherited copy.")
    any_confirmed = models.BooleanField(default=False)
    confirmed_slices = models.PositiveIntegerField(default=0, help_text="How many are wholly confirmed.")
    reviewed_slices = models.JSONField(default=list, help_text="Those of them that are reviewed for every label.")
    unreviewed = models.JSONField(default=list, help_text="The labels added since some slice was confirmed.")
    absent = models.JSONField(default=list, help_text="The labels that a lead has declared absent from such slices.")
    finished = models.BooleanField(default=False)
    finished_at = models.DateTimeField(null=True, help_text="When its content was last finished; kept if reopened.")
    finished_revision = models.PositiveIntegerField(default=0, help_text="Its revision then.")
    is_truth = models.BooleanField(default=False, help_text="Set by choosing_truth.settle alone.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reading", "layer"], name="unique_reading_layer"),
            models.UniqueConstraint(fields=["scan", "layer"], condition=Q(is_truth=True), name="one_truth_per_layer"),
        ]

    @property
    def is_finished(self) -> bool:
        return self.finished and not self.unreviewed

    @property
    def assisted(self) -> bool:
        return self.layer_id in self.reading.ai_layer_ids


class Revision(models.Model):
    """One save. Revisions are appended and never changed."""

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    based_on = models.PositiveIntegerField()
    applied = models.BooleanField(help_text="False for a save that met a conflict; it is kept, but set aside.")
    merged = models.BooleanField(default=False, help_text="It was applied over revisions that its sender lacked.")
    request_id = models.UUIDField(default=uuid.uuid4, help_text="Chosen by the sender, so that a retry applies once.")
    author = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    note = models.CharField(max_length=200, blank=True, help_text="What was done, for the history.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reading", "number"], name="unique_revision_number"),
            models.UniqueConstraint(fields=["reading", "request_id"], name="unique_revision_request"),
        ]


class SliceVersion(models.Model):
    """One slice of one layer, as a revision left it."""

    revision = models.ForeignKey(Revision, on_delete=models.CASCADE, related_name="slices")
    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="slices")
    layer = models.ForeignKey(ProjectLayer, on_delete=models.CASCADE, related_name="+")
    index = models.PositiveIntegerField()
    edited = models.BooleanField(help_text="The reader changed its labels, rather than only accepting them.")
    any_confirmed = models.BooleanField()
    all_confirmed = models.BooleanField()
    current = models.BooleanField(help_text="No later revision has replaced it; spares reading the whole history.")
    offered = models.TextField(help_text="The label values that its author could choose from, between commas.")
    marks = models.BinaryField(help_text="See imaging.masks.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["reading", "layer", "index"], condition=Q(current=True), name="one_current_slice"
            )
        ]


class WorkSpan(models.Model):
    """A stretch of a person's active work on a reading."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="work")
    reader = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    iteration = models.PositiveIntegerField(help_text="Iterations finished at the time.")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    seconds = models.FloatField(help_text="Its length, less what the reader's other spans had already counted.")
    strokes = models.PositiveIntegerField(default=0)
    clicks = models.PositiveIntegerField(default=0)
    contour_mm = models.FloatField(default=0)

    class Meta:
        indexes = [models.Index(fields=["reader", "ended_at"])]


class Decision(models.Model):
    """A reviewer's verdict on a reading as it stood at one revision. Decisions are appended and never changed."""

    class Verdict(models.TextChoices):
        APPROVED = "approved"
        RETURNED = "returned"

    reading = models.ForeignKey(Reading, on_delete=models.CASCADE, related_name="decisions")
    revision = models.PositiveIntegerField()
    verdict = models.CharField(max_length=10, choices=Verdict)
    reviewer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    layer_ids = models.JSONField(default=list, help_text="The layers approved, if the reading was not finished whole.")
    note = models.TextField(max_length=2000, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]


class Hold(models.Model):
    """One of a scan's places, taken by a reader. Only holding.py writes it."""

    class State(models.TextChoices):
        RESERVED = "reserved"
        ASSIGNED = "assigned"
        READING = "reading"
        RETURNED = "returned"
        DONE = "done"

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="holds")
    reader = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    state = models.CharField(max_length=10, choices=State)
    assigned = models.BooleanField(default=False, help_text="A lead gave it, so it outlasts finishing some layers.")
    expires_at = models.DateTimeField(null=True, help_text="Of a reservation.")
    follows = models.BigIntegerField(null=True, help_text="The scan that was open when this one was kept as the next.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "reader"], name="one_hold_per_reader")]
