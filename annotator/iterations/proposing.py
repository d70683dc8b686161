"""The job that gives every scan its proposals, and refreshes them when the models change."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.template.defaultfilters import pluralize

from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.guidance.deciding import ask_for_ranking
from annotator.iterations.models import ModelVersion
from annotator.iterations.versions import active_versions, load_models
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.models import Job
from annotator.jobs.running import Progress
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import LUNGS
from models_zoo.classical import NO_LUNGS
from models_zoo.segment import segment

MOST_REMARKS = 5


def wanted_proposals(project: Project, versions: Mapping[str, ModelVersion]) -> list[tuple[int, list[str]]]:
    """Scan ids with the layers to propose, most urgent first: open on a screen, then without any, then outdated."""
    proposals = Proposal.objects.filter(scan__project=project, current=True)
    made: dict[int, dict[str, bool]] = defaultdict(dict)
    for scan_id, layer, source, model_id in proposals.values_list("scan", "layer", "source", "model"):
        is_outdated = layer in versions and model_id != versions[layer].pk and source != Proposal.Source.IMPORTED
        made[scan_id][layer] = is_outdated
    waiting = Reading.objects.filter(scan__project=project, edited_at=None, source=Reading.Source.PERSON)
    opened = set(waiting.values_list("scan", flat=True))
    wanted = []
    scans = project.scans.exclude(status=Scan.Status.EXCLUDED).select_related("patient").defer("geometry")
    for scan in scans.order_by("pk"):
        untouched = scan.status == Scan.Status.NEW
        if layers := [
            name for name in scan.ai_layers if name not in made[scan.pk] or (untouched and made[scan.pk][name])
        ]:
            wanted.append(((not untouched, scan.pk not in opened, bool(made[scan.pk])), scan.pk, layers))
    return [(scan_id, layers) for _, scan_id, layers in sorted(wanted)]


def propose_all(job: Job, progress: Progress) -> dict[str, Any]:
    project = job.project
    versions = {version.layer: version for version in active_versions(project)}
    wanted = wanted_proposals(project, versions)
    models = load_models(versions.values()) if wanted else {}
    proposed, remarks = 0, []
    for done, (scan_id, layers) in enumerate(wanted):
        progress(done / len(wanted), f"Scan {done + 1} of {len(wanted)}")
        scan = project.scans.select_related("patient").filter(pk=scan_id).first()
        if scan is None:  # Deleted meanwhile.
            continue
        try:
            masks = segment(scan.volume(), [project.layer(name) for name in layers], models)
        except InputError as error:
            remarks.append(f"{scan.name}: {error}")
            continue
        if LUNGS in masks and not masks[LUNGS].any():
            remarks.append(f"{scan.name}: {NO_LUNGS}")
        for layer, mask in masks.items():
            if scan.proposals.filter(layer=layer, current=True, source=Proposal.Source.IMPORTED).exists():
                continue  # Imported meanwhile.
            source = Proposal.Source.MODEL if layer in versions else Proposal.Source.CLASSICAL
            store_proposal(scan, layer, mask, source=source, model=versions.get(layer))
        proposed += 1
        # A newer job knows of newer scans and models, and takes over what is left.
        if Job.objects.filter(project=project, state=Job.State.QUEUED).of_kind(PROPOSE).exists():
            break
    ask_for_ranking(project)
    if len(remarks) > MOST_REMARKS:
        remarks[MOST_REMARKS:] = [f"And {len(remarks) - MOST_REMARKS} more like these."]
    return {"summary": "\n".join([f"Proposed masks for {proposed} scan{pluralize(proposed)}.", *remarks])}
