from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.annotation.access import own_reading_for
from annotator.annotation.assistance import why_withheld
from annotator.annotation.models import Reading
from annotator.api import validated
from annotator.audit.recording import nothing_to_audit
from annotator.guidance.api.layers import layer_of, takes_layer
from annotator.guidance.library import similar_regions
from annotator.guidance.maps import heat_map
from annotator.guidance.models import Region
from annotator.guidance.outcomes import Outcome, outcomes_of
from annotator.guidance.queue import next_region, outcomes_for, queued, regions_of
from annotator.guidance.serializers import (
    AfterRegionSerializer,
    NextRegionSerializer,
    RegionsSerializer,
    SimilarRegionsSerializer,
)
from annotator.guidance.sources import assessments_of
from annotator.guidance.status import ranking_status, ranking_status_of_all
from annotator.projects.access import project_for, require_role
from annotator.projects.models import Role
from annotator.scans.models import Scan
from imaging.layers import Layer


def require_help(reading: Reading, layer: Layer) -> None:
    """Guidance tells what the model sees, so it is withheld wherever the model's proposal is."""
    if reason := why_withheld(reading, layer):
        raise PermissionDenied(reason)


def guided_reading(request: Request, reading_id: int) -> tuple[Reading, Layer]:
    reading = own_reading_for(request, reading_id)
    layer = layer_of(request, reading.scan.project)
    require_help(reading, layer)
    return reading, layer


def regions_in(scan: Scan) -> QuerySet[Region]:
    return regions_of(scan.project).filter(assessment__scan=scan).order_by("pk")


def listed(ranking: str, regions: QuerySet[Region], outcomes: dict[int, Outcome]) -> Any:
    return RegionsSerializer({"ranking": ranking, "regions": regions}, context={"outcomes": outcomes}).data


class Queue(APIView):
    @extend_schema(responses=RegionsSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """The region queue, in order. It mixes the main layers."""
        project = project_for(request, project_id)
        ranking, regions = ranking_status_of_all(project), queued(project)
        return Response(listed(ranking, regions, outcomes_for(user_of(request), project, regions)))


class NextInQueue(APIView):
    @extend_schema(request=AfterRegionSerializer, responses=NextRegionSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """Skip the region `after` unless confirmed, and reserve the next one's scan. The last starts an iteration."""
        project = project_for(request, project_id)
        region = next_region(project, user_of(request), **validated(AfterRegionSerializer, request.data))
        nothing_to_audit()
        outcomes = {region.pk: Outcome.OPEN} if region else {}
        return Response(NextRegionSerializer({"region": region}, context={"outcomes": outcomes}).data)


@takes_layer
class ScanRegions(APIView):
    @extend_schema(responses=RegionsSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """The regions of the reading's scan in which a layer's model is expected to be most wrong, worst first."""
        reading, layer = guided_reading(request, reading_id)
        regions = regions_in(reading.scan).filter(assessment__layer=layer.id)
        ranking = ranking_status(reading.scan.project, layer)
        return Response(listed(ranking, regions, outcomes_of(reading.scan.project, regions)))


class SimilarRegions(APIView):
    @extend_schema(responses=SimilarRegionsSerializer)
    def get(self, request: Request, reading_id: int, region_id: int) -> Response:
        """The confirmed regions of other patients that look most like this one."""
        reading = own_reading_for(request, reading_id)
        region, project = get_object_or_404(regions_in(reading.scan), pk=region_id), reading.scan.project
        require_help(reading, project.layer_by_id(region.assessment.layer_id))
        role = require_role(request, project)
        if project.readers_per_scan > 1 and role < Role.REVIEWER:
            return Response({"notice": "Other readers' masks are not shown in a blinded project.", "regions": []})
        return Response(SimilarRegionsSerializer(similar_regions(region, with_diagnosis=role >= Role.LEAD)).data)


@takes_layer
class HeatMap(APIView):
    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY})
    def get(self, request: Request, reading_id: int, index: int) -> HttpResponse:
        """The entropy of a layer's model on one slice, from clear (none) to yellow (one bit)."""
        reading, layer = guided_reading(request, reading_id)
        assessment = get_object_or_404(assessments_of(reading.scan.project), scan=reading.scan, layer=layer.id)
        return HttpResponse(heat_map(assessment, index), content_type="image/png")
