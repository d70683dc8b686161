"""The job that follows proposals and iterations: relearn the engine, judge the unfinished scans, fill the queue."""

from typing import Any

from django.db.models import F

from annotator.annotation.assistance import ai_layers_of
from annotator.guidance.learning import current_engine
from annotator.guidance.models import Policy
from annotator.guidance.queue import fill_queue
from annotator.guidance.sources import lesion_versions, load_engine
from annotator.guidance.status import ranking_status
from annotator.guidance.surveying import Surveyor
from annotator.iterations.in_use import load_model
from annotator.jobs.kinds import RANK
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.layers import LESIONS
from imaging.progress import Progress

LEARNING_SHARE = 0.3


def rank_project(job: Job, progress: Progress) -> dict[str, Any]:
    project = job.project
    version = lesion_versions(project).filter(active=True).first()
    if version is None or (model := load_model(version)).values != project.layer(LESIONS).values:
        return {"summary": "There is no model of the project's lesion labels to judge yet."}
    learned = current_engine(project, lambda done: progress(LEARNING_SHARE * done, "Learning from corrections"))
    selector = Policy.of(project).selector
    basis = f"{version.pk} {selector} {learned.learned_from}"
    surveyor = Surveyor(version, model, load_engine(learned.file).judge, selector, basis)
    wanted, ranked = _outdated(project, basis), 0
    for scan_id in wanted:
        progress(LEARNING_SHARE + (1 - LEARNING_SHARE) * ranked / len(wanted), f"Scan {ranked + 1} of {len(wanted)}")
        if scan := project.scans.select_related("patient").filter(pk=scan_id).first():
            surveyor.survey(scan)
        ranked += 1
        # Readers wait for proposals, but not for a ranking, so what is left goes to the back of the queue.
        if ranked < len(wanted) and Job.objects.filter(queue=RANK.queue, state=Job.State.QUEUED).exclude(kind=RANK.key):
            enqueue_once(RANK, project)
            break
    if ranked:
        fill_queue(project)
    return {"summary": f"Ranked {counted(ranked, 'scan')}. {ranking_status(project)}"}


def _outdated(project: Project, basis: str) -> list[int]:
    """Scans in which AI help is allowed. Those never judged come first, and then those that came first before."""
    scans = project.scans.filter(status__in=[Scan.Status.NEW, Scan.Status.IN_PROGRESS], is_xray=False)
    scans = scans.exclude(survey__basis=basis).select_related("patient").defer("geometry")
    ordered = scans.order_by(F("survey__priority").desc(nulls_first=True), "pk")
    return [scan.pk for scan in ordered if LESIONS in ai_layers_of(scan)]
