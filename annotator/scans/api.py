from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.api import validated
from annotator.scans.access import scan_for
from annotator.scans.serializers import ScanSerializer, VoxelsQuerySerializer
from imaging.errors import InputError

BYTES = "application/octet-stream"


class ScanDetail(APIView):
    @extend_schema(responses=ScanSerializer)
    def get(self, request: Request, scan_id: int) -> Response:
        return Response(ScanSerializer(scan_for(request, scan_id)).data)


class ScanVoxels(APIView):
    @extend_schema(parameters=[VoxelsQuerySerializer], responses={(200, BYTES): OpenApiTypes.BINARY})
    def get(self, request: Request, scan_id: int) -> HttpResponse:
        """Up to `count` slices of one sequence, as little-endian 16-bit integers, row by row."""
        scan = scan_for(request, scan_id)
        query = validated(VoxelsQuerySerializer, request.query_params)
        if query["start"] >= scan.slices:
            raise InputError(f"The scan has no slice {query['start']}; it has {scan.slices}.")
        if (number := query["sequence"]) >= len(scan.sequences):
            raise InputError(f"The scan has no sequence {number}; it has {len(scan.sequences)}, counted from 0.")
        stored = scan.volume(at_once=True).sequences[number].voxels
        voxels = scan.sequences[number].for_display(stored[query["start"] : query["start"] + query["count"]])
        # The viewer fetches the next scan's first slices ahead. A new login has a new cookie, and cannot reuse them.
        headers = {"Cache-Control": "private, max-age=600", "Vary": "Cookie"}
        return HttpResponse(voxels.tobytes(), content_type=BYTES, headers=headers)
