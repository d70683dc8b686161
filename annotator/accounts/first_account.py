"""The one-time link that creates an installation's first administrator."""

from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from annotator.accounts.models import User


def first_account_path() -> str | None:
    """The secret path of the sign-up page, which exists only while nobody has an account."""
    if User.objects.exists():
        return None
    return reverse("first-account", args=[salted_hmac("first-account", "", algorithm="sha256").hexdigest()[:32]])


def is_first_account_path(path: str) -> bool:
    return constant_time_compare(path, first_account_path() or "")
