from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.scans.models import Split
from annotator.scans.patients import move_to_split
from annotator.worklist.assigning import assign
from annotator.worklist.listing import matching_scans, patients_of, row_of, status_counts, with_details
from annotator.worklist.next_scan import next_scan
from annotator.worklist.serializers import (
    AssignSerializer,
    FilterSerializer,
    MoveToSplitSerializer,
    NextScanSerializer,
    NextSerializer,
    WorklistRowSerializer,
)


class Worklist(GenericAPIView):
    @extend_schema(parameters=[FilterSerializer], responses=WorklistRowSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """The project's scans, in the order they were imported; with status `new`, the most instructive first."""
        project = project_for(request, project_id)
        scans = matching_scans(project, user_of(request), **validated(FilterSerializer, request.query_params))
        rows = [row_of(scan, user_of(request)) for scan in self.paginate_queryset(with_details(scans)) or []]
        return self.get_paginated_response(WorklistRowSerializer(rows, many=True).data)


class StatusCounts(APIView):
    @extend_schema(responses={200: {"type": "object", "additionalProperties": {"type": "integer"}}})
    def get(self, request: Request, project_id: int) -> Response:
        """How many scans have each status."""
        return Response(status_counts(project_for(request, project_id)))


class Next(APIView):
    @extend_schema(request=NextSerializer, responses=NextScanSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """Reserve the scan that the caller should read next. Asking again gives the same one."""
        project = project_for(request, project_id)
        return Response({"scan": next_scan(project, user_of(request), **validated(NextSerializer, request.data))})


class Assignments(APIView):
    @extend_schema(request=AssignSerializer, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Give the scans to these readers and nobody else. No readers puts them back in the pool."""
        project = project_for(request, project_id, Role.LEAD)
        body = validated(AssignSerializer, request.data)
        assign(project, project.scans.filter(pk__in=body["scans"]), body["readers"])
        return Response(status=status.HTTP_204_NO_CONTENT)


class Splits(APIView):
    @extend_schema(request=MoveToSplitSerializer, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Move the patients of these scans to a split: all of them, or none."""
        project = project_for(request, project_id, Role.LEAD)
        body = validated(MoveToSplitSerializer, request.data)
        move_to_split(project, patients_of(project, body["scans"]), Split(body["split"]))
        return Response(status=status.HTTP_204_NO_CONTENT)
