"""The job that gives every scan its proposals, and refreshes them when the models change."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.guidance.deciding import ask_for_ranking
from annotator.iterations.models import ModelVersion
from annotator.iterations.versions import active_versions, load_models
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import LESIONS, LUNGS
from imaging.progress import Progress
from models_zoo.segment import cautions, segment

MOST_REMARKS = 5


def wanted_proposals(project: Project, versions: Mapping[str, ModelVersion]) -> list[tuple[int, list[str]]]:
    """Scan ids with the layers to propose, most urgent first: open on a screen, then without any, then outdated."""
    proposals = Proposal.objects.filter(scan__project=project, current=True)
    made: dict[int, dict[str, bool]] = defaultdict(dict)
    methods, fields = project.classical_methods, ("scan", "layer", "source", "model", "method")
    for scan_id, layer, source, *maker in proposals.values_list(*fields):
        wanted_maker = [versions[layer].pk if layer in versions else None, methods.get(layer, "")]
        made[scan_id][layer] = maker != wanted_maker and source != Proposal.Source.IMPORTED
    by_people = Reading.objects.filter(scan__project=project, source=Reading.Source.PERSON, status=Reading.Status.OPEN)
    opened = set(by_people.values_list("scan", flat=True))
    wanted = []
    scans = project.scans.exclude(status=Scan.Status.EXCLUDED).select_related("patient").defer("geometry")
    for scan in scans.order_by("pk"):
        untouched = scan.status == Scan.Status.NEW
        if layers := [
            name for name in scan.ai_layers if name not in made[scan.pk] or (untouched and made[scan.pk][name])
        ]:
            wanted.append(((scan.pk not in opened, not untouched, bool(made[scan.pk])), scan.pk, layers))
    return [(scan_id, layers) for _, scan_id, layers in sorted(wanted)]


def propose_all(job: Job, progress: Progress) -> dict[str, Any]:
    project = job.project
    versions = {version.layer: version for version in active_versions(project)}
    wanted = wanted_proposals(project, versions)
    proposers = project.classical_methods | load_models(versions.values()) if wanted else {}
    proposed, remarks = 0, []
    for done, (scan_id, layers) in enumerate(wanted):
        progress(done / len(wanted), f"Scan {done + 1} of {len(wanted)}")
        scan = project.scans.select_related("patient").filter(pk=scan_id).first()
        if scan is None:  # Deleted meanwhile.
            continue
        # Lesions are checked against the lungs, so those are found even if their own proposal stands.
        needed = [each for each in project.layers if each.name in layers or (each.name == LUNGS and LESIONS in layers)]
        try:
            masks = segment(scan.volume(), needed, proposers)
        except InputError as error:
            remarks.append(f"{scan.name}: {error}")
            continue
        doubts = cautions(scan.volume(), masks, proposers)
        remarks += [f"{scan.name}: {doubt}" for doubt in dict.fromkeys(doubts.values()) if doubt]
        for layer in layers:
            if scan.proposals.filter(layer=layer, current=True, source=Proposal.Source.IMPORTED).exists():
                continue  # Imported meanwhile.
            source = Proposal.Source.MODEL if layer in versions else Proposal.Source.CLASSICAL
            method = project.classical_methods.get(layer, "")
            store_proposal(
                scan,
                layer,
                masks[layer],
                source=source,
                model=versions.get(layer),
                method=method,
                caution=doubts[layer],
            )
        proposed += 1
        # A newer job knows of newer scans and models, and takes over what is left.
        if Job.objects.filter(project=project, state=Job.State.QUEUED).of_kind(PROPOSE).exists():
            break
    ask_for_ranking(project)
    if len(remarks) > MOST_REMARKS:
        remarks[MOST_REMARKS:] = [f"And {len(remarks) - MOST_REMARKS} more like these."]
    return {"summary": "\n".join([f"Proposed masks for {counted(proposed, 'scan')}.", *remarks])}
