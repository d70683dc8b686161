"""An import's report as a lead sees it. A file's name beside a pseudonym would be a row of the link table."""

from pathlib import PurePosixPath
from typing import Any

from annotator.projects.models import Project
from imaging.deidentify.pseudonyms import PSEUDONYM, PSEUDONYMOUS_NAME

NAMELESS = ("id", "shape", "is_new", "masks", "details_changed", "notes")


def redacted(report: dict[str, Any], project: Project) -> dict[str, Any]:
    """Pseudonymous patients' scans lose their files, and the files left out lose those patients' folders."""
    rows = project.scans.values_list("pk", "name", "patient__name")
    names = {pk: name for pk, name, patient in rows if PSEUDONYM.match(name) or PSEUDONYM.match(patient)}
    sources = [PurePosixPath(scan["source"]) for scan in report["scans"] if scan["id"] in names]
    folders = {part for source in sources for part in source.parts} - {"/"}

    def outcome(scan: dict[str, Any]) -> dict[str, Any]:
        if scan["id"] not in names:
            return scan
        emptied = {key: type(value)() for key, value in scan.items() if key not in NAMELESS}
        masks = [
            file | {"path": "", "labels": [label | {"segment": ""} for label in file["labels"]]}
            for file in scan.get("mask_files", ())
        ]
        return scan | emptied | {"name": names[scan["id"]], "mask_files": masks}

    def left_out(file: dict[str, Any]) -> dict[str, Any]:
        path = "/".join("…" if part in folders else part for part in file["path"].split("/"))
        return file | {"path": path, "reason": PSEUDONYMOUS_NAME.sub("a scan of the project", file["reason"])}

    return report | {"scans": list(map(outcome, report["scans"])), "skipped": list(map(left_out, report["skipped"]))}
