"""Bringing every scan's figures up to date, for the project's table."""

from typing import Any

from annotator.diagnosis.labelling import counted_scans
from annotator.diagnosis.measuring import measure_truths
from annotator.diagnosis.models import Classifier
from annotator.diagnosis.suggesting import suggest
from annotator.jobs.models import Job
from annotator.wording import counted
from imaging.progress import Progress


def run_tabulating(job: Job, progress: Progress) -> dict[str, Any]:
    measured, scans = sum(1 for _ in measure_truths(job.project, lambda done, text: progress(done / 2, text))), []
    if classifier := Classifier.objects.filter(project=job.project).first():
        scans = [scan for scan in counted_scans(job.project) if not classifier.why_not_for(scan)]
        for done, scan in enumerate(scans):
            progress(0.5 + done / len(scans) / 2, "Classifying")
            suggest(classifier, scan)
    return {"summary": f"Measured {counted(measured, 'scan')} and classified {len(scans)}."}
