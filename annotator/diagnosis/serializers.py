from typing import Any

from rest_framework import serializers

from annotator.api import IdField
from annotator.diagnosis.labelling import MAX_CLASSES
from annotator.diagnosis.models import MAX_CLASS_NAME, Burden, Call, Classifier, HeatMap, Suggestion
from annotator.scans.models import Scan
from imaging.burden.severity import LOBES

MAX_RECIPES = 40


class ScanClassSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=MAX_CLASS_NAME)
    hint = serializers.CharField(max_length=200, allow_blank=True, default="")
    positive = serializers.BooleanField(default=False, help_text="Its probability counts towards the risk.")
    learned = serializers.BooleanField(default=True)


class ClassListSerializer(serializers.Serializer):
    classes = serializers.ListField(child=ScanClassSerializer(), max_length=MAX_CLASSES)


class ClassifierSerializer(serializers.ModelSerializer):
    title = serializers.CharField()
    positive = serializers.ListField(child=serializers.IntegerField(), source="positive_now")
    caveat = serializers.CharField()

    class Meta:
        model = Classifier
        fields = ["title", "classes", "positive", "auc", "border_auc", "caveat", "report", "created_at"]


class DiagnosisOverviewSerializer(ClassListSerializer):
    labelled = serializers.DictField(child=serializers.IntegerField(), help_text="How many scans have each class.")
    in_table = serializers.ListField(child=serializers.CharField(), help_text="The case tables' diagnoses.")
    classifier = ClassifierSerializer(allow_null=True)


class ClassifierOrderSerializer(serializers.Serializer):
    recipes = serializers.ListField(
        child=serializers.CharField(max_length=60), required=False, min_length=1, max_length=MAX_RECIPES
    )
    folds = serializers.ChoiceField([5, 10], default=5)
    league = serializers.BooleanField(default=False, help_text="Also try every texture descriptor.")
    mirror = serializers.BooleanField(default=False, help_text="Also train on mirrored pictures.")
    outside = IdField(required=False, allow_null=True, help_text="Another project of yours, to test on.")


class CallInputSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=MAX_CLASS_NAME)


class CallSerializer(serializers.ModelSerializer):
    class Meta:
        model = Call
        fields = ["first", "final", "asked"]


class SeveritySerializer(serializers.Serializer):
    lobes = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=5, allow_null=True),
        min_length=len(LOBES),
        max_length=len(LOBES),
        help_text=", ".join(LOBES),
    )


class LobeScoreSerializer(serializers.Serializer):
    lobe = serializers.IntegerField(min_value=0, max_value=len(LOBES) - 1, help_text=f"From 0: {', '.join(LOBES)}")
    score = serializers.IntegerField(min_value=0, max_value=5, allow_null=True)


class SuggestionOrderSerializer(serializers.Serializer):
    index = IdField(required=False, help_text="The slice to make a heat map of.")


class HeatMapSerializer(serializers.ModelSerializer):
    class Meta:
        model = HeatMap
        fields = ["index", "probabilities", "method", "heat"]


class SuggestionSerializer(serializers.ModelSerializer):
    classifier = ClassifierSerializer()
    risk = serializers.FloatField()
    level = serializers.CharField()
    standing = serializers.CharField(source="get_standing_display")
    similar = serializers.SerializerMethodField()

    class Meta:
        model = Suggestion
        fields = ["classifier", "probabilities", "slices", "risk", "level", "standing", "similar"]

    def get_similar(self, suggestion: Suggestion) -> list[dict[str, Any]]:
        """Only a lead learns which scans they are, since a class gives away the reference diagnosis."""
        cases = suggestion.similar or []
        names = dict(Scan.objects.filter(pk__in=[case["scan"] for case in cases]).values_list("pk", "name"))
        hidden = {} if self.context.get("is_lead") else {"scan": None, "name": "Another patient"}
        return [case | {"name": names[case["scan"]]} | hidden for case in cases if case["scan"] in names]


class ScanDiagnosisSerializer(ClassListSerializer, SeveritySerializer):
    lobe_names = serializers.ListField(child=serializers.CharField())
    call = CallSerializer(allow_null=True)
    no_suggestion = serializers.CharField(help_text="Why none can be had, if so.")
    no_heat_map = serializers.CharField()
    has_lung_lesions = serializers.BooleanField(help_text="The severity score and the chest's measures apply.")
    suggestion = SuggestionSerializer(allow_null=True, help_text="Null until the user has called and asked.")
    heat_maps = HeatMapSerializer(many=True)


class LabelVolumeSerializer(serializers.Serializer):
    layer = serializers.CharField(source="layer.name")
    name = serializers.CharField(source="label.name")
    ml = serializers.FloatField(allow_null=True, help_text="Null for a single picture, or without a voxel size.")
    confirmed = serializers.BooleanField(help_text="Every voxel of its layer is confirmed and sure.")


class BurdenSerializer(serializers.ModelSerializer):
    caution = serializers.CharField()
    labels = LabelVolumeSerializer(many=True)

    class Meta:
        model = Burden
        fields = ["confirmed", "lungs_confirmed", "caution", "labels", "figures", "surfaces"]


class ReadingBurdenSerializer(serializers.Serializer):
    burden = BurdenSerializer(allow_null=True, help_text="Null unless the masks as they are now have been measured.")
    titles = serializers.DictField(child=serializers.CharField())
