"""Asking a worker to fetch series from a PACS, or to send results to it."""

from collections.abc import Iterable, Sequence

from django.db.models import F

from annotator.accounts.models import User
from annotator.annotation.models import Revision
from annotator.exports.manifest import exportable
from annotator.imports.sealing import seal_text
from annotator.jobs.kinds import RETRIEVE
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue
from annotator.pacs.models import Delivery, Server
from annotator.projects.models import Project
from imaging.errors import InputError

# A study's UID and that of one of its series. They identify the patient, so a job holds them sealed.
Series = Sequence[str]


def start_retrieval(project: Project, server: Server, series: Sequence[Series], by: User) -> Job:
    return enqueue(RETRIEVE, project, by=by, server=server.pk, series=seal_text(series))


def server_of(job: Job) -> Server:
    if server := job.project.pacs_servers.filter(pk=job.arguments["server"]).first():
        return server
    raise InputError("An administrator has since taken this PACS away from the project.")


def unsent_revisions(project: Project, servers: Iterable[Server]) -> dict[Server, list[int]]:
    """For each server, the truth of the finished DICOM CT scans that it has not been sent as it now stands."""
    complete = set(exportable(project)[0])
    heads = Revision.objects.filter(reading__scan__project=project, reading__is_truth=True, number=F("reading__head"))
    from_dicom = heads.filter(reading__scan__is_xray=False).exclude(reading__scan__headers_file="").order_by("pk")
    sendable = [revision for revision, reading in from_dicom.values_list("pk", "reading") if reading in complete]
    sent = set(Delivery.objects.filter(revision__in=from_dicom).values_list("server", "revision"))
    return {server: [revision for revision in sendable if (server.pk, revision) not in sent] for server in servers}
