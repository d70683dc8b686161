from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest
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
from annotator.api import IdField, validated
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.jobs.api import JobSerializer
from annotator.jobs.queueing import send
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.reports.models import Report
from annotator.reports.validation.ordering import Order, record_report
from annotator.reports.validation.splits import SPLITS
from annotator.reports.validation.storing import delete_report


class OrderSerializer(serializers.Serializer):
    iteration = serializers.IntegerField(required=False, min_value=0, help_text="0 is the classical methods.")
    readers = serializers.ListField(
        child=serializers.CharField(max_length=150),
        required=False,
        min_length=2,
        max_length=2,
        help_text="The usernames of the reader to judge and of the reference.",
    )
    upload = IdField(required=False, help_text="An import of yours to which outside masks have been uploaded.")
    layer = serializers.CharField(required=False, help_text="The layer of the uploaded masks.")
    split = serializers.ChoiceField(SPLITS, required=False, help_text="By default test patients, if there are any.")
    site_seconds = serializers.IntegerField(
        required=False, min_value=1, max_value=3600, help_text="Also train a model on each site for this long."
    )


class ReportSerializer(serializers.ModelSerializer):
    class Meta:
        model = Report
        fields = ["id", "summary", "created_at"]


def report_for(request: HttpRequest | Request, project_id: int, report_id: int) -> Report:
    return get_object_or_404(project_for(request, project_id, Role.LEAD).reports, pk=report_id)


class Reports(ListAPIView):
    """The finished validation reports, newest first."""

    serializer_class = ReportSerializer
    queryset = Report.objects.none()

    def get_queryset(self) -> QuerySet[Report]:
        return project_for(self.request, self.kwargs["project_id"], Role.LEAD).reports.all()

    @extend_schema(request=OrderSerializer, responses={202: JobSerializer}, description="Start a report.")
    def post(self, request: Request, project_id: int) -> Response:
        project = project_for(request, project_id, Role.LEAD)
        job = record_report(project, Order(**validated(OrderSerializer, request.data)), user_of(request))
        send(job)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class ReportDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int, report_id: int) -> Response:
        delete_report(report_for(request, project_id, report_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ReportArchive(APIView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, project_id: int, report_id: int) -> FileResponse:
        """The page, with its CSV tables and SVG figures."""
        report = report_for(request, project_id, report_id)
        name = slugify(f"{report.project.name} report {report.pk}", allow_unicode=True)
        file = default_storage.open(report.file)
        audit(Action.EXPORTED, f"Downloaded report {report.pk}", project=report.project)
        return FileResponse(file, as_attachment=True, filename=f"{name}.zip")
