"""The scans that a reviewer has to look at."""

from django.db.models import Prefetch, QuerySet

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.projects.models import Project
from annotator.review.agreement import current_agreements
from annotator.scans.models import Scan
from annotator.worklist.listing import matching_scans


def review_queue(
    project: Project, user: User, *, status: str = Scan.Status.IN_REVIEW, search: str = ""
) -> QuerySet[Scan]:
    finished = Reading.objects.filter(status=Reading.Status.FINISHED).select_related("reader").order_by("finished_at")
    return (
        matching_scans(project, user, status=status, search=search)
        .defer("geometry")
        .prefetch_related(
            Prefetch("readings", finished),
            Prefetch("readings__agreements", current_agreements().select_related("layer")),
            "readings__layers",
            "readings__decisions__reviewer",
        )
    )
