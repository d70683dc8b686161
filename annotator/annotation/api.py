from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.annotation.access import own_reading_for, reading_for
from annotator.annotation.awaiting import change_awaiting, refuse_blank_confirmations
from annotator.annotation.finishing import finish_reading, reopen_reading, set_exclusion
from annotator.annotation.history import revisions_of, slices_at
from annotator.annotation.mask_runs import encoded_runs
from annotator.annotation.models import Reading, Revision
from annotator.annotation.readings import copy_reading, open_reading
from annotator.annotation.revisions import SliceEdit, record_seen, save_revision
from annotator.annotation.serializers import (
    ChosenLayersSerializer,
    ExclusionSerializer,
    FinishSerializer,
    MarksQuerySerializer,
    MarksSerializer,
    ReadingSerializer,
    ReadingSummarySerializer,
    RevisionSerializer,
    SavedSerializer,
    SaveSerializer,
    SeenSerializer,
    WorkSpanSerializer,
)
from annotator.annotation.showing import readings_on_offer
from annotator.annotation.work_time import record_work
from annotator.api import validated
from annotator.projects.access import require_role
from annotator.scans.access import scan_for
from annotator.scans.api import BYTES


def describe(request: Request, reading: Reading) -> Response:
    return Response(ReadingSerializer(reading, context={"user": request.user}).data)


class ScanReadings(APIView):
    @extend_schema(responses=ReadingSummarySerializer(many=True))
    def get(self, request: Request, scan_id: int) -> Response:
        """The readings of the scan that have begun and that the caller may see."""
        scan = scan_for(request, scan_id)
        readings = readings_on_offer(scan, user_of(request), require_role(request, scan.project))
        return Response(ReadingSummarySerializer(readings, many=True, context={"user": request.user}).data)

    @extend_schema(request=None, responses=ReadingSerializer)
    def post(self, request: Request, scan_id: int) -> Response:
        """Open the caller's reading. Until work on it begins, each opening takes the newest proposals."""
        return describe(request, open_reading(scan_for(request, scan_id), user_of(request)))


class ScanExclusion(APIView):
    @extend_schema(request=ExclusionSerializer, responses={204: None})
    def put(self, request: Request, scan_id: int) -> Response:
        """Keep the scan out of training, measurements and exports."""
        set_exclusion(scan_for(request, scan_id), **validated(ExclusionSerializer, request.data))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ReadingDetail(APIView):
    @extend_schema(responses=ReadingSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        return describe(request, reading_for(request, reading_id))


class ReadingCopy(APIView):
    @extend_schema(request=None, responses=ReadingSerializer)
    def post(self, request: Request, reading_id: int) -> Response:
        """Start the caller's own reading from this one, in order to correct it."""
        return describe(request, copy_reading(reading_for(request, reading_id), user_of(request)))


class ReadingMarks(APIView):
    @extend_schema(parameters=[MarksQuerySerializer], responses=MarksSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """The masks of every layer. To restore an earlier revision, save its slices again."""
        reading = reading_for(request, reading_id)
        number = validated(MarksQuerySerializer, request.query_params).get("revision", reading.head)
        layout = {"shape": reading.scan.grid.shape, "layers": [layer.name for layer in reading.scan.project.layers]}
        return Response(MarksSerializer({"revision": number, "slices": slices_at(reading, number), **layout}).data)


class ReadingRuns(APIView):
    @extend_schema(parameters=[MarksQuerySerializer], responses={(200, BYTES): OpenApiTypes.BINARY})
    def get(self, request: Request, reading_id: int) -> HttpResponse:
        """The same masks as `marks/`, as runs of equal bytes in row-major order.

        First comes the length of a JSON header, and that header, in which each slice has its number of `runs`. Then
        come the offsets after all the runs, and then their bytes. The length and the offsets are little-endian uint32.
        """
        reading = reading_for(request, reading_id)
        number = validated(MarksQuerySerializer, request.query_params).get("revision", reading.head)
        return HttpResponse(encoded_runs(reading, number), content_type=BYTES)


class ReadingRevisions(ListAPIView):
    """The reading's saves, newest first."""

    serializer_class = RevisionSerializer
    queryset = Revision.objects.none()

    def get_queryset(self) -> QuerySet[Revision]:
        return revisions_of(reading_for(self.request, self.kwargs["reading_id"]))

    @extend_schema(request=SaveSerializer, responses={201: SavedSerializer, 409: SavedSerializer})
    def post(self, request: Request, reading_id: int) -> Response:
        """Save whole slices. A save that cannot be merged is kept in the history, set aside, and answered with 409."""
        reading = own_reading_for(request, reading_id)
        body = validated(SaveSerializer, request.data)
        edits = [SliceEdit(**edit) for edit in body.pop("slices")]
        change_awaiting(reading, stopped=body.pop("not_awaited"), resumed=body.pop("awaited"))
        refuse_blank_confirmations(reading, edits)
        revision = save_revision(reading, edits, author=user_of(request), **body)
        outcome = status.HTTP_201_CREATED if revision.applied else status.HTTP_409_CONFLICT
        return Response(SavedSerializer(revision).data, status=outcome)


class ReadingSeen(APIView):
    @extend_schema(request=SeenSerializer, responses={204: None})
    def post(self, request: Request, reading_id: int) -> Response:
        """Record the slices that have been on screen, without making a revision."""
        record_seen(own_reading_for(request, reading_id), **validated(SeenSerializer, request.data))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ReadingFinish(APIView):
    @extend_schema(request=FinishSerializer, responses=ReadingSerializer)
    def post(self, request: Request, reading_id: int) -> Response:
        """Every slice that the scan asks for must be confirmed in the layers named, by default all."""
        reading = own_reading_for(request, reading_id)
        body = validated(FinishSerializer, request.data)
        finish_reading(reading, based_on=body["based_on"], layers=[*map(reading.scan.project.layer, body["layers"])])
        return describe(request, reading)


class ReadingReopen(APIView):
    @extend_schema(request=ChosenLayersSerializer, responses=ReadingSerializer)
    def post(self, request: Request, reading_id: int) -> Response:
        reading = own_reading_for(request, reading_id)
        names = validated(ChosenLayersSerializer, request.data)["layers"]
        reopen_reading(reading, [*map(reading.scan.project.layer, names)])
        return describe(request, reading)


class ReadingWork(APIView):
    @extend_schema(request=WorkSpanSerializer, responses={204: None})
    def post(self, request: Request, reading_id: int) -> Response:
        """Record a span of active work."""
        reading = own_reading_for(request, reading_id)
        record_work(reading, user_of(request), **validated(WorkSpanSerializer, request.data))
        return Response(status=status.HTTP_204_NO_CONTENT)
