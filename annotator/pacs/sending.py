"""The job that files finished masks with their original studies, as DICOM SEG under the patient's real identity."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from pydicom import Dataset

from annotator.annotation.models import Revision
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.exports.pinned_scans import Pin, pinned_scan
from annotator.exports.selection import ScanTruths
from annotator.imports.links import reidentified_headers
from annotator.jobs.models import Job
from annotator.pacs.connection import Unavailable
from annotator.pacs.models import Server
from annotator.pacs.queries import series_of, studies
from annotator.pacs.queueing import server_of, unsent_layers
from annotator.pacs.transfers import store
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress
from imaging.writers.seg_of_original import segmentation_of_original


def send_results(job: Job, progress: Progress) -> dict[str, Any]:
    server = server_of(job)
    unsent = unsent_layers(job.project, [server])[server]
    sent, elsewhere, causes = 0, 0, set[str]()
    for done, (truths, layers) in enumerate(unsent):
        progress(done / len(unsent), f"Sending scan {done + 1} of {len(unsent)}")
        scan = job.project.scans.filter(pk=truths.scan.pk).first()
        try:
            if scan and send_scan(server, scan, truths, layers):
                sent += 1
            else:
                elsewhere += 1
        except InputError as error:
            causes.add(str(error))
            if isinstance(error, Unavailable):
                break
    summary = f"Sent the masks of {counted(sent, 'scan')} to {server.name}."
    if elsewhere:
        summary += f" Left out {counted(elsewhere, 'scan')} whose series it does not hold."
    if causes:
        raise InputError(" ".join([summary, f"Not sent: {len(unsent) - sent - elsewhere}.", *sorted(causes)]))
    return {"summary": summary}


def send_scan(server: Server, scan: Scan, truths: ScanTruths, layers: list[Layer]) -> bool:
    """False if the scan is not from this PACS, which is then told nothing about the patient."""
    headers = reidentified_headers(scan)
    if not holds_original(server, headers[0]):
        return False
    complete = truths.complete_layers
    contoured = replace(pinned_scan(scan, {layer: Pin.of(truth) for layer, truth in complete.items()}), headers=headers)
    for layer in layers:
        store(server, segmentation_of_original(contoured, layer))
        revision = Revision.objects.get(reading=complete[layer].reading_id, number=complete[layer].revision)
        with transaction.atomic():
            server.deliveries.update_or_create(
                revision=revision, layer_id=layer.id, defaults={"former_values": layer.former_values}
            )
            text = f"Sent {layer.name} of reading {revision.reading_id}, revision {revision.number}, to {server.name}"
            audit(Action.EXPORTED, text, scan=scan)
    return True


def holds_original(server: Server, header: Dataset) -> bool:
    study_uid = str(header.StudyInstanceUID)
    study = study_uid and studies(server, {"StudyInstanceUID": study_uid}).rows.get(study_uid)
    if not study or header.SeriesInstanceUID not in series_of(server, study_uid):
        return False
    if study["patient_id"] != header.PatientID:
        raise InputError(f"{server.name} has a study under another patient ID than it was imported with.")
    return True
