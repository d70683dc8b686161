"""A lead's choice of who reads what."""

from django.db import transaction
from django.db.models import QuerySet

from annotator.accounts.models import User
from annotator.projects.access import role_in
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan
from annotator.worklist.models import Assignment
from imaging.errors import InputError


@transaction.atomic
def assign(project: Project, scans: QuerySet[Scan], reader_ids: list[int]) -> None:
    """Give the scans to these readers and to nobody else; no readers puts them back in the pool."""
    readers = User.objects.filter(pk__in=reader_ids)
    if len(readers) < len(set(reader_ids)) or any(role_in(project, reader) is None for reader in readers):
        raise InputError("Scans can be assigned only to members of the project.")
    if len(readers) > lock_project(project).readers_per_scan:
        raise InputError(f"Each scan of this project has {project.readers_per_scan} reader(s); choose no more.")
    Assignment.objects.filter(scan__in=scans).delete()
    scan_ids = scans.values_list("pk", flat=True)
    Assignment.objects.bulk_create(Assignment(scan_id=pk, reader=reader) for pk in scan_ids for reader in readers)
