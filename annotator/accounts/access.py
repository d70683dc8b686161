from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from rest_framework.exceptions import NotAuthenticated
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from annotator.accounts.models import User


def require_administrator(request: HttpRequest | Request) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an administrator may do this.")


def user_of(request: HttpRequest | Request) -> User:
    """The logged-in user, typed as such; views are closed to anyone else."""
    assert isinstance(request.user, User)
    return request.user


def account_key(user: User) -> str:
    """Unsent work waits in the browser under this name, which no account on another installation shares."""
    return f"{user.pk}-{user.date_joined.timestamp()}"


class IsSender(IsAuthenticated):
    """Work that waited in a browser names its account, since someone else may have logged in there meanwhile."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        if request.headers.get("X-Account") not in (None, account_key(user_of(request))):
            raise NotAuthenticated
        return True
