"""Running a Celery worker."""

import os

from annotator.jobs.celery_app import app
from annotator.jobs.kinds import Queue

# The operating system favours the reader's clicks and saves over everything that can wait.
NICENESS = {Queue.INTERACTIVE: 0, Queue.IMPORTS: 5, Queue.PROPOSALS: 10, Queue.TRAINING: 15}


def run_worker(queue: Queue) -> None:
    os.nice(NICENESS[queue])
    pool = ["--pool=threads", "--concurrency=4", "--prefetch-multiplier=0"]
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={queue}",
            f"--hostname={queue}-{os.getpid()}@%h",
            *(pool if queue == Queue.INTERACTIVE else ["--pool=solo"]),
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )
