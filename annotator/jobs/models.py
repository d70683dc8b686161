from typing import Self

from django.db import models
from django.utils import timezone

from annotator.accounts.models import User
from annotator.jobs.kinds import JobKind
from annotator.projects.models import Project


class JobQuerySet(models.QuerySet["Job"]):
    def of_kind(self, kind: JobKind) -> Self:
        return self.filter(handler=kind.handler)

    def unfinished(self) -> Self:
        return self.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])


class Job(models.Model):
    """The record of a piece of background work. The broker only carries its number."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="jobs")
    requested_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    title = models.CharField(max_length=100)
    handler = models.CharField(max_length=200)
    queue = models.CharField(max_length=20)
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True, help_text="What the job is doing, or why it failed.")
    result = models.JSONField(default=dict)
    attempt = models.PositiveIntegerField(default=0, help_text="Only the worker holding the latest may write.")
    deaths = models.PositiveIntegerField(default=0, help_text="How often a worker died while running it.")
    cancel_requested = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    alive_at = models.DateTimeField(default=timezone.now, help_text="The last heartbeat, or when it was last sent.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
