"""API tokens."""

from datetime import timedelta

from django.db import transaction
from knox.models import AuthToken

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.wording import counted
from imaging.errors import InputError

MAX_TOKENS = 20
SHOWN_CHARACTERS = 8


@transaction.atomic
def make_token(user: User, days: int) -> str:
    if AuthToken.objects.filter(user=user).count() >= MAX_TOKENS:
        raise InputError(f"You have {MAX_TOKENS} tokens already; revoke one first.")
    _, secret = AuthToken.objects.create(user, timedelta(days=days))
    audit(Action.CHANGED, f"Made the API token {secret[:SHOWN_CHARACTERS]}, for {counted(days, 'day')}")
    return secret


@transaction.atomic
def revoke_token(token: AuthToken) -> None:
    audit(Action.DELETED, f"Revoked the API token {token.token_key[:SHOWN_CHARACTERS]} of {token.user}")
    token.delete()


def revoke_all_tokens(user: User) -> None:
    for token in AuthToken.objects.filter(user=user):
        revoke_token(token)
