"""Inviting by link."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.projects.models import Project, Role
from annotator.teams.models import Invitation

LIFETIME = timedelta(days=7)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def open_invitations() -> QuerySet[Invitation]:
    unexpired = Invitation.objects.filter(expires_at__gt=timezone.now(), invited_by__is_active=True)
    made_since = Q(expires_at__gt=F("invited_by__access_ended_at") + LIFETIME)
    return unexpired.filter(Q(invited_by__access_ended_at=None) | made_since)


@transaction.atomic
def invite(project: Project, *, role: int, by: User, invitee: str = "") -> str:
    """Return the invitation's secret path, which is not stored."""
    secret = secrets.token_urlsafe(24)
    invitation = project.invitations.create(
        role=role, invitee=invitee, digest=digest_of(secret), invited_by=by, expires_at=timezone.now() + LIFETIME
    )
    audit(Action.CHANGED, f"Made invitation {invitation.pk}, for a {Role(role).label.lower()}", project=project)
    return reverse("join", args=[secret])


@transaction.atomic
def withdraw(invitation: Invitation) -> None:
    text = f"Withdrew invitation {invitation.pk}, for a {Role(invitation.role).label.lower()}"
    audit(Action.CHANGED, text, project=invitation.project)
    invitation.delete()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """A member who accepts keeps their role, if it is the higher."""
    membership, joined = invitation.project.memberships.get_or_create(user=user, defaults={"role": invitation.role})
    before, after = Role(membership.role), Role(max(membership.role, invitation.role))
    membership.role = after
    membership.save()
    if joined:
        what = f"Joined as a {after.label.lower()}"
    elif after != before:
        what = f"Changed {user}'s role from {before.label.lower()} to {after.label.lower()}"
    else:
        what = f"Stayed a {after.label.lower()}"
    text = f"{what}, by invitation {invitation.pk} from {invitation.invited_by}"
    audit(Action.CHANGED, text, project=invitation.project, by=user)
    invitation.delete()
