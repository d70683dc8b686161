from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from rest_framework.request import Request


def require_administrator(request: HttpRequest | Request) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an administrator may do this.")
