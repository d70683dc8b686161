"""Deactivating people, and making them administrators."""

from django.db import transaction
from django.utils import timezone

from annotator.accounts.models import User
from annotator.accounts.tokens import revoke_all_tokens
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit


@transaction.atomic
def change_standing(user: User, *, is_active: bool | None = None, is_superuser: bool | None = None) -> User:
    user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    if is_active is not None and is_active != user.is_active:
        audit(Action.CHANGED, f"{'Reactivated' if is_active else 'Deactivated'} {user}")
        # On reactivating too, for whoever version 0.1 deactivated.
        user.is_active, user.access_ended_at = is_active, timezone.now()
        revoke_all_tokens(user)
    if is_superuser is not None and is_superuser != user.is_superuser:
        audit(Action.CHANGED, f"Made {user} {'an' if is_superuser else 'no longer an'} administrator")
        user.is_superuser = is_superuser
    user.save()
    nothing_to_audit()
    return user
