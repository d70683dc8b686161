"""Asking for an export, and deleting one."""

from collections.abc import Sequence

from django.db import transaction

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.exports.models import Export
from annotator.jobs.kinds import EXPORT
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for, send
from annotator.projects.models import Project
from annotator.stored_rows import delete_with_files
from imaging.writers.formats import FORMATS


def start_export(project: Project, by: User, *, format: str, partly_confirmed: bool, layers: Sequence[str]) -> Job:
    names = [project.layer(name).name for name in layers]
    what = f"an export of {', '.join(names) or 'every layer'} as {FORMATS[format].title}"
    job = ask_for(what, EXPORT, project, by=by, format=format, partly_confirmed=partly_confirmed, layers=names)
    send(job)
    return job


@transaction.atomic
def delete_export(export: Export) -> None:
    audit(Action.DELETED, f"Deleted export {export.pk}", project=export.project)
    delete_with_files(Export.objects.filter(pk=export.pk))
