from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from rest_framework.request import Request

from annotator.accounts.models import User


def require_administrator(request: HttpRequest | Request) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an administrator may do this.")


def user_of(request: HttpRequest | Request) -> User:
    """The logged-in user, typed as such; views are closed to anyone else."""
    assert isinstance(request.user, User)
    return request.user
