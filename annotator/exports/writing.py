"""Writing an export into a folder."""

import hashlib
import json
from collections import Counter
from pathlib import Path

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.command_line import NOT_AUDITED, unless_disk_is_full
from annotator.durability import UNFINISHED, draft_folder, sweep_drafts
from annotator.exports.manifest import Manifest
from annotator.exports.pinned_scans import scans_of
from annotator.exports.selection import left_out_sentences
from annotator.projects.models import Project
from annotator.spreadsheet import csv_for_excel
from annotator.wording import counted
from imaging.errors import InputError
from imaging.progress import Progress
from imaging.readers.side_files import MANIFEST
from imaging.writers.formats import FORMATS, write_scans

CASE_TABLE, CASE_COLUMNS = "cases.csv", ["patient", "site", "split", "diagnosis"]


def write_export(project: Project, manifest: Manifest, folder: Path, progress: Progress) -> Manifest:
    """Write what `manifest` describes into an empty folder, and return it with the checksums of the files."""
    write_scans(manifest["format"], scans_of(project, manifest, progress), folder)
    # Whoever trains on the export, or imports it, needs to know which scans are one patient's.
    rows = ([scan[key] for key in ("name", *CASE_COLUMNS)] for scan in manifest["scans"])
    (folder / CASE_TABLE).write_bytes(csv_for_excel(["case", *CASE_COLUMNS], rows))
    written = manifest | {"files": checksums(folder)}
    (folder / MANIFEST).write_text(json.dumps(written, indent=2) + "\n")
    return written


def checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file, by its path in the folder."""
    digests = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            digests[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def export_to_folder(project: Project, manifest: Manifest, out: Path, progress: Progress) -> Manifest:
    """Like `write_export`, for a folder of the user's: it is never added to, and a failure leaves it empty."""
    out.mkdir(parents=True, exist_ok=True)
    sweep_drafts(out)
    # Desktops drop hidden files into any folder they show.
    if any(path.name.startswith(UNFINISHED) or not path.name.startswith(".") for path in out.iterdir()):
        raise InputError(f"{out} already holds files, which an export would mix with its own. Name an empty folder.")
    with draft_folder(out) as draft:
        written = write_export(project, manifest, draft, progress)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
            path.rename(out / path.name)
    with unless_disk_is_full(NOT_AUDITED):
        audit(Action.EXPORTED, f"Wrote {contents(written)} to a folder", project=project)
    return written


def contents(manifest: Manifest) -> str:
    return f"{counted(len(manifest['scans']), 'scan')} as {FORMATS[manifest['format']].title}"


def summarise(manifest: Manifest) -> str:
    scans = manifest["scans"]
    incomplete = Counter(name for scan in scans for name in scan.get("layers_left_out", []))
    notes = {
        "Partly confirmed, with the rest marked as ignore": sum(not scan["complete"] for scan in scans),
        **{f"Without {name}, which is not finished on every slice": count for name, count in incomplete.items()},
        "Tilted or uneven, and so resampled": sum(scan["resampled"] for scan in scans),
        "With fractional values, which this format scales to 16 bits": sum("scaled_to_16_bits" in x for x in scans),
    }
    opening = f"Exported {contents(manifest)}."
    remarks = (f"{note}: {count}." for note, count in notes.items() if count)
    return " ".join([opening, *remarks, *left_out_sentences(manifest["left_out"])])
