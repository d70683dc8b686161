"""Approving and returning readings, and asking for a consensus."""

from django.db import transaction

from annotator.accounts.models import User
from annotator.annotation.choosing_truth import lock_scan, settle
from annotator.annotation.finishing import in_words, mark_open
from annotator.annotation.holding import BEGUN, holders, names_holding, release, team_of
from annotator.annotation.models import Decision, Reading
from annotator.annotation.standing import Standing
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.jobs.kinds import BUILD_CONSENSUS
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue
from annotator.projects.models import Role
from annotator.review.agreement import opinions
from annotator.review.methods import CONSENSUS_METHODS
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import main_layers


def standing_at(reading: Reading, revision: int) -> Standing:
    """`revision` is the one the reviewer has looked at, so that nothing is decided unseen."""
    lock_scan(reading.scan)
    reading.refresh_from_db(fields=["head", "status", "finished_at"])
    standing = Standing.of(reading.scan.project, reading)
    if not (standing.finished or standing.finished_parts):
        raise InputError("Only a finished reading or layer can be approved or returned.")
    if reading.head != revision:
        raise InputError("The reading has changed since you opened it. Reload, and look at it again.")
    return standing


def why_not_approvable(reading: Reading, reviewer: User) -> str:
    """Nobody approves their own work, unless it corrects what another had finished. Empty if they may."""
    if reading.reader_id != reviewer.pk:
        return ""
    project = reading.scan.project
    if original := reading.copied_from:
        drawn = {part.layer_id for part in Standing.of(project, reading).finished_parts}
        drawn &= {layer.id for layer in main_layers(project.layers)}
        if drawn <= set(original.layers.exclude(finished_at=None).values_list("layer", flat=True)):
            return ""
    reviewers = project.memberships.filter(role__gte=Role.REVIEWER, user__is_active=True).exclude(user=reviewer)
    if reviewers.exists():
        return "This is your own reading, so another reviewer must approve it."
    if project.readers_per_scan > 1:
        otherwise = "decide by a consensus or another's reading, or set one reader per scan in Settings"
    else:
        otherwise = "or turn review off in Settings, and finished scans then count at once"
    return f"You cannot approve your own reading, and there is no other reviewer. Invite one in Team, {otherwise}."


def require_nobody_reading(names: list[str], end_readings: bool) -> None:
    if names and not end_readings:
        raise InputError(
            f"This would finish the scan while it is still with {' and '.join(names)}. Wait, or choose to end that."
        )


@transaction.atomic
def approve(reading: Reading, reviewer: User, *, revision: int, note: str = "", end_readings: bool = False) -> Decision:
    """Make the reading's finished layers the ground truth. Finishing a scan that others hold needs `end_readings`."""
    scan, standing = reading.scan, standing_at(reading, revision)
    if reason := why_not_approvable(reading, reviewer):
        raise InputError(reason)
    parts = [] if standing.finished else [p for p in standing.parts if p.finished or standing.approved_at(p)]
    layer_ids, others = sorted(part.layer_id for part in parts), names_holding(scan, besides=reading.reader_id)
    decision = reading.decisions.create(
        verdict=Decision.Verdict.APPROVED, reviewer=reviewer, revision=revision, note=note, layer_ids=layer_ids
    )
    settle(scan)
    text = f"Approved {in_words(reading, [*map(scan.project.layer_by_id, layer_ids)])} at revision {revision}"
    if others and scan.status == Scan.Status.FINISHED:
        require_nobody_reading(others, end_readings)
        release(scan.holds.all())
        text += f", which took the scan from {' and '.join(others)}"
    audit(Action.CHANGED, text, scan=scan)
    return decision


@transaction.atomic
def ask_for_consensus(scan: Scan, reviewer: User, *, method: str, end_readings: bool = False) -> Job:
    title, min_readers = CONSENSUS_METHODS[method]
    if opinions().filter(scan=scan).count() < min_readers:
        raise InputError(f"{title} needs at least {min_readers} finished readings.")
    require_nobody_reading(names_holding(scan), end_readings)
    audit(Action.ASKED, f"Asked for a consensus by {title}", scan=scan)
    return enqueue(BUILD_CONSENSUS, scan.project, by=reviewer, scan=scan.pk, method=method, end_readings=end_readings)


@transaction.atomic
def send_back(reading: Reading, reviewer: User, *, revision: int, note: str = "") -> Decision:
    """Reopen the reading, which puts it first in its reader's worklist. If they have left, the scan is free."""
    if reading.reader_id is None:
        raise InputError("This mask has no reader to return it to. Correct a copy of it instead.")
    if not note and not reading.comments.filter(resolved=False).exists():
        raise InputError("Say what needs changing, in a note or a pinned comment.")
    standing_at(reading, revision)
    scan, project = reading.scan, reading.scan.project
    present = team_of(project).filter(pk=reading.reader_id).exists()
    at_work = holders(project).filter(scan=scan, state__in=BEGUN).exclude(reader=reading.reader_id)
    if present and len(names := at_work.values_list("reader__username", flat=True)) >= project.readers_per_scan:
        raise InputError(f"The scan is with {' and '.join(names)}. Wait for that reading, or have it reassigned.")
    decision = reading.decisions.create(
        verdict=Decision.Verdict.RETURNED, reviewer=reviewer, revision=revision, note=note
    )
    mark_open(reading, acting=present)
    gone = "" if present else ", whose reader has left"
    audit(Action.CHANGED, f"Returned {in_words(reading)} at revision {revision}{gone}", scan=scan)
    return decision
