from typing import Any

from rest_framework import serializers

from annotator.annotation.serializers import PackedSliceField, SliceSerializer, count_field
from imaging.masks import MAX_LABEL
from models_zoo.prompts.gestures import MAX_POINTS, Gesture

MAX_EARLIER_GESTURES = 20
DRAWN = "drawn"
GESTURES = [gesture.value for gesture in Gesture]
OBJECT_GESTURES = [*GESTURES, DRAWN]


def axis_field() -> serializers.IntegerField:
    help_text = "The axis of the scan that `index` counts along: 0 for the stored slices, 1 or 2 for a reformat."
    return serializers.IntegerField(min_value=0, max_value=2, default=0, help_text=help_text)


def pairs_field(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.ListField(child=count_field(), min_length=2, max_length=2), **options
    )


class GestureSerializer(serializers.Serializer):
    gesture = serializers.ChoiceField(choices=GESTURES)
    points = pairs_field(
        min_length=1,
        max_length=MAX_POINTS,
        help_text="[row, column] voxels: a click, the path of a scribble or lasso, or two opposite corners of a box.",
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
    axis = axis_field()
    or_object = serializers.BooleanField(
        default=False, help_text="Decide whether it means a whole object, whose slice may then be left unchanged."
    )


class RefinedSerializer(LabelsSerializer):
    object_label = serializers.IntegerField(
        allow_null=True,
        help_text="If not null, the gesture means a whole object: send it to `objects/` with this label.",
    )


class ObjectGestureSerializer(GestureSerializer):
    gesture = serializers.ChoiceField(
        choices=OBJECT_GESTURES,
        help_text="`drawn` has no points, and carries the slice's own outline of the label.",
    )
    points = pairs_field(max_length=MAX_POINTS, default=list)
    axis = axis_field()
    index = count_field(help_text="The slice.")


class ObjectRequestSerializer(ObjectGestureSerializer):
    revision = count_field(help_text="The saved marks that the gesture was made on.")
    sequence = count_field(default=0, help_text="The one that the reader sees, counted from 0.")
    box = pairs_field(
        min_length=3, max_length=3, allow_null=True, default=None, help_text="That of the object to refine, if any."
    )
    earlier = serializers.ListField(
        child=ObjectGestureSerializer(),
        max_length=MAX_EARLIER_GESTURES,
        default=list,
        help_text="The gestures that made that object, oldest first.",
    )
    step = count_field(default=0, help_text="That of the last answer to this same request; 0 to begin.")


class ObjectSerializer(serializers.Serializer):
    step = count_field()
    done = serializers.BooleanField(help_text="If not, ask again with this `step`.")
    cut_short = serializers.BooleanField(help_text="The object was too long to be followed to its ends.")
    slices = LabelsSerializer(many=True, help_text="Stored slices, with 1 where the gesture adds or removes its label.")
    replaces = serializers.BooleanField(help_text="Slices left out hold no change. Otherwise they are as last sent.")
    box = pairs_field(allow_null=True, help_text="The object's first and after-last slice, row and column.")


class HelpStatusSerializer(serializers.Serializer):
    withheld = serializers.CharField(help_text="Why the layer gets no AI help; empty if it does.")
    gestures_off = serializers.CharField(help_text="Why gestures cannot be answered now; empty if they can.")
    objects_off = serializers.CharField(help_text="Why a gesture adds on one slice only; empty if it adds in 3D.")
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
