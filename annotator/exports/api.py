from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.exports.models import Export
from annotator.exports.ordering import delete_export, start_export
from annotator.jobs.api import JobSerializer
from annotator.projects.access import project_for
from annotator.projects.models import MAX_LAYERS, Role
from imaging.writers.formats import FORMATS


class NewExportSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(FORMATS))
    partly_confirmed = serializers.BooleanField(default=False, help_text="Include these, with the rest as ignore.")
    layers = serializers.ListField(
        child=serializers.CharField(max_length=32),
        default=list,
        max_length=MAX_LAYERS,
        help_text="Only these, from every scan in which they are finished.",
    )


class ExportSerializer(serializers.ModelSerializer):
    class Meta:
        model = Export
        fields = ["id", "summary", "size_bytes", "created_at"]


def exports_for(request: Request, project_id: int) -> QuerySet[Export]:
    return project_for(request, project_id, Role.LEAD).exports.defer("manifest")


class Exports(ListAPIView):
    """The exports that can be downloaded, newest first."""

    serializer_class = ExportSerializer
    queryset = Export.objects.none()

    def get_queryset(self) -> QuerySet[Export]:
        return exports_for(self.request, self.kwargs["project_id"])

    @extend_schema(request=NewExportSerializer, responses={202: JobSerializer}, description="Start an export.")
    def post(self, request: Request, project_id: int) -> Response:
        project = project_for(request, project_id, Role.LEAD)
        asked = validated(NewExportSerializer, request.data)
        job = start_export(project, user_of(request), **asked)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class ExportDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int, export_id: int) -> Response:
        delete_export(get_object_or_404(exports_for(request, project_id), pk=export_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ExportArchive(APIView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, project_id: int, export_id: int) -> FileResponse:
        export = get_object_or_404(exports_for(request, project_id), pk=export_id)
        name = slugify(f"{export.project.name} {export.format} {export.created_at:%Y-%m-%d-%H%M}", allow_unicode=True)
        file = default_storage.open(export.file)
        audit(Action.EXPORTED, f"Downloaded export {export.pk}", project=export.project)
        return FileResponse(file, as_attachment=True, filename=f"{name}.zip")


class ExportManifest(APIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, project_id: int, export_id: int) -> Response:
        export = get_object_or_404(exports_for(request, project_id), pk=export_id)
        audit(Action.EXPORTED, f"Downloaded the manifest of export {export.pk}", project=export.project)
        return Response(export.manifest)
