"""The two jobs of an import from the page. Their results are readable, so they hold counts and no names."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from django.utils import timezone

from annotator.imports import batches
from annotator.imports.importing import Choices, carry_out, cases_of, replacements, suggested_scans, table_notes
from annotator.imports.inventory import Inventory
from annotator.imports.models import Import
from annotator.imports.replacing import Replacement
from annotator.imports.scratch import scratch_folder
from annotator.imports.sealing import seal, unseal
from annotator.imports.taking_inventory import Sources, scan_id, take_inventory
from annotator.imports.uploads import unpack_upload
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.wording import counted
from imaging.errors import NO_ROOM, InputError
from imaging.progress import Progress, part_of
from imaging.readers.found import Format, Modality, PictureKind, PictureOptions
from imaging.readers.label_mapping import Destination, MaskGroup, destination_names, suggest
from imaging.readers.matching import Candidate
from imaging.readers.walk import as_source

FORMAT_NAMES = {
    Format.DICOM: "DICOM",
    Format.NIFTI: "NIfTI",
    Format.NRRD: "NRRD",
    Format.METAIMAGE: "MetaImage",
    Format.PICTURES: "pictures",
}


def check_files(job: Job, progress: Progress) -> dict[str, Any]:
    batch = _batch_of(job)
    with _inventory_of(batch, progress) as found:
        plan = _plan(found, job.project)
    Import.objects.filter(job=job).update(plan=seal(plan), touched_at=timezone.now())
    return {"summary": f"Found {counted(len(found.new), 'scan')}."}


def import_files(job: Job, progress: Progress) -> dict[str, Any]:
    batch = _batch_of(job)
    if batch.report is not None:
        return {"summary": unseal(batch.report)["summary"]}
    stated, plan = unseal(batch.choices or b""), unseal(batch.plan or b"")
    with _inventory_of(batch, part_of(progress, 0, 0.25)) as found:
        choices, answer = _choices(stated, found, job.project), stated.get("replace")
        # An answer covers what was asked, and not what a reader has confirmed since.
        if answer is not None and "replacements" in plan:
            listed = [Replacement(**each) for each in plan["replacements"]]
        else:
            listed = replacements(job.project, found, choices, part_of(progress, 0.25, 0.3))
        if answer is None and not all(each.again for each in listed):
            batches.ask(batch, plan | {"replacements": list(map(asdict, listed)), "chosen": stated})
            return {"summary": "Nothing is imported yet: masks would replace what readers have confirmed."}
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
        sources = Sources([*files, *map(as_source, unseal(batch.server_paths))], pictures=pictures, take_all=True)
        yield take_inventory(sources, batch.project, scratch, part_of(progress, 0.2, 1))


def _plan(found: Inventory, project: Project) -> dict[str, Any]:
    chosen, cases = suggested_scans(found), cases_of(found)
    return {
        "scans": [_scan_plan(found, each) | {"selected": scan_id(scan) in chosen} for each, scan in found.new.items()],
        "masks": [_group_plan(key, group, project) for key, group in found.groups.items()],
        "destinations": [
            {"layer": layer.name, "value": value, "name": name}
            for layer in project.layers
            for value, name in destination_names(layer).items()
        ],
        "table": found.table_file and f"{found.table_file.shown} has rows for {counted(len(cases), 'scan')}.",
        "stored_scans": sum(each in found.attachments or each in cases for each in found.stored),
        "has_pictures": any(scan.format is Format.PICTURES for scan in found.new.values()),
        "notes": table_notes(found, cases),
        "skipped": [asdict(skipped) for skipped in found.found.skipped],
    }


def _scan_plan(found: Inventory, each: Candidate) -> dict[str, Any]:
    scan = found.new[each]
    series = scan.series
    return {
        "id": scan_id(scan),
        "name": scan.name,
        "patient": series.patient_id if series else "",
        "series": " · ".join(filter(None, (series.description, series.kernel))) if series else "",
        "kind": "X-ray" if scan.modality is Modality.XRAY else FORMAT_NAMES[scan.format],
        "shape": scan.grid.shape,
        "spacing_mm": scan.grid.spacing_mm if scan.measured else None,
        "masks": len(found.attachments.get(each, ())),
        "notes": scan.notes,
    }


def _group_plan(key: str, group: MaskGroup, project: Project) -> dict[str, Any]:
    suggestion = suggest(group, project.layers)
    segments = [
        {"key": segment, "voxels": tally.voxels, "to": (to := suggestion.destinations.get(segment)) and asdict(to)}
        for segment, tally in group.segments.items()
    ]
    facts = {"pattern": group.pattern, "scans": len(group.scans), "layer": suggestion.layer, "doubt": suggestion.doubt}
    return {"group": key, "segments": segments} | facts


def _choices(stated: dict[str, Any], found: Inventory, project: Project) -> Choices:
    destinations: dict[str, dict[str, Destination]] = defaultdict(dict)
    for mask in stated["masks"]:
        destinations[mask["group"]][mask["segment"]] = Destination(project.layer(mask["layer"]).name, mask["value"])
    # Masks with nothing in them have no value to map, yet say that there is nothing to find.
    empty = {key: suggest(group, project.layers).layer for key, group in found.groups.items() if not group.segments}
    return Choices(set(stated["scans"]), destinations, empty, stated["as_proposals"])
