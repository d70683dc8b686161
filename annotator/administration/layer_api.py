from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.administration import layer_requests as ask
from annotator.administration.layer_listing import list_layers, list_unreviewed
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.serializers import LabelSerializer, LayerFieldsSerializer


class ListedLabelSerializer(LabelSerializer):
    retired = serializers.BooleanField(help_text="A merged label is retired too.")
    merged_into = serializers.IntegerField(allow_null=True)


class ListedLayerSerializer(LayerFieldsSerializer):
    id = serializers.IntegerField()
    retired = serializers.BooleanField()
    labels = ListedLabelSerializer(many=True)


class LayerListSerializer(serializers.Serializer):
    layers = ListedLayerSerializer(many=True)
    state = serializers.CharField(help_text="Send it as `based_on`, so as not to undo someone else's change.")


class LayerOutcomeSerializer(LayerListSerializer):
    summary = serializers.CharField()
    consequences = serializers.ListField(child=serializers.CharField())
    unreviewed_scans = serializers.IntegerField(help_text="How many this change leaves unreviewed.")
    no_longer_finished = serializers.IntegerField()
    newly_finished = serializers.IntegerField()


class NamedScanSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()


class UnreviewedSerializer(serializers.Serializer):
    layer = serializers.CharField()
    value = serializers.IntegerField(allow_null=True, help_text="The label's; null if the scans lack the whole layer.")
    label = serializers.CharField()  # type: ignore[assignment]
    scans = NamedScanSerializer(many=True)


def handler(change: type[ask.Change], description: str, code: int = status.HTTP_200_OK) -> Any:
    @extend_schema(
        operation_id=change.__name__, description=description, request=change, responses={code: LayerOutcomeSerializer}
    )
    def handle(self: APIView, request: Request, project_id: int, **subject: Any) -> Response:
        project = project_for(request, project_id, Role.LEAD)
        outcome = ask.carry_out(change, request.data, project, **subject)
        return Response(outcome, status=code)

    return handle


class Layers(APIView):
    @extend_schema(responses=LayerListSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """The layers and labels, with those that are retired or merged."""
        return Response(list_layers(project_for(request, project_id)))

    post = handler(ask.AddLayer, "Add a layer.", status.HTTP_201_CREATED)
    patch = handler(ask.OrderLayers, "Put the layers in another order.")


class LayerDetail(APIView):
    patch = handler(ask.ChangeLayer, "Rename, retire or restore a layer, or change its recipe or what it lies within.")


class LayerSendBack(APIView):
    post = handler(ask.SendBack, "Reopen the layer for the readers of scans that are unreviewed for it or its labels.")


class Labels(APIView):
    post = handler(ask.AddLabel, "Add a label. Finished scans are unreviewed for it.", status.HTTP_201_CREATED)
    patch = handler(ask.OrderLabels, "Put the layer's labels in another order.")


class LabelDetail(APIView):
    patch = handler(ask.ChangeLabel, "Rename, recolour, retire or restore a label, or change its coded meaning.")


class LabelMerge(APIView):
    post = handler(ask.MergeLabel, "Merge the label into another. This cannot be undone.")


class LabelAbsent(APIView):
    post = handler(ask.DeclareAbsent, "Declare that scans which are unreviewed for the label do not show it.")


class Unreviewed(APIView):
    @extend_schema(responses=UnreviewedSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """The scans that were finished before a label or layer was added."""
        return Response(list_unreviewed(project_for(request, project_id, Role.LEAD)))
