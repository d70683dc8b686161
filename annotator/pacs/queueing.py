"""Asking a worker to fetch series from a PACS, or to send results to it."""

from collections.abc import Iterable, Sequence

from annotator.accounts.models import User
from annotator.exports.selection import ScanTruths, scan_truths
from annotator.imports.sealing import seal_text
from annotator.jobs.kinds import RETRIEVE, SEND
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for, send
from annotator.pacs.models import Delivery, Server
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.layers import Layer

# A study's UID, that of one of its series, and maybe its sequence. They identify the patient, so a job seals them.
Series = Sequence[str]


def start_retrieval(project: Project, server: Server, series: Sequence[Series], by: User) -> Job:
    what = f"{len(series)} series from {server.name}"
    job = ask_for(what, RETRIEVE, project, by=by, server=server.pk, series=seal_text(series))
    send(job)
    return job


def start_sending(project: Project, server: Server, by: User) -> Job:
    job = ask_for(f"finished masks to be sent to {server.name}", SEND, project, by=by, server=server.pk)
    send(job)
    return job


def server_of(job: Job) -> Server:
    if server := job.project.pacs_servers.filter(pk=job.arguments["server"]).first():
        return server
    raise InputError("An administrator has since taken this PACS away from the project.")


def unsent_layers(project: Project, servers: Iterable[Server]) -> dict[Server, list[tuple[ScanTruths, list[Layer]]]]:
    """For each server, the finished DICOM scans with the layers that it has not been sent as they now stand."""
    scans = [each for each in scan_truths(project) if not (each.lack or each.scan.is_xray) and each.scan.headers_file]
    rows = Delivery.objects.filter(layer__project=project)
    sent = {
        tuple(pin): tuple(map(tuple, former))
        for *pin, former in rows.values_list(
            "server", "layer", "revision__reading", "revision__number", "former_values"
        )
    }

    def unsent(server: Server, each: ScanTruths) -> list[Layer]:
        return [
            layer
            for layer, truth in each.complete_layers.items()
            if sent.get((server.pk, layer.id, truth.reading_id, truth.revision)) != layer.former_values
        ]

    return {server: [(each, layers) for each in scans if (layers := unsent(server, each))] for server in servers}
