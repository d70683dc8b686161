import base64
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotator.annotation.awaiting import awaited_layers, proposal_delay
from annotator.annotation.marks import ShownSlice
from annotator.annotation.merging import Side
from annotator.annotation.models import Reading, ReadingLayer, Revision
from annotator.annotation.readings import proposal_pending
from imaging.layers import main_layers
from imaging.masks import MAX_LABEL

MAX_COUNT = 2**31 - 1


def count_field(**options: Any) -> serializers.IntegerField:
    """A whole number that every database can hold."""
    return serializers.IntegerField(min_value=0, max_value=MAX_COUNT, **options)


@extend_schema_field(OpenApiTypes.BYTE)
class PackedSliceField(serializers.Field):
    """A slice packed by `imaging.masks.pack_slice`, in base64."""

    def to_representation(self, value: bytes) -> str:
        return base64.b64encode(value).decode()

    def to_internal_value(self, data: Any) -> bytes:
        try:
            return base64.b64decode(data, validate=True)
        except (TypeError, ValueError) as error:
            raise serializers.ValidationError("A mask slice must be base64 text.") from error


class SliceSerializer(serializers.Serializer):
    layer = serializers.CharField(max_length=32)
    index = count_field()
    marks = PackedSliceField(help_text="A zlib stream of one byte a voxel: the label, plus 128 if confirmed.")
    edited = serializers.BooleanField(default=False, help_text="The reader changed its labels.")


class FormerSliceSerializer(serializers.Serializer):
    marks = PackedSliceField()
    edited = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> ShownSlice:
        return ShownSlice(**attrs)


class SliceEditSerializer(SliceSerializer):
    before = FormerSliceSerializer(
        required=False, help_text="What the sender changed it from. With it, a save is merged with newer ones."
    )


class MarksSerializer(serializers.Serializer):
    revision = count_field()
    shape = serializers.ListField(child=count_field(), help_text="Slices, rows and columns.")
    layers = serializers.ListField(child=serializers.CharField())
    slices = SliceSerializer(many=True, help_text="Slices left out are unconfirmed background.")


class MarksQuerySerializer(serializers.Serializer):
    revision = count_field(required=False, help_text="By default the latest; 0 is the original proposal.")


class BasedOnSerializer(serializers.Serializer):
    based_on = count_field(help_text="The latest revision that the sender knows of.")


class ChosenLayersSerializer(serializers.Serializer):
    layers = serializers.ListField(child=serializers.CharField(), default=list, help_text="By default all.")


class FinishSerializer(BasedOnSerializer, ChosenLayersSerializer):
    pass


class SeenSerializer(BasedOnSerializer):
    seen = serializers.ListField(child=count_field(), default=list, help_text="Slices that have been on screen.")
    to_revisit = serializers.ListField(
        child=count_field(), default=list, help_text="Those seen only in part, or changed off screen since."
    )
    labels = serializers.DictField(
        child=serializers.ListField(child=count_field(), min_length=1, max_length=MAX_LABEL),
        required=False,
        help_text="By layer, the label values that the reader could choose from. By default today's.",
    )


class SaveSerializer(SeenSerializer):
    request_id = serializers.UUIDField(help_text="Chosen by the sender, so that a retry applies once.")
    follows = serializers.UUIDField(
        allow_null=True, default=None, help_text="The request that this one builds on, if its answer is not known yet."
    )
    note = serializers.CharField(max_length=200, allow_blank=True, default="")
    slices = serializers.ListField(child=SliceEditSerializer(), min_length=1)
    prefer = serializers.ChoiceField(
        [side.value for side in Side], required=False, help_text="Whose label a voxel gets if both sides changed it."
    )
    hidden = serializers.DictField(
        child=serializers.ListField(child=count_field()),
        required=False,
        help_text="By layer, the slices that have been on screen only while it was hidden.",
    )
    not_awaited = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Layers whose proposal was taken, or is not wanted."
    )
    awaited = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Layers that wait again, as when taking was undone."
    )


class SavedSerializer(serializers.ModelSerializer):
    class Meta:
        model = Revision
        fields = ["number", "applied", "merged"]


class RevisionSerializer(SavedSerializer):
    slice_count = count_field()
    first_slice = count_field(allow_null=True)
    last_slice = count_field(allow_null=True)

    class Meta(SavedSerializer.Meta):
        fields = [*SavedSerializer.Meta.fields, "note", "created_at", "slice_count", "first_slice", "last_slice"]


class ReadingLayerSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    main = serializers.BooleanField(help_text="The scan is not finished without it.")
    is_truth = serializers.BooleanField(help_text="This reading holds the layer's ground truth.")
    finished = serializers.BooleanField()
    inherited = serializers.BooleanField(help_text="It shows another reading's ground truth, so far unchanged.")
    confirmed_slices = count_field()
    unreviewed = serializers.ListField(
        child=count_field(), help_text="The values of labels that were added after slices were confirmed."
    )


class TruthSerializer(serializers.Serializer):
    """For the readings of `Reading.objects.prefetch_related("layers")`."""

    is_truth = serializers.SerializerMethodField(
        help_text="It holds the ground truth of the project's first main layer. `layers` has that of each."
    )
    layers = serializers.SerializerMethodField(help_text="The project's layers, as this reading has them.")

    def get_is_truth(self, reading: Reading) -> bool:
        first = main_layers(reading.scan.project.layers)[0]
        return any(part.is_truth and part.layer_id == first.id for part in reading.layers.all())

    @extend_schema_field(ReadingLayerSerializer(many=True))
    def get_layers(self, reading: Reading) -> list[dict[str, Any]]:
        parts = {part.layer_id: part for part in reading.layers.all()}
        main = main_layers(reading.scan.project.layers)
        return [
            {
                "id": layer.id,
                "name": layer.name,
                "main": layer in main,
                "is_truth": (part := parts.get(layer.id, ReadingLayer())).is_truth,
                "finished": part.is_finished and part.own,
                "inherited": not part.own and bool(part.inherited),
                "confirmed_slices": len(part.reviewed_slices),
                "unreviewed": part.unreviewed,
            }
            for layer in reading.scan.project.layers
        ]


class ReadingSummarySerializer(TruthSerializer, serializers.ModelSerializer):
    """Needs the caller as `user` in its context."""

    reader: serializers.Field = serializers.StringRelatedField(allow_null=True)
    source = serializers.CharField()  # type: ignore[assignment]
    status = serializers.CharField(help_text="open or finished")
    mine = serializers.SerializerMethodField()

    class Meta:
        model = Reading
        fields = ["id", "reader", "mine", "source", "status", "head", "is_truth", "layers", "edited_at", "finished_at"]

    def get_mine(self, reading: Reading) -> bool:
        return reading.reader_id == self.context["user"].pk


class ReadingSerializer(ReadingSummarySerializer):
    ai_layers = serializers.ListField(child=serializers.CharField())
    seen = serializers.ListField(child=count_field())
    to_revisit = serializers.ListField(child=count_field())
    scan_status = serializers.CharField(source="scan.status")
    layers_revision = count_field(source="scan.project.layers_revision", help_text="Rises when the labels change.")
    proposal_pending = serializers.SerializerMethodField()
    proposal_delay = serializers.SerializerMethodField(help_text="Why an awaited proposal is not here yet.")
    awaited_layers = serializers.SerializerMethodField(
        help_text="Their empty slices cannot be confirmed until their proposal is taken or turned down."
    )
    cautions = serializers.SerializerMethodField(help_text="Reasons to distrust the proposals it started from.")

    class Meta(ReadingSummarySerializer.Meta):
        fields = [
            *ReadingSummarySerializer.Meta.fields,
            *("scan", "scan_status", "ai_layers", "seen", "to_revisit", "proposal_pending", "cautions", "work_seconds"),
            *("layers_revision", "awaited_layers", "proposal_delay"),
        ]

    def get_proposal_pending(self, reading: Reading) -> bool:
        return proposal_pending(reading)

    def get_proposal_delay(self, reading: Reading) -> str:
        return proposal_delay(reading)

    def get_awaited_layers(self, reading: Reading) -> list[str]:
        return [layer.name for layer in awaited_layers(reading, reading.awaited_layer_ids)]

    def get_cautions(self, reading: Reading) -> list[str]:
        return sorted(
            set(reading.proposals.filter(layer__retired=False).exclude(caution="").values_list("caution", flat=True))
        )


class WorkSpanSerializer(serializers.Serializer):
    span_id = serializers.UUIDField(help_text="Chosen by the sender; a span is sent again as it grows.")
    started_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField()
    strokes = count_field(default=0)
    clicks = count_field(default=0)
    contour_mm = serializers.FloatField(min_value=0, max_value=MAX_COUNT, default=0)


class ExclusionSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=500, allow_blank=True, help_text="An empty reason takes the scan back.")
