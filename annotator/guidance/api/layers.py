"""Which layer a request is about."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from annotator.api import validated
from annotator.guidance.sources import guided_layer
from annotator.projects.models import Project
from imaging.layers import Layer

takes_layer = extend_schema(parameters=[OpenApiParameter("layer", description="A main layer; by default the first.")])


class LayerNameSerializer(serializers.Serializer):
    layer = serializers.CharField(default="", allow_blank=True)


def layer_of(request: Request, project: Project) -> Layer:
    """The one that the query names, or else the body, or else the first main layer."""
    source = request.query_params if "layer" in request.query_params else request.data
    return guided_layer(project, validated(LayerNameSerializer, source)["layer"])
