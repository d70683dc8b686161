"""Inviting by link."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from annotator.accounts.models import User
from annotator.projects.models import Project
from annotator.teams.models import Invitation

LIFETIME = timedelta(days=7)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def open_invitations() -> QuerySet[Invitation]:
    unexpired = Invitation.objects.filter(expires_at__gt=timezone.now(), invited_by__is_active=True)
    made_since = Q(expires_at__gt=F("invited_by__access_ended_at") + LIFETIME)
    return unexpired.filter(Q(invited_by__access_ended_at=None) | made_since)


def invite(project: Project, *, role: int, by: User, invitee: str = "") -> str:
    """Return the invitation's secret path, which is not stored."""
    secret = secrets.token_urlsafe(24)
    project.invitations.create(
        role=role, invitee=invitee, digest=digest_of(secret), invited_by=by, expires_at=timezone.now() + LIFETIME
    )
    return reverse("join", args=[secret])


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """A member who accepts keeps their role, if it is the higher."""
    membership, _ = invitation.project.memberships.get_or_create(user=user, defaults={"role": invitation.role})
    membership.role = max(membership.role, invitation.role)
    membership.save()
    invitation.delete()
