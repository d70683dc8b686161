from rest_framework import serializers

from annotator.annotation.serializers import PackedSliceField, SliceSerializer, count_field
from imaging.masks import MAX_LABEL
from models_zoo.prompts.gestures import MAX_POINTS, Gesture

MAX_EARLIER_GESTURES = 20


class GestureSerializer(serializers.Serializer):
    gesture = serializers.ChoiceField(choices=[gesture.value for gesture in Gesture])
    points = serializers.ListField(
        child=serializers.ListField(child=count_field(), min_length=2, max_length=2),
        min_length=1,
        max_length=MAX_POINTS,
        help_text="[row, column] voxels: one for a click, the path of a scribble, two opposite corners of a box.",
    )
    add = serializers.BooleanField(default=True, help_text="False removes the label instead.")
    label = serializers.IntegerField(min_value=1, max_value=MAX_LABEL)  # type: ignore[assignment]


class LabelsSerializer(serializers.Serializer):
    index = count_field(help_text="The slice.")
    labels = PackedSliceField(help_text="A zlib stream of one label a voxel.")


class RefinementSerializer(GestureSerializer, LabelsSerializer):
    earlier = serializers.ListField(
        child=GestureSerializer(),
        max_length=MAX_EARLIER_GESTURES,
        default=list,
        help_text="The gestures that led to these labels, oldest first, so that the answer does not undo them.",
    )


class HelpStatusSerializer(serializers.Serializer):
    withheld = serializers.CharField(help_text="Why the layer gets no AI help; empty if it does.")
    gestures_off = serializers.CharField(help_text="Why gestures cannot be answered now; empty if they can.")
    learning_off = serializers.CharField(help_text="Why there is no new advice; empty if all is well.")
    asked = count_field(help_text="How many times advice has been asked for.")
    answered = count_field(help_text="The last of those that the advice answers.")


class PlaceSerializer(serializers.Serializer):
    index = count_field(help_text="The slice.")
    row = serializers.FloatField(help_text="The centre of a box, in voxels.")
    column = serializers.FloatField()
    rows = count_field(help_text="Its size.")
    columns = count_field()


class AdviceSerializer(serializers.Serializer):
    revision = count_field(help_text="The revision it was worked out from.")
    slices = LabelsSerializer(many=True, help_text="Better proposals, for untouched slices only.")
    places = PlaceSerializer(many=True, help_text="Where a correction is expected to gain most, best first.")
    doubt = serializers.ListField(child=serializers.FloatField(), help_text="For each slice, from 0 to 1.")
    dice = serializers.FloatField(
        allow_null=True,
        help_text="Estimated, once the better proposals are taken. Null unless a model made the proposal.",
    )


class LateProposalSerializer(serializers.Serializer):
    slices = SliceSerializer(many=True, help_text="Slices left out are background.")
