"""What the audit log says about a request. One that is not listed here is recorded by its method and path."""

import re

from annotator.audit.models import Action

SAVED = "Saved changes to a reading"
REPEATED = {SAVED}

# These are sent by POST, but change nobody's data.
UNREMARKABLE = re.compile(r"/(assist|next|work|seen|parts|preview)/")

CHANGES = {
    "POST api/projects/": "Created a project",
    "PATCH api/projects/*/": "Saved the project's settings as they were",
    "PUT api/projects/*/archive/": "Archived or unarchived a project that was so already",
    "POST api/projects/*/protocols/": "Revised the labelling protocol",
    "POST api/jobs/*/cancel/": "Cancelled a job",
    "POST api/jobs/*/retry/": "Retried a job",
    "POST api/readings/*/revisions/": SAVED,
    "POST api/readings/*/finish/": "Finished a reading",
    "POST api/readings/*/reopen/": "Reopened a reading",
    "POST api/readings/*/copy/": "Began correcting another's reading",
    "POST api/readings/*/approve/": "Approved a reading",
    "POST api/readings/*/return/": "Returned a reading",
    "POST api/readings/*/comments/": "Pinned a comment",
    "PUT api/readings/*/comments/*/": "Resolved or reopened a comment",
    "DELETE api/readings/*/comments/*/": "Deleted a comment",
    "POST api/scans/*/consensus/": "Asked for a consensus",
    "PUT api/scans/*/exclusion/": "Excluded a scan, or took it back",
    "POST api/projects/*/assignments/": "Assigned scans",
    "POST api/projects/*/splits/": "Moved patients to another split",
    "POST api/projects/*/iterations/": "Started an iteration",
    "POST api/projects/*/models/*/activate/": "Changed the active model",
    "POST api/projects/*/imports/": "Began an import",
    "POST api/projects/*/imports/*/uploads/": "Uploaded files",
    "POST api/projects/*/imports/*/check/": "Checked files for import",
    "POST api/projects/*/imports/*/start/": "Started an import",
    "DELETE api/projects/*/imports/*/": "Closed an import",
    "POST api/projects/*/baseline/": "Picked scans to be drawn without AI",
    "PUT api/projects/*/diagnosis/": "Changed the project's classes",
    "POST api/projects/*/diagnosis/training/": "Started training a classifier",
    "POST api/projects/*/diagnosis/table/": "Asked for the table of scans",
    "PUT api/scans/*/diagnosis/": "Gave the scan a class",
    "POST api/scans/*/diagnosis/suggestion/": "Asked for the classifier's suggestion",
    "PUT api/scans/*/severity/": "Scored the scan's severity",
    "POST api/readings/*/burden/": "Measured a reading",
    "POST api/demo/": "Created the demo project",
    "POST api/readings/*/findings/": "Began describing a lesion",
    "PATCH api/readings/*/findings/*/": "Described a lesion",
    "DELETE api/readings/*/findings/*/": "Deleted a lesion's description",
    "POST api/projects/*/exports/": "Asked for an export",
    "DELETE api/projects/*/exports/*/": "Deleted an export",
    "POST api/projects/*/reports/": "Asked for a report",
    "DELETE api/projects/*/reports/*/": "Deleted a report",
    "POST api/projects/*/studies/": "Started a simulated study",
    "POST api/projects/*/comparisons/": "Started comparing models",
    "PUT api/projects/*/models/choices/": "Changed which models the project uses",
    "POST api/projects/*/models/import/": "Imported a model",
    "PATCH api/projects/*/learning/": "Changed how the project chooses what to correct",
    "POST api/projects/*/learning/accept/": "Accepted the model",
    "POST api/projects/*/learning/another-round/": "Asked for another round",
    "POST api/pacs/": "Added a PACS",
    "PUT api/pacs/*/": "Changed a PACS",
    "DELETE api/pacs/*/": "Removed a PACS",
}
# Each is formatted with the parts of the path.
DOWNLOADS = {
    "api/audit/csv/": "the audit log",
    "api/projects/*/audit/csv/": "the audit log",
    "api/projects/*/diagnosis/table/": "the table of scans",
    "api/projects/*/exports/*/archive/": "export {5}",
    "api/projects/*/exports/*/manifest/": "the manifest of export {5}",
    "api/projects/*/learning/networks/*/": "the {6} network",
    "api/projects/*/reports/*/archive/": "report {5}",
}


def event_of(method: str, route: str, path: str, *, download: bool) -> tuple[Action, str] | None:
    pattern = re.sub("<[^>]+>", "*", route)
    if download:
        what = DOWNLOADS[pattern].format(*path.split("/")) if pattern in DOWNLOADS else path
        return Action.EXPORTED, f"Downloaded {what}"
    if method == "GET" and "reading_id>" in route:
        return Action.VIEWED, f"Viewed reading {path.split('/')[3]}"
    if (method == "GET" and "scan_id>" in route) or route.endswith("scan_id>/readings/"):
        return Action.VIEWED, "Viewed the scan"
    # Outside the API only account forms are posted. They record themselves, and their paths may hold a secret.
    if method in ("GET", "HEAD", "OPTIONS") or not route.startswith("api/") or UNREMARKABLE.search(route):
        return None
    text = CHANGES.get(f"{method} {pattern}", f"{method} {path}")
    return Action.DELETED if method == "DELETE" else Action.CHANGED, text
