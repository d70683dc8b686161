"""What every API view shares."""

from typing import Any

from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from annotator.accounts.models import User
from imaging.errors import InputError


class IdField(serializers.IntegerField):
    """The number of a row, within what the database can compare."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**53, **options)


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, status=status.HTTP_400_BAD_REQUEST)
    return exception_handler(error, context)


def validated(serializer: type[serializers.BaseSerializer], data: Any) -> dict[str, Any]:
    parsed = serializer(data=data)
    parsed.is_valid(raise_exception=True)
    return parsed.validated_data


def user_of(request: Request | Any) -> User:
    """The logged-in user, typed as such; views are closed to anyone else."""
    assert isinstance(request.user, User)
    return request.user
