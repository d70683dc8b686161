"""Why a job is taking longer than it should."""

import os
import time
from collections.abc import Mapping

from annotator.jobs.models import Job

MEASURED_OVER_SECONDS = 5
STARVED_BELOW_CORES = 0.5


class CoreShare:
    """How much of a core this process is given."""

    def __init__(self) -> None:
        self.since, self.used, self.complaint = time.monotonic(), time.process_time(), ""

    def describe(self) -> str:
        """Empty unless other processes hold it back; one that waits for a disk or a server is not starved."""
        now, used = time.monotonic(), time.process_time()
        if now - self.since >= MEASURED_OVER_SECONDS:
            cores = (used - self.used) / (now - self.since)
            starved = cores < STARVED_BELOW_CORES and os.getloadavg()[0] > len(os.sched_getaffinity(0))
            self.complaint = f"The machine is busy, so this gets {cores:.0%} of a core." if starved else ""
            self.since, self.used = now, used
        return self.complaint


def running_by_queue() -> dict[str, Job]:
    running = Job.objects.filter(state=Job.State.RUNNING, in_command=False)
    return {job.queue: job for job in running.defer("arguments", "result")}


def doing_or_awaiting(job: Job, by_queue: Mapping[str, Job]) -> str:
    """Its message, or the job of `running_by_queue` that it waits for. Another project's work is not described."""
    running = by_queue.get(job.queue)
    if job.message or job.state != Job.State.QUEUED or running is None:
        return job.message
    if running.project_id != job.project_id:
        return "Waiting for another project's job to finish."
    return f"Waiting for {running.title}, which is {running.progress:.0%} done."
