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
from annotator.guidance.library import similar_regions
from annotator.guidance.maps import heat_map
from annotator.guidance.models import Region, Survey
from annotator.guidance.queue import next_region, queued
from annotator.guidance.serializers import (
    AfterRegionSerializer,
    NextRegionSerializer,
    RegionsSerializer,
    SimilarRegionsSerializer,
)
from annotator.guidance.status import ranking_status
from annotator.projects.access import project_for, require_role
from annotator.projects.models import Role
from imaging.layers import LESIONS


def guided_reading(request: Request, reading_id: int) -> Reading:
    """Guidance tells where the model sees lesions, so it is withheld wherever the model's proposal is."""
    reading = own_reading_for(request, reading_id)
    if reason := why_withheld(reading, LESIONS):
        raise PermissionDenied(reason)
    return reading


def regions_of(reading: Reading) -> QuerySet[Region]:
    regions = Region.objects.filter(survey__scan=reading.scan).select_related("survey__scan")
    return regions.defer("survey__scan__geometry").order_by("pk")


class Queue(APIView):
    @extend_schema(responses=RegionsSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """The region queue, in order."""
        project = project_for(request, project_id)
        return Response(RegionsSerializer({"ranking": ranking_status(project), "regions": queued(project)}).data)


class NextInQueue(APIView):
    @extend_schema(request=AfterRegionSerializer, responses=NextRegionSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """Close the region `after`, and reserve the scan of the next. The last one starts an iteration."""
        project = project_for(request, project_id)
        region = next_region(project, user_of(request), **validated(AfterRegionSerializer, request.data))
        return Response(NextRegionSerializer({"region": region}).data)


class ScanRegions(APIView):
    @extend_schema(responses=RegionsSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """The regions of the reading's scan in which the model is expected to be most wrong, worst first."""
        reading = guided_reading(request, reading_id)
        ranking = ranking_status(reading.scan.project)
        return Response(RegionsSerializer({"ranking": ranking, "regions": regions_of(reading)}).data)


class SimilarRegions(APIView):
    @extend_schema(responses=SimilarRegionsSerializer)
    def get(self, request: Request, reading_id: int, region_id: int) -> Response:
        """The confirmed regions of other patients that look most like this one."""
        reading = guided_reading(request, reading_id)
        region, project = get_object_or_404(regions_of(reading), pk=region_id), reading.scan.project
        if project.readers_per_scan > 1 and require_role(request, project) < Role.REVIEWER:
            return Response({"notice": "Other readers' masks are not shown in a blinded project.", "regions": []})
        return Response(SimilarRegionsSerializer(similar_regions(region)).data)


class HeatMap(APIView):
    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY})
    def get(self, request: Request, reading_id: int, index: int) -> HttpResponse:
        """The entropy of the lesion model on one slice, from clear (none) to yellow (one bit)."""
        survey = get_object_or_404(Survey, scan=guided_reading(request, reading_id).scan)
        return HttpResponse(heat_map(survey, index), content_type="image/png")
