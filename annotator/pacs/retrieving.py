"""The job that imports series from a PACS, through the same reading and de-identification as any upload."""

from typing import Any

from annotator.imports.importing import import_paths
from annotator.imports.report import Outcome, Report
from annotator.imports.scratch import scratch_folder
from annotator.imports.sealing import seal_text, unseal_text
from annotator.jobs.models import Job
from annotator.pacs.connection import Unavailable
from annotator.pacs.models import Server
from annotator.pacs.queueing import Series, server_of
from annotator.pacs.transfers import download_series
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.progress import Progress, part_of


def retrieve(job: Job, progress: Progress) -> dict[str, Any]:
    """Each series is struck off the job once it is in, so trying again fetches only the rest."""
    server, wanted = server_of(job), unseal_text(job.arguments["series"])
    remaining, report, causes = list(wanted), Report(), set[str]()
    for done, series in enumerate(wanted):
        part = part_of(progress, done / len(wanted), (done + 1) / len(wanted))
        try:
            report.scans += import_series(job.project, server, series, part, f"series {done + 1} of {len(wanted)}")
        except InputError as error:
            causes.add(str(error))
            if isinstance(error, Unavailable):
                break
        else:
            remaining.remove(series)
            Job.objects.filter(pk=job.pk).update(arguments=job.arguments | {"series": seal_text(remaining)})
    if remaining:
        raise InputError(" ".join([report.summary, f"Not imported: {len(remaining)} series.", *sorted(causes)]).strip())
    return {"summary": report.summary}


def import_series(project: Project, server: Server, series: Series, progress: Progress, which: str) -> list[Outcome]:
    with scratch_folder() as folder:
        progress(0, f"Fetching {which}")
        download_series(server, series[0], series[1], folder, lambda done: progress(0.7 * done, f"Fetching {which}"))
        report = import_paths(project, [folder], lambda done, _: progress(0.7 + 0.3 * done, f"Importing {which}"))
    failures = [skipped for skipped in report.skipped if skipped.failed or not report.scans]
    if failures:
        raise InputError(failures[0].reason)
    return report.scans
