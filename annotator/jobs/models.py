from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotator.accounts.models import User
from annotator.jobs.kinds import TRAIN, JobKind
from annotator.projects.models import Project

SILENCE = timedelta(seconds=30)


class JobQuerySet(models.QuerySet["Job"]):
    def of_kind(self, kind: JobKind) -> Self:
        return self.filter(kind=kind.key)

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
    kind = models.CharField(max_length=200, help_text="The key of its JobKind.")
    queue = models.CharField(max_length=20)
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True, help_text="What the job is doing, or why it failed.")
    result = models.JSONField(default=dict)
    attempt = models.PositiveIntegerField(default=0, help_text="Only the worker holding the latest may write.")
    deaths = models.PositiveIntegerField(default=0, help_text="How often a worker died while running it.")
    in_command = models.BooleanField(default=False, help_text="A command is running it, rather than a worker.")
    cancel_requested = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    alive_at = models.DateTimeField(default=timezone.now, help_text="The last heartbeat, or when it was last sent.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project"],
                condition=Q(kind=TRAIN.key, state__in=["queued", "running"]),
                name="one_iteration_at_a_time",
            )
        ]


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        return self.filter(alive_at__gt=timezone.now() - SILENCE)


class Worker(models.Model):
    """The last sign of life from a worker process."""

    name = models.CharField(max_length=300, primary_key=True)
    queue = models.CharField(max_length=20)
    alive_at = models.DateTimeField()
    ready = models.BooleanField(help_text="It has loaded its libraries.")
    limitation = models.TextField(blank=True, default="", help_text="Why it cannot do all of its work, if so.")

    objects = WorkerQuerySet.as_manager()
