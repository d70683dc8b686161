"""Asking a worker to fetch series from a PACS, or to send results to it."""

from base64 import b64decode, b64encode
from collections.abc import Sequence

from django.db.models import F

from annotator.accounts.models import User
from annotator.annotation.models import Revision
from annotator.exports.manifest import exportable
from annotator.imports.sealing import seal, unseal
from annotator.jobs.kinds import JobKind, Queue
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue
from annotator.pacs.models import Server
from annotator.projects.models import Project
from imaging.errors import InputError

RETRIEVE = JobKind("From PACS", "annotator.pacs.retrieving.retrieve", Queue.IMPORTS)
SEND = JobKind("To PACS", "annotator.pacs.sending.send_results", Queue.IMPORTS)

# A study's UID and that of one of its series. They identify the patient, so a job holds them sealed.
Series = Sequence[str]


def sealed_series(series: Sequence[Series]) -> str:
    return b64encode(seal(series)).decode()


def wanted_series(job: Job) -> list[Series]:
    return unseal(b64decode(job.arguments["series"]))


def start_retrieval(project: Project, server: Server, series: Sequence[Series], by: User) -> Job:
    return enqueue(RETRIEVE, project, by=by, server=server.pk, series=sealed_series(series))


def server_of(job: Job) -> Server:
    if server := job.project.pacs_servers.filter(pk=job.arguments["server"]).first():
        return server
    raise InputError("An administrator has since taken this PACS away from the project.")


def unsent_revisions(project: Project, server: Server) -> list[int]:
    """The truth of the finished DICOM CT scans, where the server has not been sent it as it now stands."""
    complete = set(exportable(project)[0])
    heads = Revision.objects.filter(reading__scan__project=project, reading__is_truth=True, number=F("reading__head"))
    from_dicom = heads.filter(reading__scan__is_xray=False).exclude(reading__scan__headers_file="")
    unsent = from_dicom.exclude(deliveries__server=server).order_by("pk")
    return [revision for revision, reading in unsent.values_list("pk", "reading") if reading in complete]
