"""Auditing logins, refusals and log-outs, of which Django and Axes tell by signals."""

from typing import Any

from axes.signals import user_locked_out
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest

from annotator.accounts.models import User
from annotator.accounts.throttling import client_address
from annotator.audit.models import Action
from annotator.audit.recording import audit, repeated


def account_named(username: str | None) -> User | None:
    """Other names are not recorded, since people type their password into the wrong field."""
    return User.objects.filter(username=username).first()


@receiver(user_logged_in)
def record_login(request: HttpRequest, user: User, **_: Any) -> None:
    address = client_address(request)
    audit(Action.LOGIN, f"Logged in from {address}" if address else "Logged in", by=user)


@receiver(user_logged_out)
def record_logout(user: User | None, **_: Any) -> None:
    if user:
        audit(Action.LOGIN, "Logged out", by=user)


def record_refusal(request: HttpRequest, user: User) -> None:
    cause = "wrong password" if user.is_active else "the account is not active"
    audit(Action.FAILED, f"A login as {user} from {client_address(request)} was refused: {cause}")


@receiver(user_login_failed)
def record_failure(credentials: dict[str, Any], request: HttpRequest | None = None, **_: Any) -> None:
    user = account_named(credentials.get("username"))
    if user and request and not getattr(request, "axes_locked_out", False):
        record_refusal(request, user)


@receiver(user_locked_out)
def record_lockout(request: HttpRequest, username: str | None, **_: Any) -> None:
    """Axes tells of every attempt during a lock-out."""
    user, address = account_named(username), client_address(request)
    if user and not repeated("lockout", user.pk, address):
        audit(Action.FAILED, f"Logins as {user} from {address} are locked out, after too many wrong passwords")
