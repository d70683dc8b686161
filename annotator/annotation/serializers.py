import base64
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotator.annotation.models import Reading, Revision
from annotator.annotation.readings import proposal_pending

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


class MarksSerializer(serializers.Serializer):
    revision = count_field()
    shape = serializers.ListField(child=count_field(), help_text="Slices, rows and columns.")
    layers = serializers.ListField(child=serializers.CharField())
    slices = SliceSerializer(many=True, help_text="Slices left out are unconfirmed background.")


class MarksQuerySerializer(serializers.Serializer):
    revision = count_field(required=False, help_text="By default the latest; 0 is the original proposal.")


class BasedOnSerializer(serializers.Serializer):
    based_on = count_field(help_text="The latest revision that the sender knows of.")


class SeenSerializer(BasedOnSerializer):
    seen = serializers.ListField(child=count_field(), default=list, help_text="Slices that have been on screen.")
    to_revisit = serializers.ListField(
        child=count_field(), default=list, help_text="Those seen only in part, or changed off screen since."
    )


class SaveSerializer(SeenSerializer):
    request_id = serializers.UUIDField(help_text="Chosen by the sender, so that a retry applies once.")
    follows = serializers.UUIDField(
        allow_null=True, default=None, help_text="The request that this one builds on, if its answer is not known yet."
    )
    note = serializers.CharField(max_length=200, allow_blank=True, default="")
    slices = serializers.ListField(child=SliceSerializer(), min_length=1)


class SavedSerializer(serializers.ModelSerializer):
    class Meta:
        model = Revision
        fields = ["number", "applied"]


class RevisionSerializer(SavedSerializer):
    slice_count = count_field()
    first_slice = count_field(allow_null=True)
    last_slice = count_field(allow_null=True)

    class Meta(SavedSerializer.Meta):
        fields = [*SavedSerializer.Meta.fields, "note", "created_at", "slice_count", "first_slice", "last_slice"]


class ReadingSummarySerializer(serializers.ModelSerializer):
    """Needs the caller as `user` in its context."""

    reader: serializers.Field = serializers.StringRelatedField(allow_null=True)
    source = serializers.CharField()  # type: ignore[assignment]
    status = serializers.CharField(help_text="open or finished")
    mine = serializers.SerializerMethodField()

    class Meta:
        model = Reading
        fields = ["id", "reader", "mine", "source", "status", "head", "is_truth", "edited_at", "finished_at"]

    def get_mine(self, reading: Reading) -> bool:
        return reading.reader_id == self.context["user"].pk


class ReadingSerializer(ReadingSummarySerializer):
    ai_layers = serializers.ListField(child=serializers.CharField())
    seen = serializers.ListField(child=count_field())
    to_revisit = serializers.ListField(child=count_field())
    proposal_pending = serializers.SerializerMethodField()
    cautions = serializers.SerializerMethodField(help_text="Reasons to distrust the proposals it started from.")

    class Meta(ReadingSummarySerializer.Meta):
        fields = [
            *ReadingSummarySerializer.Meta.fields,
            *("scan", "ai_layers", "seen", "to_revisit", "proposal_pending", "cautions", "work_seconds"),
        ]

    def get_proposal_pending(self, reading: Reading) -> bool:
        return proposal_pending(reading)

    def get_cautions(self, reading: Reading) -> list[str]:
        return sorted(set(reading.proposals.exclude(caution="").values_list("caution", flat=True)))


class WorkSpanSerializer(serializers.Serializer):
    span_id = serializers.UUIDField(help_text="Chosen by the sender; a span is sent again as it grows.")
    started_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField()
    strokes = count_field(default=0)
    clicks = count_field(default=0)
    contour_mm = serializers.FloatField(min_value=0, max_value=MAX_COUNT, default=0)


class ExclusionSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=500, allow_blank=True, help_text="An empty reason takes the scan back.")
