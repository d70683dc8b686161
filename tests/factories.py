"""Small, real objects for tests of the Django apps."""

from django.conf import settings
from rest_framework.test import APIClient

from annotator.accounts.models import User
from annotator.audit.models import Event
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.jobs.running import run_job
from annotator.projects.services import create_project
from annotator.scans.models import Split
from annotator.scans.patients import patient_named
from annotator.scans.storing import checksum_of, store_scan
from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import LESIONS, LUNGS, preset
from imaging.volume import Volume

PASSWORD = "a long test password"


def make_user(name, project=None, role=None, **fields):
    user = User.objects.create_user(name, password=PASSWORD, **fields)
    if project:
        project.memberships.create(user=user, role=role)
    return user


def make_project(name="Study", labels="covid", **options):
    """Like `add_scan`, it leaves the audit log empty, for the test's own events."""
    project = create_project(name, preset(labels), **options)
    Event.objects.filter(project=project).delete()
    return project


def phantom_case(seed=0, shape=(8, 64, 64)):
    """A phantom's volume, and its true masks by layer with the `covid` labels."""
    phantom = chest_phantom(seed, shape)
    return Volume(phantom.hu, Grid.axial(shape, phantom.spacing_mm)), {LUNGS: phantom.lungs, LESIONS: phantom.lesions}


def add_scan(project, volume=None, *, name="scan", patient=None, split=Split.TRAIN, **details):
    """Store `volume`, by default a new small phantom, under a patient of the same name."""
    volume = volume or phantom_case(project.scans.count())[0]
    patient = patient_named(project, patient or name, split)
    scan = store_scan(volume, patient=patient, name=name, checksum=checksum_of(volume), **details)
    Event.objects.filter(scan=scan).delete()
    return scan


def run_jobs(*queues):
    """Run the waiting jobs of these queues, by default all, and any they start. Needs `transactional_db`."""
    waiting = Job.objects.filter(state=Job.State.QUEUED, queue__in=queues or list(Queue)).order_by("pk")
    while job := waiting.first():
        run_job(job.pk)


def client_of(user):
    client = APIClient()
    client.force_login(user)
    return client


def log_in(page, live_server, user):
    cookie = client_of(user).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
