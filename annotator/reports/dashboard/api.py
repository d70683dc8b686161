from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.accounts.models import User
from annotator.annotation.access import reading_for
from annotator.api import validated
from annotator.projects.access import project_for, require_role
from annotator.projects.models import Project, Role
from annotator.reports.baseline import pick_unassisted
from annotator.reports.chosen_layer import chosen_layer
from annotator.reports.dashboard import serializers
from annotator.reports.dashboard.behind import Chart, Rows, scans_behind
from annotator.reports.dashboard.corrections import correction_png
from annotator.reports.dashboard.summary import dashboard
from annotator.scans.models import Scan


def own_work_only(request: Request, project: Project) -> User | None:
    """A reader sees the scores and times of their own readings alone, which also keeps a blinded one blind."""
    return user_of(request) if require_role(request, project) < Role.REVIEWER else None


class Dashboard(APIView):
    @extend_schema(parameters=[serializers.DashboardQuery], responses=serializers.DashboardSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        project = project_for(request, project_id)
        query = validated(serializers.DashboardQuery, request.query_params.dict())
        layer, only = chosen_layer(project, query.get("layer")), own_work_only(request, project)
        figures = dashboard(project, layer, only, goodness_of_fit=query["goodness_of_fit"])
        return Response(serializers.DashboardSerializer(figures).data)


@extend_schema(parameters=[serializers.BehindQuery])
class ScansBehind(ListAPIView):
    """The scans behind one point of a chart."""

    serializer_class = serializers.ChartScanSerializer
    queryset = Scan.objects.none()

    def get_queryset(self) -> Rows:
        project = project_for(self.request, self.kwargs["project_id"])
        query = validated(serializers.BehindQuery, self.request.query_params.dict())
        layer = chosen_layer(project, query.get("layer"))
        return scans_behind(project, Chart(query["chart"]), layer, own_work_only(self.request, project), query)


class Baseline(APIView):
    @extend_schema(request=serializers.BaselineSerializer, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Have this many more scans, picked at random, drawn without AI."""
        project = project_for(request, project_id, Role.LEAD)
        pick_unassisted(project, validated(serializers.BaselineSerializer, request.data)["scans"])
        return Response(status=204)


class CorrectionOverlay(APIView):
    @extend_schema(parameters=[serializers.OverlayQuery], responses={(200, "image/png"): OpenApiTypes.BINARY})
    def get(self, request: Request, reading_id: int) -> HttpResponse:
        """One slice with the outlines of the proposal and of what the reader confirmed."""
        reading = reading_for(request, reading_id)
        query = validated(serializers.OverlayQuery, request.query_params)
        if query["slice"] >= reading.scan.slices:
            raise Http404
        picture = correction_png(reading, reading.scan.project.layer(query["layer"]), query["slice"])
        return HttpResponse(picture, content_type="image/png", headers={"Cache-Control": "private, no-store"})
