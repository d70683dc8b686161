from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import require_administrator, user_of
from annotator.api import validated
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.imports import batches, links, serializers, uploads
from annotator.imports.models import Import
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.spreadsheet import csv_response

NEVER_STORED = {"Cache-Control": "no-store"}


def imports_of(request: Request, project_id: int) -> QuerySet[Import]:
    """An import shows the files as they came, so it is its owner's alone."""
    return project_for(request, project_id, Role.LEAD).imports.filter(owner=user_of(request))


def import_for(request: Request, project_id: int, import_id: int) -> Import:
    return get_object_or_404(imports_of(request, project_id), pk=import_id)


def shown(batch: Import, code: int = status.HTTP_200_OK) -> Response:
    return Response(serializers.ImportSerializer(batch).data, status=code, headers=NEVER_STORED)


class Imports(ListAPIView):
    """Your imports that have not been closed, newest first."""

    serializer_class = serializers.ImportSummarySerializer
    queryset = Import.objects.none()

    def get_queryset(self) -> QuerySet[Import]:
        return imports_of(self.request, self.kwargs["project_id"]).only("touched_at", "project").order_by("-pk")

    @extend_schema(request=None, responses={201: serializers.ImportSerializer}, description="Begin an import.")
    def post(self, request: Request, project_id: int) -> Response:
        project = project_for(request, project_id, Role.LEAD)
        return shown(batches.open_import(project, user_of(request)), status.HTTP_201_CREATED)


class ImportDetail(APIView):
    @extend_schema(responses=serializers.ImportSerializer)
    def get(self, request: Request, project_id: int, import_id: int) -> Response:
        return shown(import_for(request, project_id, import_id))

    @extend_schema(responses={204: None}, description="Remove its uploads and its report. Imported scans stay.")
    def delete(self, request: Request, project_id: int, import_id: int) -> Response:
        batches.discard(import_for(request, project_id, import_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Uploads(APIView):
    @extend_schema(request=serializers.NewUploadSerializer, responses=serializers.UploadSerializer)
    def post(self, request: Request, project_id: int, import_id: int) -> Response:
        """Announce files. Announcing the same ones again tells how much of them has arrived."""
        batch = import_for(request, project_id, import_id)
        batches.require_open(batch)
        upload = uploads.begin_upload(batch, validated(serializers.NewUploadSerializer, request.data)["files"])
        return Response(serializers.UploadSerializer(upload).data)


class UploadPart(APIView):
    @extend_schema(
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=serializers.UploadSerializer,
        parameters=[OpenApiParameter("offset", int, OpenApiParameter.PATH)],
    )
    def put(self, request: Request, project_id: int, import_id: int, upload_id: int, offset: int) -> Response:
        """Send the next `part_bytes` of the files, joined end to end."""
        batch = get_object_or_404(imports_of(request, project_id).defer("plan"), pk=import_id)
        upload = get_object_or_404(batch.uploads.defer("files"), pk=upload_id)
        data = request.stream.read(uploads.PART_BYTES + 1) if request.stream else b""
        return Response(serializers.UploadSerializer(uploads.receive_part(upload, offset, data)).data)


class Check(APIView):
    @extend_schema(request=serializers.CheckSerializer, responses={202: serializers.ImportSerializer})
    def post(self, request: Request, project_id: int, import_id: int) -> Response:
        """Look at the files, storing nothing. The import has a `plan` once its job is done."""
        batch = import_for(request, project_id, import_id)
        asked = validated(serializers.CheckSerializer, request.data)
        if asked["server_path"]:
            require_administrator(request)
        batches.start_check(batch, **asked)
        return shown(batch, status.HTTP_202_ACCEPTED)


class Start(APIView):
    @extend_schema(request=serializers.ChoicesSerializer, responses={202: serializers.ImportSerializer})
    def post(self, request: Request, project_id: int, import_id: int) -> Response:
        """Import the chosen part of the plan. The import has a `report` once its job is done."""
        batch = import_for(request, project_id, import_id)
        batches.start_import(batch, validated(serializers.ChoicesSerializer, request.data))
        return shown(batch, status.HTTP_202_ACCEPTED)


class LinkTable(APIView):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    def get(self, request: Request, project_id: int) -> HttpResponseBase:
        """Who each pseudonymous scan is. For administrators."""
        project = project_for(request, project_id)
        require_administrator(request)
        audit(Action.EXPORTED, "Downloaded the link table", project=project)
        rows = [list(row.values()) for row in links.link_rows(project)]
        response = csv_response("link-table.csv", links.HEADER, rows)
        response.headers["Cache-Control"] = "no-store"
        return response
