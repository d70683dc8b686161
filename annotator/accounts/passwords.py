"""Forgotten passwords. There may be no mail server, so an administrator hands over a link."""

from axes.utils import reset
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import Max
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from annotator.accounts.models import User
from annotator.accounts.tokens import revoke_all_tokens
from annotator.audit.models import Action
from annotator.audit.recording import audit
from imaging.errors import InputError


class ResetTokens(PasswordResetTokenGenerator):
    """A link does not say who made it, so deactivating anybody ends them all."""

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        ended = User.objects.aggregate(last=Max("access_ended_at"))["last"]
        return f"{super()._make_hash_value(user, timestamp)}{ended.timestamp() if ended else ''}"


def password_reset_path(user: User) -> str:
    """A secret path that sets the user's password, once."""
    if not user.has_usable_password():
        raise InputError(f"{user.username} logs in through your organisation, and has no password here.")
    if not user.is_active:
        raise InputError(f"{user.username} is not active. An administrator can reactivate them on the People page.")
    audit(Action.CHANGED, f"Made a password reset link for {user}")
    number = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("reset-password", args=[number, ResetTokens().make_token(user)])


def start_afresh(user: User) -> None:
    """After a reset, lift any lockout, and revoke the tokens that someone else may have made with the old password."""
    reset(username=user.username)
    revoke_all_tokens(user)
