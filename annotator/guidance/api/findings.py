from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from active_learning.concepts.lexicon import lexicon
from annotator.annotation.access import own_reading_for, reading_for
from annotator.api import validated
from annotator.guidance.api.layers import layer_of, takes_layer
from annotator.guidance.findings import answer, delete_finding, describe_lesion
from annotator.guidance.serializers import (
    AnswersSerializer,
    FindingSerializer,
    FindingsSerializer,
    LesionPointSerializer,
)


@takes_layer
class Findings(APIView):
    @extend_schema(responses=FindingsSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """A layer's lexicon, and the reading's findings in that layer."""
        reading = reading_for(request, reading_id)
        layer = layer_of(request, reading.scan.project)
        findings = reading.findings.filter(layer=layer.id).select_related("layer").defer("features")
        return Response(FindingsSerializer({"concepts": lexicon(layer.recipe).lesion, "findings": findings}).data)

    @extend_schema(request=LesionPointSerializer, responses=FindingSerializer)
    def post(self, request: Request, reading_id: int) -> Response:
        """Begin or resume describing the saved lesion or structure that holds a voxel."""
        reading = own_reading_for(request, reading_id)
        layer = layer_of(request, reading.scan.project)
        finding = describe_lesion(reading, layer, **validated(LesionPointSerializer, request.data))
        return Response(FindingSerializer(finding).data)


class OneFinding(APIView):
    @extend_schema(request=AnswersSerializer, responses=FindingSerializer)
    def patch(self, request: Request, reading_id: int, finding_id: int) -> Response:
        """Answer about some concepts. The others are inferred anew, and the next question is chosen."""
        finding = get_object_or_404(own_reading_for(request, reading_id).findings, pk=finding_id)
        return Response(FindingSerializer(answer(finding, **validated(AnswersSerializer, request.data))).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, reading_id: int, finding_id: int) -> Response:
        """Remove a finding."""
        delete_finding(get_object_or_404(own_reading_for(request, reading_id).findings, pk=finding_id))
        return Response(status=status.HTTP_204_NO_CONTENT)
