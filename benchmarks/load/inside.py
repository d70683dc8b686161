"""What the benchmark does inside an installation: seed it, and read back the saves."""

import hashlib
import random
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from django.test import Client
from django.utils import timezone

from annotator.accounts.models import User
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Hold, Proposal, Reading, ReadingLayer, SliceVersion, WorkSpan
from annotator.jobs.models import Job
from annotator.projects.models import Project, Role
from annotator.projects.services import create_project
from annotator.reports.models import ProposalScore
from annotator.scans.models import Patient, Scan, Split
from annotator.scans.patients import patient_named
from annotator.scans.storing import checksum_of, store_scan
from benchmarks.load.sizes import LISTED_SCANS, READERS, SHAPE
from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import LESIONS, LUNGS, preset
from imaging.volume import Volume

TRAINING_SCANS = 2
FINISHED_SHARE = 0.6
ITERATIONS = 20


def busy_project(lead: User) -> tuple[Project, list[int]]:
    """A scan for each reader, and a few finished ones to train on."""
    project = create_project("Busy", preset("covid"), lead=lead, auto_train=False)
    phantom = chest_phantom(0, SHAPE)
    scans = []
    for number in range(READERS + TRAINING_SCANS):
        volume = Volume(phantom.hu + number, Grid.axial(SHAPE, phantom.spacing_mm))
        patient = patient_named(project, f"patient-{number}", Split.TRAIN)
        scans.append(store_scan(volume, patient=patient, name=f"scan-{number}", checksum=checksum_of(volume)))
    for scan in scans[READERS:]:
        store_confirmed(scan, {LUNGS: phantom.lungs, LESIONS: phantom.lesions}, source=Reading.Source.IMPORTED)
    return project, [scan.pk for scan in scans[:READERS]]


def finished_work(project: Project, scans: list[Scan], readers: list[User], iterations: int) -> None:
    """The rows that finished readings leave for the worklist and the dashboard. Their figures are random."""
    rng, now = random.Random(0), timezone.now()
    done = {"status": Reading.Status.FINISHED, "head": 1, "ai_layer_ids": [layer.id for layer in project.layers]}
    readings = Reading.objects.bulk_create(
        Reading(
            scan=scan,
            reader=rng.choice(readers),
            iteration=number * iterations // len(scans),
            work_seconds=rng.lognormvariate(5.5, 0.5),
            edited_at=now,
            finished_at=now - timedelta(minutes=len(scans) - number),
            **done,
        )
        for number, scan in enumerate(scans)
    )
    slices = list(range(scans[0].slices))
    whole = {"any_confirmed": True, "confirmed_slices": len(slices), "reviewed_slices": slices, "finished": True}
    ReadingLayer.objects.bulk_create(
        ReadingLayer(reading=r, scan=r.scan, layer_id=layer.id, revision=1, is_truth=True, finished_at=now, **whole)
        for r in readings
        for layer in project.layers
    )
    by_scan = {reading.scan_id: reading.pk for reading in readings}
    Reading.proposals.through.objects.bulk_create(
        Reading.proposals.through(reading_id=by_scan[scan], proposal_id=proposal)
        for proposal, scan in Proposal.objects.filter(scan__project=project).values_list("pk", "scan")
        if scan in by_scan
    )
    WorkSpan.objects.bulk_create(
        WorkSpan(
            reading=r, reader=r.reader, iteration=r.iteration, started_at=now, ended_at=now, seconds=r.work_seconds
        )
        for r in readings
    )
    ProposalScore.objects.bulk_create(
        ProposalScore(reading=reading, head=1, layer_id=layer.id, label=label, dice=rng.uniform(0.5, 1), worst_slice=0)
        for reading in readings
        for layer in project.layers
        for label in [0, *layer.values]
    )


def large_project(
    lead: User, readers: list[User], scan_count: int = LISTED_SCANS, iterations: int = ITERATIONS
) -> Project:
    """Rows only, with the geometry of a 300-slice scan: neither page reads any voxels."""
    project = create_project("Large", preset("covid"), lead=lead, auto_train=False, iteration=iterations)
    for number in range(1, iterations + 1):
        project.iterations.create(number=number, scans=300 * number, slices=90_000 * number)
    splits = [Split.TRAIN] * 15 + [Split.VALIDATION] * 3 + [Split.TEST] * 2
    patients = Patient.objects.bulk_create(
        Patient(project=project, name=f"patient-{n}", split=splits[n % len(splits)]) for n in range(scan_count)
    )
    finished = round(FINISHED_SHARE * scan_count)
    alike = {"geometry": Grid.axial((300, 512, 512), (1, 0.7, 0.7)).to_json(), "turn": {}, "slices": 300}
    scans = Scan.objects.bulk_create(
        (
            Scan(
                project=project,
                patient=patient,
                name=f"scan-{n}",
                site=f"Site {n % 5}",
                checksum=str(n),
                calibrated=True,
                status=Scan.Status.FINISHED if n < finished else Scan.Status.NEW,
                **alike,
            )
            for n, patient in enumerate(patients)
        ),
        batch_size=500,
    )
    Proposal.objects.bulk_create(
        Proposal(scan=scan, layer_id=layer.id, source=Proposal.Source.CLASSICAL, method="threshold")
        for scan in scans
        for layer in project.layers
    )
    Hold.objects.bulk_create(
        Hold(scan=s, reader=readers[s.pk % len(readers)], state=Hold.State.ASSIGNED, assigned=True)
        for s in scans[finished::2]
    )
    finished_work(project, scans[:finished], readers, iterations)
    return project


def session_of(user: User) -> str:
    client = Client()
    client.force_login(user)
    return client.cookies[settings.SESSION_COOKIE_NAME].value


def seed() -> dict[str, Any]:
    lead = User.objects.create_user("lead")
    readers = [User.objects.create_user(f"reader-{number}") for number in range(READERS)]
    (busy, scans), large = busy_project(lead), large_project(lead, readers)
    for reader in readers:
        for project in (busy, large):
            project.memberships.create(user=reader, role=Role.READER)
    Job.objects.all().delete()
    if not settings.EMBEDDED:
        connection.cursor().execute("ANALYZE")  # As autovacuum would have, while the project grew.
    return {
        "busy": busy.pk,
        "large": large.pk,
        "lead": session_of(lead),
        "readers": [[session_of(reader), scan] for reader, scan in zip(readers, scans, strict=True)],
    }


def saves() -> dict[str, str]:
    """The hash of what each applied save stored, by its request id."""
    digests: dict[str, Any] = {}
    stored = SliceVersion.objects.filter(revision__applied=True).order_by("pk")
    for request_id, marks in stored.values_list("revision__request_id", "marks").iterator():
        digests.setdefault(str(request_id), hashlib.sha256()).update(marks)
    return {request_id: digest.hexdigest() for request_id, digest in digests.items()}
