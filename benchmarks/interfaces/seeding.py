"""The load benchmark's large project, with one long scan that has been read, and several of whatever a page lists."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from django.db import transaction
from knox.models import AuthToken

from active_learning.concepts.lexicon import LESION_MEASURES
from annotator.accounts.models import User
from annotator.accounts.passwords import password_reset_path
from annotator.annotation.models import Decision, Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.audit.models import Action, Event
from annotator.files import store_file
from annotator.guidance.models import Assessment, LearnedEngine
from annotator.imports.batches import open_import
from annotator.imports.links import Origin, record_link
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.projects.models import Project, Role
from annotator.projects.services import create_project, revise_protocol
from annotator.reports.validation.storing import PAGE, store_report
from annotator.scans.models import Scan, Split
from annotator.scans.patients import patient_named
from annotator.scans.storing import store_scan
from annotator.teams.invitations import invite
from benchmarks.interfaces.sizes import Size
from benchmarks.load.inside import large_project
from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import LESIONS, LUNGS
from imaging.masks import confirm, pack_slice
from imaging.volume import Volume
from models_zoo.networks.architectures import FAST
from models_zoo.networks.settings import settings_for

PHANTOM_SLICES = 10
MODEL_BYTES = 3_000_000
LEAD = "lead"


def add_lead() -> int:
    """An administrator too, so that every page is open to them."""
    return User.objects.create(username=LEAD, password="unknown", is_superuser=True).pk


def read_long_scan(project: Project, lead: User, size: Size) -> Reading:
    """A short phantom's slices, repeated. Each revision confirms one slice in both layers."""
    phantom = chest_phantom(0, (PHANTOM_SLICES, size.pixels, size.pixels))
    sources, masks = (
        np.arange(size.slices) * PHANTOM_SLICES // size.slices,
        {LUNGS: phantom.lungs, LESIONS: phantom.lesions},
    )
    volume = Volume(phantom.hu[sources], Grid.axial((size.slices, size.pixels, size.pixels), (1, 0.7, 0.7)))
    scan = store_scan(volume, patient=patient_named(project, "long", Split.TRAIN), name="long", checksum="long")
    for layer, mask in masks.items():
        store_proposal(scan, project.layer(layer), mask[sources], source=Proposal.Source.CLASSICAL)
    reading = open_reading(scan, lead)
    packed = {layer: [pack_slice(confirm(voxels)) for voxels in mask] for layer, mask in masks.items()}
    for number in range(size.revisions):
        index = number % size.slices
        edits = [SliceEdit(layer, index, marks[sources[index]]) for layer, marks in packed.items()]
        save_revision(reading, edits, based_on=reading.head, seen=[index], author=lead)
    return reading


def add_reviews(reading: Reading, readers: Sequence[User]) -> None:
    """The long scan is discussed by everyone, and every finished scan has been approved."""
    for reader in readers:
        reading.comments.create(author=reader, text="Is this a vessel?", point=[0, 1, 2])
        reading.findings.create(
            layer_id=reading.scan.project.layer(LESIONS).id,
            slice_index=0,
            row=0,
            column=0,
            features=[1] * len(LESION_MEASURES),
        )
    finished = Reading.objects.filter(status=Reading.Status.FINISHED)
    Decision.objects.bulk_create(
        Decision(reading=each, revision=each.head, verdict=Decision.Verdict.APPROVED, reviewer_id=each.reader_id or 0)
        for each in finished
    )


def add_models(scan: Scan) -> dict[str, Any]:
    """A model and an engine for each iteration, and as many regions of the scan. The weights are only zeros."""
    project, iterations = scan.project, list(scan.project.iterations.all())
    validation = list(project.patients.filter(split=Split.VALIDATION)[: len(iterations)])
    network = {"nodes": [], "bics": [], "bif": ""}
    weights = store_file(project.folder, ".safetensors", lambda draft: draft.write(bytes(MODEL_BYTES)))
    for iteration in iterations:
        state = {"accepted": True, "active": iteration == iterations[-1]}
        record = {"losses": [[step, 1.0] for step in range(100)], "notes": [], "seconds": 60}
        record |= {"steps": 100, "scans": 1, "slices": 6, "settings": asdict(settings_for(project.layers[-1], FAST, 0))}
        model = project.model_versions.create(
            iteration=iteration, layer_id=project.layer(LESIONS).id, file=weights, record=record, **state
        )
        for patient in validation:
            model.scores.create(patient=patient, dice=0.8, previous_dice=0.7, assisted=False)
        LearnedEngine.objects.create(layer=model.layer, iteration=iteration.number, networks={"errors": network})
    maps: dict[str, Any] = {"indices": [0], "corners": [0, 0, 16, 16], "slice 0": np.zeros((16, 16), np.uint8)}
    file = store_file(scan.patient.folder, ".npz", lambda draft: np.savez(draft, **maps))
    assessment = Assessment.objects.create(
        scan=scan, layer=model.layer, model=model, calibrated=False, by_engine=False, priority=1, file=file
    )
    figures = {"slice_index": 0, "box": [0, 0, 8, 8], "kind": 1, "wrong": 0.5}
    for position in range(len(iterations)):
        region = assessment.regions.create(
            figures=figures, explanation={"certainty": 0.5}, offered=True, position=position
        )
    return {"value": 1, "version_id": model.pk, "region_id": region.pk, "name": "errors", "index": 0}


def add_one_of_each(project: Project, lead: User, reader: User) -> dict[str, Any]:
    project.memberships.create(user=reader, role=Role.READER)
    create_project(f"Project of {reader}", project.layers, lead=reader)
    revise_protocol(project, text=f"As {reader} would.", author=reader)
    AuthToken.objects.create(lead)
    job = record_job(PROPOSE, project, by=reader)
    report = store_report(job, {PAGE: b"<p>Report</p>"}, summary="", patient_ids=[])
    return {
        "job_id": job.pk,
        "report_id": report.pk,
        "export_id": project.exports.create(manifest={}, file=report.file, size_bytes=1).pk,
        "import_id": open_import(project, lead).pk,
        "server_id": project.pacs_servers.create(name=f"Archive of {reader}").pk,
        "secret": invite(project, role=Role.READER, by=lead).split("/")[2],
    }


@transaction.atomic
def seed(size: Size) -> dict[str, Any]:
    """Fill an empty installation, and return a value for each parameter that a path can have."""
    lead = User.objects.get(pk=add_lead())
    readers = [User.objects.create(username=f"reader-{number}", password="unknown") for number in range(size.others)]
    project = large_project(lead, readers, size.scans, iterations=size.others)
    for scan in project.scans.only("pk"):
        record_link(scan, Origin(header={"PatientID": str(scan.pk)}), [], dicom_patient=str(scan.pk))
        Event.objects.create(user=lead, action=Action.VIEWED, text="Viewed the scan", project=project, scan=scan)
    reading = read_long_scan(project, lead, size)
    reading.advice.create(layer_id=reading.scan.project.layer(LESIONS).id, content={})
    add_reviews(reading, readers)
    for reader in readers:
        listed = add_one_of_each(project, lead, reader)
    Job.objects.update(state=Job.State.DONE)
    reset = dict(zip(("uidb64", "token"), password_reset_path(readers[0]).split("/")[2:], strict=False))
    opened = {"project_id": project.pk, "scan_id": reading.scan_id, "reading_id": reading.pk, "layer": LESIONS}
    return opened | listed | reset | add_models(reading.scan)
