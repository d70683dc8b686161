"""Finding jobs that a dead worker or a lost message left behind."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from annotator.jobs.models import Job
from annotator.jobs.queueing import send

SILENCE = timedelta(seconds=30)
MAX_DEATHS = 3


def recover_jobs() -> None:
    now = timezone.now()
    silent = Job.objects.filter(alive_at__lt=now - SILENCE)
    dead = silent.filter(state=Job.State.RUNNING)
    dead.filter(cancel_requested=True).update(state=Job.State.CANCELLED, finished_at=now)
    dead.filter(deaths__gte=MAX_DEATHS - 1).update(
        state=Job.State.FAILED,
        finished_at=now,
        message=f"Its worker died {MAX_DEATHS} times. The machine may be out of memory.",
    )
    dead.update(state=Job.State.QUEUED, deaths=F("deaths") + 1, progress=0, message="Its worker died; starting again.")
    for job in silent.filter(state=Job.State.QUEUED).order_by("pk"):
        Job.objects.filter(pk=job.pk).update(alive_at=now)
        send(job)
