"""The life of an import from the page: files arrive, a job checks them, the user chooses, and a job imports them."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.files import delete_folder, stored_names
from annotator.imports.models import Import
from annotator.imports.scratch import sweep_scratch
from annotator.imports.sealing import seal, unseal
from annotator.imports.uploads import require_complete
from annotator.jobs.kinds import CHECK, IMPORT
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for, cancel, send
from annotator.projects.models import Project
from annotator.scans.sequence_choices import choice_for
from imaging.errors import InputError
from imaging.readers.label_mapping import destination_names
from imaging.readers.sequence_names import SequenceChoice

ABANDONED_AFTER = timedelta(days=3)


@transaction.atomic
def open_import(project: Project, owner: User) -> Import:
    batch = project.imports.create(owner=owner, server_paths=seal([]))
    audit(Action.CHANGED, f"Began import {batch.pk}", project=project)
    return batch


def require_open(batch: Import) -> None:
    if batch.choices is not None:
        raise InputError("This import has been started already; begin another to add files.")


@transaction.atomic
def start_check(
    batch: Import,
    pictures: dict[str, Any],
    server_path: str = "",
    pairs: dict[str, str] | None = None,
    sequences: dict[str, Any] | None = None,
) -> None:
    """Look at everything received so far, and at `server_path` too. `pairs` are added to those chosen before."""
    require_open(batch)
    require_complete(batch)
    if server_path:
        if not Path(server_path).is_absolute():
            raise InputError("Give the whole path on the server, starting with /.")
        batch.server_paths = seal(list(dict.fromkeys([*unseal(batch.server_paths), server_path])))
    if pairs:
        batch.pairs = seal((unseal(batch.pairs) if batch.pairs else {}) | pairs)
    if sequences is not None:
        choice_for(batch.project, SequenceChoice.from_json(sequences))
        batch.sequences = seal(sequences)
    if batch.job:
        cancel(batch.job)
    batch.pictures, batch.plan = pictures, None
    what = f"a check of the files of import {batch.pk}" + ", with a path on the server" * bool(server_path)
    batch.job = ask_for(what, CHECK, batch.project, by=batch.owner, import_id=batch.pk)
    send(batch.job)
    batch.save()


@transaction.atomic
def start_import(batch: Import, choices: dict[str, Any]) -> None:
    for mask in choices["masks"]:
        if mask["value"] not in destination_names(batch.project.layer(mask["layer"])):
            raise InputError(f"The layer {mask['layer']} has no label {mask['value']}.")
    # One statement both checks and claims, so that a double click starts one job.
    if not Import.objects.filter(pk=batch.pk, choices=None).exclude(plan=None).update(choices=seal(choices)):
        raise InputError("The files have not been checked yet, or are being imported already.")
    batch.refresh_from_db()
    batch.job = ask_for(f"import {batch.pk} to start", IMPORT, batch.project, by=batch.owner, import_id=batch.pk)
    send(batch.job)
    batch.save()


def ask(batch: Import, plan: dict[str, Any]) -> None:
    """Go back to before the start, with a question in the plan."""
    Import.objects.filter(pk=batch.pk).update(plan=seal(plan), choices=None, touched_at=timezone.now())


def finish(batch: Import, report: dict[str, Any]) -> None:
    """Keep the report for the user to read, and nothing else."""
    nothing = {"plan": None, "pairs": None, "sequences": None, "server_paths": seal([]), "choices": seal({})}
    Import.objects.filter(pk=batch.pk).update(report=seal(report), touched_at=timezone.now(), **nothing)
    batch.uploads.all().delete()
    delete_folder(batch.folder)


def discard(batch: Import) -> None:
    folder = batch.folder
    if batch.job:
        cancel(batch.job)
    with transaction.atomic():
        audit(Action.DELETED, f"Closed import {batch.pk}, deleting its uploads and report", project=batch.project)
        batch.delete()
    delete_folder(folder)


def forget_abandoned_imports() -> None:
    """Remove old reports, uploads that nobody came back for, and whatever a killed worker or deleted project left."""
    old = Import.objects.filter(touched_at__lt=timezone.now() - ABANDONED_AFTER)
    for batch in old.exclude(job__in=Job.objects.unfinished()):
        discard(batch)
    folders = {name.split("/")[1] for name in stored_names("uploads")}
    for orphan in folders - {str(pk) for pk in Import.objects.filter(report=None).values_list("pk", flat=True)}:
        delete_folder(f"uploads/{orphan}")
    sweep_scratch()
