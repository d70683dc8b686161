from collections import defaultdict
from statistics import fmean

from rest_framework import serializers

from annotator.annotation.models import Decision, Reading
from annotator.annotation.serializers import TruthSerializer, count_field
from annotator.review.methods import CONSENSUS_METHODS
from annotator.review.models import Agreement, Comment
from annotator.scans.models import Scan
from annotator.worklist.serializers import ScanReaderSerializer


class VerdictSerializer(serializers.Serializer):
    revision = count_field(help_text="The revision that the reviewer has looked at.")
    note = serializers.CharField(max_length=2000, allow_blank=True, default="")


class EndingSerializer(serializers.Serializer):
    end_readings = serializers.BooleanField(default=False, help_text="Finish the scan even if others still hold it.")


class ApprovalSerializer(VerdictSerializer, EndingSerializer):
    pass


class DecisionSerializer(serializers.ModelSerializer):
    reviewer: serializers.Field = serializers.StringRelatedField()

    class Meta:
        model = Decision
        fields = ["verdict", "revision", "layer_ids", "reviewer", "note", "created_at"]


class CommentSerializer(serializers.ModelSerializer):
    """Needs the caller as `user` in its context."""

    mine = serializers.SerializerMethodField()
    author: serializers.Field = serializers.StringRelatedField()
    point = serializers.ListField(child=count_field(), min_length=3, max_length=3, help_text="Slice, row and column.")

    class Meta:
        model = Comment
        read_only_fields = ["id", "resolved", "created_at"]
        fields = [*read_only_fields, "author", "mine", "text", "point", "request_id"]
        extra_kwargs = {"request_id": {"write_only": True}}

    def get_mine(self, comment: Comment) -> bool:
        return comment.author_id == self.context["user"].pk


class ResolvedSerializer(serializers.Serializer):
    resolved = serializers.BooleanField()


class ReviewSerializer(serializers.Serializer):
    scan_status = serializers.CharField()
    is_truth = serializers.BooleanField(help_text="It holds the ground truth of every layer that it has drawn.")
    finished_elsewhere = serializers.BooleanField(help_text="The scan is, in a main layer that is still open here.")
    blinded = serializers.BooleanField()
    decisions = DecisionSerializer(many=True)
    comments = CommentSerializer(many=True)
    taken_by = ScanReaderSerializer(many=True, help_text="The others who leave the caller no place on this scan.")
    still_reading = serializers.ListField(child=serializers.CharField(), help_text="Who holds the scan; for reviewers.")
    not_approvable = serializers.CharField(help_text="Why this reviewer may not approve it, if it is their own.")


class AgreementSerializer(serializers.ModelSerializer):
    first_reader = serializers.CharField(source="first.reader")
    second_reader = serializers.CharField(source="second.reader")
    layer = serializers.CharField(source="layer.name")

    class Meta:
        model = Agreement
        fields = ["first", "second", "first_reader", "second_reader", "layer", "dice", "kappa"]


class PairSerializer(serializers.Serializer):
    first_reader = serializers.CharField()
    second_reader = serializers.CharField()
    layer = serializers.CharField(source="layer__name")
    scans = serializers.IntegerField()
    dice = serializers.FloatField(source="mean_dice", allow_null=True)
    kappa = serializers.FloatField(source="mean_kappa", allow_null=True)


class ConsensusSerializer(EndingSerializer):
    method = serializers.ChoiceField(list(CONSENSUS_METHODS))


class ReviewFilterSerializer(serializers.Serializer):
    search = serializers.CharField(required=False, allow_blank=True, max_length=200)
    status = serializers.ChoiceField(Scan.Status.choices, default=Scan.Status.IN_REVIEW)


class FinishedReadingSerializer(TruthSerializer, serializers.ModelSerializer):
    name = serializers.SerializerMethodField()
    decisions = DecisionSerializer(many=True)

    class Meta:
        model = Reading
        fields = ["id", "name", "head", "is_truth", "layers", "finished_at", "decisions"]

    def get_name(self, reading: Reading) -> str:
        return str(reading.reader or reading.get_source_display())


class ReviewRowSerializer(serializers.ModelSerializer):
    readings = FinishedReadingSerializer(many=True)
    dice = serializers.SerializerMethodField(help_text="By layer, the mean over pairs of readers.")

    class Meta:
        model = Scan
        fields = ["id", "name", "readings", "dice"]

    def get_dice(self, scan: Scan) -> dict[str, float]:
        by_layer = defaultdict(list)
        for agreement in (agreement for reading in scan.readings.all() for agreement in reading.agreements.all()):
            if agreement.dice is not None:
                by_layer[agreement.layer.name].append(agreement.dice)
        return {layer: fmean(scores) for layer, scores in by_layer.items()}
