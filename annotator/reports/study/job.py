"""The job of a simulated study. Run again, it carries on where it stopped."""

import time
from typing import Any

import numpy as np

from annotator.annotation.models import Reading
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.models import Job
from annotator.jobs.running import run_job
from annotator.projects.models import Project
from annotator.reports.study.reader import read_simulated
from annotator.scans.models import Scan, Split
from annotator.scans.patients import patient_named
from annotator.scans.storing import store_scan
from imaging.errors import InputError
from imaging.progress import Progress, part_of

COPIED_FIELDS = ("site", "measured", "is_xray")
POLL_SECONDS = 0.3


def source_scan(reading_id: int) -> Scan:
    """The plan names each scan by one of its readings."""
    scan = Scan.objects.select_related("patient", "project").filter(readings=reading_id).first()
    if scan is None:
        raise InputError("A patient of the study was deleted. Start a new study.")
    return scan


def copy_scan(project: Project, scan: Scan) -> None:
    if not project.scans.filter(checksum=scan.checksum).exists():
        store_scan(
            scan.to_acquired.volume(scan.volume()),
            patient=patient_named(project, scan.patient.name, Split(scan.patient.split)),
            name=scan.name,
            checksum=scan.checksum,
            turn=scan.to_acquired.inverse,
            **{field: getattr(scan, field) for field in COPIED_FIELDS},
        )


def finish_other_jobs(study: Job, progress: Progress) -> None:
    """Run the project's jobs here, as this may be the only worker, and wait for any that another has taken."""
    while job := study.project.jobs.unfinished().exclude(pk=study.pk).last():
        run_job(job.pk, progress)
        job.refresh_from_db()
        progress(job.progress, job.message)
        if job.state == Job.State.RUNNING:
            time.sleep(POLL_SECONDS)
        elif job.state in (Job.State.FAILED, Job.State.CANCELLED):
            raise InputError(f"{job.title}: {job.message or 'it was cancelled.'}")
    study.project.refresh_from_db()


def read_round(study: Job, reading_ids: list[int], progress: Progress) -> None:
    for reading_id in reading_ids:
        progress(0, "The simulated reader is correcting")
        source = source_scan(reading_id)
        scan = study.project.scans.get(checksum=source.checksum)
        if not scan.readings.filter(status=Reading.Status.FINISHED).exists():
            read_simulated(scan, source)


def run_study(job: Job, progress: Progress) -> dict[str, Any]:
    """Each iteration follows a round of reading, and a last round shows what the last model is worth."""
    project, plan = job.project, job.arguments
    iterations, training = plan["iterations"], plan["training"]
    rounds = [part.tolist() for part in np.array_split(training, iterations + 1)]
    rounds[0] += plan["held_out"]
    for reading_id in training + plan["held_out"]:
        progress(0, "Copying the scans")
        copy_scan(project, source_scan(reading_id))
    finish_other_jobs(job, part_of(progress, 0, 0))
    for number in range(project.iteration, iterations + 1):

        def report(_: float, message: str, number: int = number) -> None:
            progress((number + 0.5) / (iterations + 1), f"Round {number + 1} of {iterations + 1}: {message}")

        read_round(job, rounds[number], report)
        if number < iterations:
            record_iteration(project, by=job.requested_by, seconds=plan["seconds"])
        finish_other_jobs(job, report)
    summary = f"The simulated study has run {iterations} iterations. See the dashboard of the project {project.name!r}."
    return {"summary": summary, "project": project.name, "simulated": True}
