"""What every API view shares."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import Http404
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from annotator.accounts.models import User
from annotator.scans.models import Scan
from imaging.errors import InputError


class IdField(serializers.IntegerField):
    """The number of a row, within what the database can compare."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**53, **options)


class LinkSerializer(serializers.Serializer):
    link = serializers.URLField(help_text="Secret, and shown this once.")


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, status=status.HTTP_400_BAD_REQUEST)
    if isinstance(error, Scan.DoesNotExist):  # Its patient was deleted while the request was being served.
        error = Http404()
    if isinstance(error, RequestDataTooBig | RecursionError):
        detail = f"A request may hold {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB, and may not be nested deeply."
        return Response({"detail": detail}, status=status.HTTP_413_REQUEST_ENTITY_TOO_LARGE)
    return exception_handler(error, context)


def validated(serializer: type[serializers.BaseSerializer], data: Any) -> dict[str, Any]:
    parsed = serializer(data=data)
    parsed.is_valid(raise_exception=True)
    return parsed.validated_data


def user_of(request: Request | Any) -> User:
    """The logged-in user, typed as such; views are closed to anyone else."""
    assert isinstance(request.user, User)
    return request.user
