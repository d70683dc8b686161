"""The job that follows proposals and iterations: relearn the engines, assess the unfinished scans, fill the queue."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.db.models import F

from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.truth import truths
from annotator.guidance.assessing import Assessor, set_priority
from annotator.guidance.learning import current_engine
from annotator.guidance.models import Assessment, Policy
from annotator.guidance.queue import UNFINISHED, fill_queue
from annotator.guidance.sources import assessments_of, load_engine, ranked_versions
from annotator.guidance.status import ranking_status_of_all
from annotator.guidance.storing import digest
from annotator.iterations.in_use import basis_of, in_use
from annotator.iterations.models import ModelVersion
from annotator.jobs.kinds import RANK
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.stored_rows import delete_with_files
from annotator.wording import counted
from imaging.layers import Layer
from imaging.progress import Progress, part_of

LEARNING_SHARE = 0.3


def rank_project(job: Job, progress: Progress) -> dict[str, Any]:
    project, versions = job.project, ranked_versions(job.project)
    forgot = _forget_void_assessments(project, versions)
    if not versions:
        return {"summary": "No main layer is proposed by a model, so there is nothing to rank."}
    step = LEARNING_SHARE / len(versions)
    assessors = [
        _assessor(project, layer, version, part_of(progress, done * step, (done + 1) * step))
        for done, (layer, version) in enumerate(versions.items())
    ]
    wanted, ranked = _outdated(project, assessors), 0
    for scan_id, due in wanted.items():
        progress(LEARNING_SHARE + (1 - LEARNING_SHARE) * ranked / len(wanted), f"Scan {ranked + 1} of {len(wanted)}")
        for assessor in due:
            if scan := project.scans.select_related("patient").filter(pk=scan_id).first():
                assessor.assess(scan)
        ranked += 1
        # Readers wait for proposals, but not for a ranking, so what is left goes to the back of the queue.
        if ranked < len(wanted) and Job.objects.filter(queue=RANK.queue, state=Job.State.QUEUED).exclude(kind=RANK.key):
            enqueue_once(RANK, project)
            break
    if ranked or forgot:
        fill_queue(project)
    return {"summary": f"Ranked {counted(ranked, 'scan')}. {ranking_status_of_all(project)}"}


def _forget_void_assessments(project: Project, ranked: Collection[Layer]) -> bool:
    """Delete those made before the labels changed, or of a layer that is no longer ranked. True if there were any."""
    void = Assessment.objects.filter(scan__project=project).exclude(
        layer__in=[layer.id for layer in ranked], layers_revision=project.layers_revision
    )
    scan_ids = set(void.values_list("scan", flat=True))
    for scan_id in scan_ids:
        with transaction.atomic():
            delete_with_files(void.filter(scan=scan_id))
            set_priority(scan_id)
    return bool(scan_ids)


def _assessor(project: Project, layer: Layer, version: ModelVersion, progress: Progress) -> Assessor:
    learned = current_engine(project, layer, lambda done: progress(done, "Learning from corrections"))
    selector = Policy.of(project).selector
    basis = digest(basis_of(in_use(project), layer.name), selector, learned.learned_from)
    return Assessor(layer, version, load_engine(learned.file).error_model, selector, basis)


def _outdated(project: Project, assessors: Sequence[Assessor]) -> dict[int, list[Assessor]]:
    """By scan, its unfinished layers that may have AI help. Scans never ranked come first, then the rest in order."""
    made = set(assessments_of(project).values_list("scan", "layer", "basis"))
    unfinished = truths(project).filter(scan__status__in=UNFINISHED)
    finished = set(unfinished.filter(finished=True, unreviewed=[]).values_list("scan", "layer"))
    scans = project.scans.filter(status__in=UNFINISHED, is_xray=False).select_related("patient").defer("geometry")
    wanted = {
        scan.pk: [
            each
            for each in assessors
            if each.layer in ai_layers_of(scan)
            and (scan.pk, each.layer.id) not in finished
            and (scan.pk, each.layer.id, each.basis) not in made
        ]
        for scan in scans.order_by(F("priority").desc(nulls_first=True), "pk")
    }
    return {scan_id: due for scan_id, due in wanted.items() if due}
