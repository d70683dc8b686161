"""The two jobs of an import from the page. Their results are readable, so they hold counts and no names."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from django.utils import timezone

from annotator.imports import batches
from annotator.imports.importing import Choices, carry_out, replacements, rival_files
from annotator.imports.inventory import Inventory
from annotator.imports.models import Import
from annotator.imports.planning import plan_of
from annotator.imports.replacing import Replacement
from annotator.imports.scratch import scratch_folder
from annotator.imports.sealing import seal, unseal
from annotator.imports.taking_inventory import Sources, take_inventory
from annotator.imports.uploads import unpack_upload
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.wording import counted
from imaging.errors import NO_ROOM, InputError
from imaging.progress import Progress, part_of
from imaging.readers.found import PictureKind, PictureOptions
from imaging.readers.label_mapping import Destination, suggest
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.walk import as_source


def check_files(job: Job, progress: Progress) -> dict[str, Any]:
    batch = _batch_of(job)
    with _inventory_of(batch, part_of(progress, 0, 0.9)) as found:
        plan = plan_of(found, job.project, part_of(progress, 0.9, 1))
    Import.objects.filter(job=job).update(plan=seal(plan), touched_at=timezone.now())
    return {"summary": f"Found {counted(len(found.new), 'scan')}."}


def import_files(job: Job, progress: Progress) -> dict[str, Any]:
    batch = _batch_of(job)
    if batch.report is not None:
        return {"summary": unseal(batch.report)["summary"]}
    stated, plan = unseal(batch.choices or b""), unseal(batch.plan or b"")
    with _inventory_of(batch, part_of(progress, 0, 0.25)) as found:
        choices, answer = _choices(stated, found, job.project), stated.get("replace")
        if rivals := rival_files(job.project, job.project.layers, found, choices):
            batches.ask(batch, {key: plan[key] for key in plan if key != "replacements"} | {"rivals": rivals})
            return {"summary": "Nothing is imported yet: a scan has differing masks of one layer."}
        plan.pop("rivals", None)
        # An answer covers what was asked, and not what a reader has confirmed since.
        if answer is not None and "replacements" in plan:
            listed = [Replacement(**each) for each in plan["replacements"]]
        else:
            listed = replacements(job.project, found, choices, part_of(progress, 0.25, 0.3))
        if answer is None and any(each.needs_consent for each in listed):
            batches.ask(batch, plan | {"replacements": list(map(asdict, listed)), "chosen": stated})
            return {"summary": "Nothing is imported yet: masks would replace what is confirmed."}
        choices = replace(choices, replacing={each.key for each in listed if answer})
        report = carry_out(job.project, found, choices, part_of(progress, 0.3, 1))
    batches.finish(batch, report.to_json())
    return {"summary": report.summary}


def _batch_of(job: Job) -> Import:
    if "import_id" not in job.arguments:
        raise InputError("A command began this import; run that again.")
    batch = Import.objects.filter(pk=job.arguments["import_id"], job=job).first()
    if batch is None:
        raise InputError("This import was discarded or checked again; see the Import page.")
    return batch


@contextmanager
def _inventory_of(batch: Import, progress: Progress) -> Iterator[Inventory]:
    uploads = list(batch.uploads.all())
    total_bytes, read_bytes = sum(upload.size_bytes for upload in uploads), 0

    def on_part(size_bytes: int) -> None:
        nonlocal read_bytes
        read_bytes += size_bytes
        progress(0.2 * read_bytes / total_bytes, "Opening the upload")

    options = batch.pictures
    kind = PictureKind(options["kind"]) if options.get("kind") else None
    pictures = PictureOptions(options.get("spacing_mm"), options.get("origin_lps"), options.get("hu_offset"), kind)
    with scratch_folder() as scratch:
        try:
            files = [unpack_upload(upload, scratch, on_part) for upload in uploads]
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            raise InputError(f"The upload could not be opened on the server: {error.strerror}.") from None
        files += map(as_source, unseal(batch.server_paths))
        sources = Sources(files, pictures=pictures, take_all=True, pairs=unseal(batch.pairs) if batch.pairs else {})
        if batch.sequences:
            sources = replace(sources, sequences=SequenceChoice.from_json(unseal(batch.sequences)))
        yield take_inventory(sources, batch.project, scratch, part_of(progress, 0.2, 1))


def _choices(stated: dict[str, Any], found: Inventory, project: Project) -> Choices:
    destinations: dict[str, dict[str, Destination]] = defaultdict(dict)
    for mask in stated["masks"]:
        destinations[mask["group"]][mask["segment"]] = Destination(project.layer(mask["layer"]).name, mask["value"])
    # Masks with nothing in them have no value to map, yet say that there is nothing to find.
    empty = {
        key: each.layer for key, each in suggest(found.groups, project.layers).items() if not found.groups[key].segments
    }
    return Choices(set(stated["scans"]), destinations, empty, stated["as_proposals"])
