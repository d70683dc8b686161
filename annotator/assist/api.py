from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.annotation.access import own_reading_for
from annotator.annotation.assistance import why_withheld
from annotator.annotation.models import Reading
from annotator.api import validated
from annotator.assist.asking import ask_for_advice, ask_to_answer, help_status
from annotator.assist.late_proposals import late_slices
from annotator.assist.serializers import (
    AdviceSerializer,
    HelpStatusSerializer,
    LateProposalSerializer,
    ObjectRequestSerializer,
    ObjectSerializer,
    RefinedSerializer,
    RefinementSerializer,
)
from imaging.layers import Layer

UNAVAILABLE = OpenApiResponse(description="The worker or the broker is down; `detail` says which.")


def reading_and_layer(request: Request, reading_id: int, name: str) -> tuple[Reading, Layer]:
    reading = own_reading_for(request, reading_id)
    return reading, reading.scan.project.layer(name)


def assisted(request: Request, reading_id: int, name: str) -> tuple[Reading, Layer]:
    reading, layer = reading_and_layer(request, reading_id, name)
    if reason := why_withheld(reading, layer):
        raise PermissionDenied(reason)
    return reading, layer


class HelpStatus(APIView):
    @extend_schema(responses=HelpStatusSerializer)
    def get(self, request: Request, reading_id: int, layer: str) -> Response:
        """Whether AI help is on for one layer of the caller's reading, and whether its advice is up to date."""
        return Response(help_status(*reading_and_layer(request, reading_id, layer)))


class LayerAdvice(APIView):
    @extend_schema(responses=AdviceSerializer)
    def get(self, request: Request, reading_id: int, layer: str) -> Response:
        """The latest advice, unless labels have changed since. It changes nothing until the reader saves it."""
        reading, found = assisted(request, reading_id, layer)
        current = reading.advice.filter(content__isnull=False, layers_revision=reading.scan.project.layers_revision)
        return Response(get_object_or_404(current, layer=found.id).content)

    @extend_schema(request=None, responses={200: HelpStatusSerializer, 503: UNAVAILABLE})
    def post(self, request: Request, reading_id: int, layer: str) -> Response:
        """Ask for new advice from what has been saved. It is ready once `answered` has caught up with `asked`."""
        reading, found = assisted(request, reading_id, layer)
        ask_for_advice(reading, found)
        return Response(help_status(reading, found))


class LayerGestures(APIView):
    @extend_schema(request=RefinementSerializer, responses={200: RefinedSerializer, 503: UNAVAILABLE})
    def post(self, request: Request, reading_id: int, layer: str) -> Response:
        """Refine the labels of one slice around a click, scribble, box or lasso. Nothing is saved."""
        reading, found = assisted(request, reading_id, layer)
        answer = ask_to_answer("assist.refine", reading, found, validated(RefinementSerializer, request.data))
        return Response(RefinedSerializer(answer).data)


class LayerObjects(APIView):
    @extend_schema(request=ObjectRequestSerializer, responses={200: ObjectSerializer, 503: UNAVAILABLE})
    def post(self, request: Request, reading_id: int, layer: str) -> Response:
        """What a gesture changes in 3D: first on its own slice, and more each time it is asked. Nothing is saved."""
        reading, found = assisted(request, reading_id, layer)
        answer = ask_to_answer("assist.follow", reading, found, validated(ObjectRequestSerializer, request.data))
        return Response(ObjectSerializer(answer).data)


class LateProposal(APIView):
    @extend_schema(responses=LateProposalSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """The proposals for layers in which the caller's reading began without one. Nothing in it changes."""
        return Response(LateProposalSerializer({"slices": late_slices(own_reading_for(request, reading_id))}).data)
