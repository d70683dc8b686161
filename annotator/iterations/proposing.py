"""The job that gives every scan its proposals, and refreshes them when the models change."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from annotator.annotation.models import Proposal, Reading, ReadingLayer
from annotator.annotation.proposals import store_proposal
from annotator.iterations.in_use import InUse, basis_of, in_use, pipeline_for
from annotator.jobs.kinds import PROPOSE, RANK
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress

MOST_REMARKS = 5


def wanted_proposals(project: Project, proposers: Mapping[str, InUse]) -> list[tuple[int, list[Layer]]]:
    """Scan ids with the layers to propose, most urgent first: open on a screen, then without any, then outdated.

    An outdated one is made again unless its scan is finished, or a reader has begun that layer.
    """
    proposals = Proposal.objects.filter(scan__project=project, current=True)
    bases = {used.layer.id: basis_of(proposers, name) for name, used in proposers.items()}
    outdated: dict[int, dict[int, bool]] = defaultdict(dict)
    for scan_id, layer_id, source, basis in proposals.values_list("scan", "layer", "source", "basis"):
        outdated[scan_id][layer_id] = basis != bases.get(layer_id) and source != Proposal.Source.IMPORTED
    by_people = Reading.objects.filter(scan__project=project, source=Reading.Source.PERSON, status=Reading.Status.OPEN)
    opened = set(by_people.values_list("scan", flat=True))
    by_anyone = ReadingLayer.objects.filter(scan__project=project, own=True)
    begun = set(by_anyone.exclude(reading__source=Reading.Source.IMPORTED).values_list("scan", "layer"))
    wanted = []
    scans = project.scans.exclude(status=Scan.Status.EXCLUDED).select_related("patient").defer("geometry")
    for scan in scans.order_by("pk"):
        untouched, made = scan.status == Scan.Status.NEW, outdated[scan.pk]
        to_read = untouched or scan.status == Scan.Status.IN_PROGRESS
        stale = {pk for pk in made if made[pk] and to_read and (scan.pk, pk) not in begun}
        if layers := [layer for layer in scan.ai_layers if layer.id not in made or layer.id in stale]:
            wanted.append(((scan.pk not in opened, not untouched, bool(made), scan.pk), layers))
    return [(urgency[-1], layers) for urgency, layers in sorted(wanted)]


def propose_scan(scan: Scan, layers: Sequence[Layer], proposers: Mapping[str, InUse]) -> list[str]:
    """Returns the cautions."""
    predictions = pipeline_for(proposers).run(scan.volume(), [layer.name for layer in layers])
    for layer in layers:
        used, prediction = proposers[layer.name], predictions[layer.name]
        source = (
            Proposal.Source.MODEL
            if used.version
            else Proposal.Source.CLASSICAL
            if used.method
            else Proposal.Source.NONE
        )
        origin = {"model": used.version, "method": used.method, "basis": basis_of(proposers, layer.name)}
        store_proposal(scan, layer, prediction.mask, source=source, caution=prediction.caution, **origin)
    return list(dict.fromkeys(each.caution for each in predictions.values() if each.caution))


def propose_all(job: Job, progress: Progress) -> dict[str, Any]:
    project, proposers = job.project, in_use(job.project)
    wanted = wanted_proposals(project, proposers)
    proposed, remarks = 0, []
    for done, (scan_id, layers) in enumerate(wanted):
        progress(done / len(wanted), f"Scan {done + 1} of {len(wanted)}")
        scan = project.scans.select_related("patient").filter(pk=scan_id).first()
        if scan is None:  # Deleted meanwhile.
            continue
        try:
            remarks += [f"{scan.name}: {caution}" for caution in propose_scan(scan, layers, proposers)]
        except InputError as error:
            remarks.append(f"{scan.name}: {error}")
            continue
        proposed += 1
        # A newer job knows of newer scans and models, and takes over what is left.
        if Job.objects.filter(project=project, state=Job.State.QUEUED).of_kind(PROPOSE).exists():
            break
    # With no model left in use, the ranking only clears the order that it had set.
    if any(used.version for used in proposers.values()) or project.scans.exclude(priority=None).exists():
        enqueue_once(RANK, project)
    if len(remarks) > MOST_REMARKS:
        remarks[MOST_REMARKS:] = [f"And {len(remarks) - MOST_REMARKS} more like these."]
    return {"summary": "\n".join([f"Proposed masks for {counted(proposed, 'scan')}.", *remarks])}
