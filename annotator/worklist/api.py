from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.audit.recording import nothing_to_audit
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.scans.models import Split
from annotator.worklist.assigning import assign, move_patients
from annotator.worklist.listing import is_blinded, matching_scans, row_of, status_counts, with_details
from annotator.worklist.next_scan import next_scan, why_none
from annotator.worklist.serializers import (
    AssignedSerializer,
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
        user = user_of(request)
        scans = matching_scans(project, user, **validated(FilterSerializer, request.query_params))
        page = self.paginate_queryset(with_details(project, scans, only=user if is_blinded(project, user) else None))
        rows = [row_of(scan, user) for scan in page or []]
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
        body = validated(NextSerializer, request.data)
        scan = next_scan(project, user_of(request), **body)
        nothing_to_audit()
        return Response({"scan": scan, "reason": "" if scan or body["ahead"] else why_none(project, user_of(request))})


class Assignments(APIView):
    @extend_schema(request=AssignSerializer, responses=AssignedSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """Give the unfinished scans to these readers and nobody else. No readers puts them back in the pool."""
        project = project_for(request, project_id, Role.LEAD)
        body = validated(AssignSerializer, request.data)
        return Response(assign(project, project.scans.filter(pk__in=body["scans"]), body["readers"]))


class Splits(APIView):
    @extend_schema(request=MoveToSplitSerializer, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Move the patients of these scans to a split: all of them, or none."""
        project = project_for(request, project_id, Role.LEAD)
        body = validated(MoveToSplitSerializer, request.data)
        move_patients(project, body["scans"], Split(body["split"]))
        return Response(status=status.HTTP_204_NO_CONTENT)
