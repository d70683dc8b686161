"""Changing who is in a project."""

from django.db import transaction

from annotator.annotation.holding import release
from annotator.annotation.models import Hold
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.projects.models import Membership, Project, Role
from annotator.projects.services import lock_project
from imaging.errors import InputError


def step_down(membership: Membership) -> None:
    """The links a lead made go with the role, or they could use one to take it back."""
    project = lock_project(membership.project)
    leads = project.memberships.filter(role=Role.LEAD, user__is_active=True)
    if list(leads.values_list("pk", flat=True)) == [membership.pk]:
        raise InputError("A project needs a lead. Make someone else a lead first.")
    project.invitations.filter(invited_by=membership.user).delete()


@transaction.atomic
def change_role(membership: Membership, role: Role) -> None:
    if role == membership.role:
        return nothing_to_audit()
    if role != Role.LEAD:
        step_down(membership)
    text = f"Changed {membership.user}'s role from {Role(membership.role).label.lower()} to {role.label.lower()}"
    audit(Action.CHANGED, text, project=membership.project)
    membership.role = role
    membership.save(update_fields=["role"])


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Their readings stay; the scans kept for them go back to the pool."""
    step_down(membership)
    project, user = membership.project, membership.user
    holds = Hold.objects.filter(scan__project=project, reader=user)
    held = holds.exclude(state__in=[Hold.State.RESERVED, Hold.State.DONE]).values_list("scan", flat=True)
    audit(Action.CHANGED, f"Moved the scan from {user}, who has left, to the pool", project=project, scans=held)
    audit(Action.CHANGED, f"Removed {user}, a {Role(membership.role).label.lower()}, from the project", project=project)
    release(holds)
    membership.delete()


@transaction.atomic
def leave(project: Project, username: str) -> str:
    membership = project.memberships.filter(user__username=username).first()
    if membership is None:
        raise InputError(f"{username} is not a member of {project.name}.")
    remove_member(membership)
    return f"{username} left the project."
