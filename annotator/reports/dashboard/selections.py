"""Which readings each figure counts. A chart and the list behind it share these, so that they always agree.

Scans are picked by subqueries that an index can answer. A join would read each scan's row, which its geometry makes
long, and that alone takes longer than the whole page may.
"""

from typing import Any

from django.db.models import Q, QuerySet

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.projects.models import Project
from annotator.reports.dashboard.proposers import proposer_of
from annotator.reports.models import ProposalScore
from annotator.scans.models import Scan, Split
from imaging.layers import Layer

WITHOUT_AI = Q(ai_layer_ids=[])
UNFINISHED = [Scan.Status.NEW, Scan.Status.IN_PROGRESS]
INCLUDED = [status for status in Scan.Status.values if status != Scan.Status.EXCLUDED]
FORECAST_FROM_LATEST = 50


def counted(project: Project, path: str = "") -> Q:
    """Finished first readings by people or, in a simulated study, by the simulated reader; never both.

    `path` leads from the model being filtered to its reading.
    """
    conditions = {
        "scan__in": project.scans.filter(status__in=INCLUDED).values("pk"),
        "source": Reading.Source.SIMULATED if project.simulated else Reading.Source.PERSON,
        "status": Reading.Status.FINISHED,
        "copied_from": None,
    }
    return Q(**{path + field: value for field, value in conditions.items()})


def drawn_whole(project: Project) -> QuerySet[Scan]:
    """The scans of which every slice is asked for, as `Scan.is_held_out` decides for one."""
    splits = Split.values if project.assist_held_out else [Split.TRAIN]
    return Scan.objects.filter(patient__project=project, patient__split__in=splits)


def effort_readings(project: Project) -> QuerySet[Reading]:
    """The readings whose effort is that of a whole scan."""
    readings = Reading.objects.filter(counted(project), scan__in=drawn_whole(project))
    return readings if project.simulated else readings.filter(work_seconds__gt=0)


def aided_readings(project: Project, layer: Layer) -> QuerySet[Any]:
    return effort_readings(project).exclude(WITHOUT_AI).annotate(proposer=proposer_of(layer))


def unaided_readings(project: Project) -> QuerySet[Reading]:
    """A simulated reader remembers nothing, so each of its scans is also counted as if drawn without AI."""
    readings = effort_readings(project)
    return readings if project.simulated else readings.filter(WITHOUT_AI)


def forecast_readings(project: Project) -> QuerySet[Reading]:
    """The latest timed readings, leaving out the baseline that was drawn without AI on purpose."""
    timed = effort_readings(project).filter(work_seconds__gt=0).exclude(scan__in=baseline_scans(project))
    return timed.order_by("-finished_at")[:FORECAST_FROM_LATEST]


def proposal_scores(project: Project, layer: Layer, only: User | None) -> QuerySet[ProposalScore]:
    scores = ProposalScore.objects.filter(counted(project, "reading__"), layer=layer.id)
    scores = scores.alias(proposer=proposer_of(layer, "reading"))
    return scores.filter(reading__reader=only) if only else scores


def baseline_scans(project: Project) -> QuerySet[Scan]:
    return project.scans.filter(unassisted=True, status__in=INCLUDED)


def unfinished_scans(project: Project) -> QuerySet[Scan]:
    return project.scans.filter(status__in=UNFINISHED)
