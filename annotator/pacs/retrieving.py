"""The job that imports series from a PACS, through the same reading and de-identification as any upload."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from annotator.imports.importing import import_paths
from annotator.imports.report import Report
from annotator.imports.scratch import scratch_folder
from annotator.imports.sealing import seal_text, unseal_text
from annotator.jobs.models import Job
from annotator.pacs.connection import Unavailable
from annotator.pacs.models import Server
from annotator.pacs.queries import series_of
from annotator.pacs.queueing import Series, server_of
from annotator.pacs.searching import source_of
from annotator.pacs.transfers import download_series
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.progress import Progress, part_of
from imaging.readers.sequence_names import SequenceChoice, SequenceRule


def retrieve(job: Job, progress: Progress) -> dict[str, Any]:
    """Each series is struck off the job once it is in, so trying again fetches only the rest."""
    server, wanted = server_of(job), unseal_text(job.arguments["series"])
    remaining, report, causes, done = list(wanted), Report(), set[str](), 0
    for together in _scans_among(wanted, job.project):
        part = part_of(progress, done / len(wanted), (done + len(together)) / len(wanted))
        try:
            imported = import_series(job.project, server, together, part, f"series {done + 1} of {len(wanted)}")
        except InputError as error:
            causes.add(str(error))
            if isinstance(error, Unavailable):
                break
        else:
            report.scans += imported.scans
            report.notes += imported.notes
            remaining = [series for series in remaining if series not in together]
            Job.objects.filter(pk=job.pk).update(arguments=job.arguments | {"series": seal_text(remaining)})
        done += len(together)
    summary = " ".join([report.summary, *dict.fromkeys(report.notes)])
    if remaining:
        raise InputError(" ".join([summary, f"Not imported: {len(remaining)} series.", *sorted(causes)]).strip())
    return {"summary": summary}


def _scans_among(wanted: list[Series], project: Project) -> list[list[Series]]:
    """The series of a study are read together if they are to be the sequences of one scan."""
    are_joined = len(project.sequences) > 1 or any(any(series[2:]) for series in wanted)
    together = defaultdict(list)
    for series in wanted:
        together[series[0] if are_joined else series[1]].append(series)
    return list(together.values())


def _said(project: Project, server: Server, together: list[Series]) -> SequenceChoice:
    """The project's own sequences keep their order, and are all needed."""
    named = [series for series in together if any(series[2:])]
    if not named:
        return SequenceChoice()
    listed = series_of(server, named[0][0])
    sources: dict[str, list[str]] = {each.name: [] for each in project.sequence_kinds}
    for _, series_uid, name in named:
        sources.setdefault(name, []).extend([source_of(listed[series_uid])] if series_uid in listed else [])
    return SequenceChoice(tuple(SequenceRule(name, sources=tuple(each)) for name, each in sources.items()))


def _fetch(server: Server, series: Series, folder: Path, progress: Progress, text: str) -> None:
    progress(0, text)
    download_series(server, series[0], series[1], folder, lambda done: progress(done, text))


def import_series(project: Project, server: Server, together: list[Series], progress: Progress, which: str) -> Report:
    with scratch_folder() as scratch:
        for number, series in enumerate(together):
            fetching = part_of(progress, 0.7 * number / len(together), 0.7 * (number + 1) / len(together))
            (folder := scratch / f"series{number + 1}").mkdir()
            _fetch(server, series, folder, fetching, f"Fetching {which}")
        said = _said(project, server, together)
        report = import_paths(
            project, [scratch], lambda done, _: progress(0.7 + 0.3 * done, f"Importing {which}"), said
        )
    failures = [skipped for skipped in report.skipped if skipped.failed or not report.scans]
    if failures:
        raise InputError(max(failures, key=lambda skipped: skipped.failed).reason)
    return report
