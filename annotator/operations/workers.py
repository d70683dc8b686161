"""Running a Celery worker."""

import os
import socket
import sys
import threading
import time
import warnings
from importlib import import_module

from celery.exceptions import SecurityWarning
from celery.signals import task_prerun, worker_shutdown
from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from annotator.assist.tracking import tracking
from annotator.jobs.celery_app import app
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job, Worker
from annotator.jobs.recovery import send_again
from annotator.operations.tidying import forget_deleted_patients
from annotator.outages import riding_out_outages

BEAT_SECONDS = 3
# A reader waits on these queues, so their workers look for messages more often and load torch before it is needed.
EAGER_POLL_SECONDS = {Queue.INTERACTIVE: 0.003, Queue.ADAPTATION: 0.05}
THREADS = ["--pool=threads", "--concurrency=2", "--prefetch-multiplier=0"]


def worker_name(queue: str, pid: int) -> str:
    return f"{queue}-{pid}@{socket.gethostname()}"


def load_tracking(libraries: threading.Thread) -> None:
    libraries.join()
    tracking.load()


def beat(name: str, queue: Queue) -> None:
    loading = threading.Thread(target=import_module, args=["active_learning.in_scan.objects"], daemon=True)
    if queue in EAGER_POLL_SECONDS:
        loading.start()
    if queue == Queue.INTERACTIVE:
        threading.Thread(target=load_tracking, args=[loading], daemon=True).start()
    while True:
        with riding_out_outages():
            limitation = tracking.why_missing if queue == Queue.INTERACTIVE else ""
            Worker(
                name=name, queue=queue, alive_at=timezone.now(), ready=not loading.is_alive(), limitation=limitation
            ).save()
            forget_deleted_patients()
        if loading.is_alive():
            loading.join(BEAT_SECONDS)
        else:
            time.sleep(BEAT_SECONDS)


def run_worker(queue: Queue) -> None:
    warnings.simplefilter("ignore", SecurityWarning)  # As root, each worker would advise an option that we lack.
    name = worker_name(queue, os.getpid())
    if settings.CELERY_BROKER_URL == "filesystem://" and queue in EAGER_POLL_SECONDS:
        app.conf.broker_transport_options["polling_interval"] = EAGER_POLL_SECONDS[queue]
    if queue == Queue.INTERACTIVE:
        # Celery would connect to the database anew for every click. Keep the connection, as the web server does.
        app.conf["CELERY_DB_REUSE_MAX"] = sys.maxsize
        task_prerun.connect(lambda **_: close_old_connections(), weak=False)
    threading.Thread(target=beat, args=[name, queue], daemon=True).start()
    worker_shutdown.connect(lambda **_: Worker.objects.filter(name=name).delete(), weak=False)
    send_again(Job.objects.filter(queue=queue))
    pool = THREADS if queue == Queue.INTERACTIVE else ["--pool=solo"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={queue}", f"--hostname={name}", *pool, *alone])
