"""Forgotten passwords. There may be no mail server, so an administrator hands over a link."""

from axes.utils import reset
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from annotator.accounts.models import User
from imaging.errors import InputError


def password_reset_path(user: User) -> str:
    """A secret path that sets the user's password, once."""
    if not user.has_usable_password():
        raise InputError(f"{user.username} logs in through your organisation, and has no password here.")
    number = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("reset-password", args=[number, default_token_generator.make_token(user)])


def start_afresh(user: User) -> None:
    """After a reset, lift any lockout, and revoke the tokens that someone else may have made with the old password."""
    reset(username=user.username)
    user.auth_token_set.all().delete()  # type: ignore[attr-defined]
