"""The scans that a reviewer has to look at."""

from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet

from annotator.accounts.models import User
from annotator.annotation.models import Reading, ReadingLayer
from annotator.projects.models import Project
from annotator.review.agreement import current_agreements
from annotator.scans.models import Scan
from annotator.worklist.listing import matching_scans


def review_queue(
    project: Project, user: User, *, status: str = Scan.Status.IN_REVIEW, search: str = ""
) -> QuerySet[Scan]:
    """With the readings that are finished, whole or in some layers."""
    some_layers = ReadingLayer.objects.filter(reading=OuterRef("pk"), own=True, finished=True)
    finished = Reading.objects.filter(Q(status=Reading.Status.FINISHED) | Exists(some_layers))
    finished = finished.select_related("reader").order_by(F("finished_at").asc(nulls_last=True), "pk")
    scans = matching_scans(project, user, status=status, search=search)
    if status == Scan.Status.IN_PROGRESS:
        scans = scans.filter(Exists(finished.filter(scan=OuterRef("pk"), source=Reading.Source.PERSON)))
    return scans.defer("geometry").prefetch_related(
        Prefetch("readings", finished),
        Prefetch("readings__agreements", current_agreements().select_related("layer")),
        "readings__layers",
        "readings__decisions__reviewer",
    )
