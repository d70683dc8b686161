import base64
import time
from datetime import timedelta

import pytest
import torch
from celery.contrib.testing.worker import start_worker
from django.utils import timezone

from annotator.annotation.marks import read_marks
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.assist.models import Advice
from annotator.jobs.celery_app import app
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker
from imaging.masks import pack_slice, unpack_slice
from tests.factories import add_scan, phantom_case, run_jobs

QUEUES = [Queue.INTERACTIVE, Queue.ADAPTATION]
SHAPE = (56, 96, 96)


@pytest.fixture(scope="module")
def celery_worker():
    """A real Celery worker on the folder broker, in a thread so that it shares the tests' database."""
    threads = torch.get_num_threads()
    app.loader.import_default_modules()
    with start_worker(app, pool="threads", concurrency=3, queues=QUEUES, perform_ping_check=False, shutdown_timeout=60):
        yield
    torch.set_num_threads(threads)


@pytest.fixture
def workers(celery_worker, transactional_db):
    for queue in QUEUES:
        Worker.objects.create(name=queue, queue=queue, ready=True, alive_at=timezone.now() + timedelta(hours=1))


class Case:
    """A reading of a phantom that has its classical proposal, or else `imported(truth)`."""

    def __init__(self, project, reader, imported=None, **details):
        volume, masks = phantom_case(2, SHAPE)
        self.truth = masks["lesions"]
        self.scan = add_scan(project, volume, **details)
        run_jobs(Queue.PROPOSALS)
        if imported:
            store_proposal(self.scan, project.layer("lesions"), imported(self.truth), source=Proposal.Source.IMPORTED)
        self.reading: Reading = open_reading(self.scan, reader)
        self.url = f"/api/readings/{self.reading.pk}/assist/lesions/"

    def marks(self):
        return read_marks(self.reading, self.scan.project.layer("lesions"))

    def worst_slice(self):
        return int(((self.marks() > 0) != (self.truth > 0)).sum(axis=(1, 2)).argmax())

    def save(self, index, marks):
        edit = SliceEdit("lesions", index, pack_slice(marks), edited=True)
        save_revision(self.reading, [edit], based_on=self.reading.head, seen=[index])

    def advice(self, api):
        asked = api.post(f"{self.url}advice/").json()["asked"]
        deadline = time.monotonic() + 120
        while not Advice.objects.filter(reading=self.reading, answered=asked).exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return api.get(f"{self.url}advice/")

    @staticmethod
    def packed(labels):
        return base64.b64encode(pack_slice(labels)).decode()

    @staticmethod
    def unpacked(text):
        return unpack_slice(base64.b64decode(text), SHAPE[1:])


@pytest.fixture
def make_case(transactional_db, project, lead):
    return lambda project=project, **details: Case(project, lead, **details)


@pytest.fixture
def case(make_case):
    return make_case()
