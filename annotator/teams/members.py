"""Changing who is in a project."""

from django.db import transaction

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.projects.models import Membership, Project, Role
from annotator.projects.services import lock_project
from annotator.worklist.models import Assignment
from imaging.errors import InputError


def step_down(membership: Membership) -> None:
    """The links a lead made go with the role, or they could use one to take it back."""
    project = lock_project(membership.project)
    leads = project.memberships.filter(role=Role.LEAD)
    if list(leads.values_list("pk", flat=True)) == [membership.pk]:
        raise InputError("A project needs a lead. Make someone else a lead first.")
    project.invitations.filter(invited_by=membership.user).delete()


@transaction.atomic
def change_role(membership: Membership, role: Role) -> None:
    if role != Role.LEAD:
        step_down(membership)
    membership.role = role
    membership.save(update_fields=["role"])


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Their readings stay; the scans kept for them go back to the pool."""
    step_down(membership)
    Assignment.objects.filter(scan__project=membership.project, reader=membership.user).delete()
    membership.delete()


@transaction.atomic
def leave(project: Project, username: str) -> str:
    membership = project.memberships.filter(user__username=username).first()
    if membership is None:
        raise InputError(f"{username} is not a member of {project.name}.")
    remove_member(membership)
    summary = f"{username} left the project."
    audit(Action.CHANGED, summary, project=project)
    return summary
