"""How the API answers an error."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import Http404
from rest_framework import status
from rest_framework.exceptions import NotAuthenticated
from rest_framework.response import Response
from rest_framework.views import exception_handler

from annotator.projects.models import Project
from annotator.projects.services import Archived
from annotator.scans.models import Scan
from imaging.errors import InputError


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Archived):
        return Response({"detail": str(error), "code": "archived"}, status=status.HTTP_400_BAD_REQUEST)
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, status=status.HTTP_400_BAD_REQUEST)
    if isinstance(error, NotAuthenticated):
        body = {"detail": "You are not logged in. Log in, or send an API token.", "code": error.default_code}
        return Response(body, status=status.HTTP_403_FORBIDDEN)
    if isinstance(error, Scan.DoesNotExist | Project.DoesNotExist):  # Deleted while the request was being served.
        error = Http404()
    if isinstance(error, RequestDataTooBig | RecursionError):
        detail = f"A request may hold {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB, and may not be nested deeply."
        return Response({"detail": detail}, status=status.HTTP_413_REQUEST_ENTITY_TOO_LARGE)
    return exception_handler(error, context)
