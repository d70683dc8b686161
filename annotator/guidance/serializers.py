from rest_framework import serializers

from active_learning.selection.stopping import Standing
from annotator.api import IdField
from annotator.guidance.models import Finding, Policy, Region
from annotator.guidance.outcomes import Outcome
from imaging.recipes import LUNG_LESION_RECIPE

KINDS = ["tissue", "lesion", "border", "suspect"]


class PolicySerializer(serializers.ModelSerializer):
    target_dice = serializers.FloatField(
        min_value=0.01, max_value=1, allow_null=True, required=False, help_text="The layer's own."
    )

    class Meta:
        model = Policy
        fields = ["selector", "target_dice"]


class TargetSerializer(serializers.Serializer):
    standing = serializers.ChoiceField([state.value for state in Standing])
    summary = serializers.CharField()
    dice = serializers.FloatField(allow_null=True)
    iteration = serializers.IntegerField(allow_null=True, help_text="That trained the model in use.")
    accepted_by = serializers.CharField(allow_null=True)


class NodeSerializer(serializers.Serializer):
    name = serializers.CharField()
    parent = serializers.CharField(allow_null=True)  # type: ignore[assignment]
    title = serializers.CharField(allow_null=True, help_text="Null for a hidden node.")
    observed = serializers.BooleanField(help_text="An SVM observes this concept.")


class BicSerializer(serializers.Serializer):
    iteration = serializers.IntegerField()
    rows = serializers.IntegerField()
    start = serializers.FloatField(help_text="Of the lexicon's own tree.")
    learned = serializers.FloatField()
    changes = serializers.IntegerField(help_text="How many the search accepted.")


class NetworkSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="Either errors or findings.")
    nodes = NodeSerializer(many=True)
    bics = BicSerializer(many=True)


class LearningSerializer(serializers.Serializer):
    layer = serializers.CharField()
    layers = serializers.ListField(child=serializers.CharField(), help_text="All the main layers.")
    policy = PolicySerializer()
    ranking = serializers.CharField(help_text="What sets the order of scans and regions, and why.")
    target = TargetSerializer()
    networks = NetworkSerializer(many=True)


class RegionSerializer(serializers.ModelSerializer):
    """Needs `outcomes` in its context."""

    scan = serializers.IntegerField(source="assessment.scan_id")
    scan_name = serializers.CharField(source="assessment.scan.name")
    layer = serializers.CharField(source="assessment.layer.name")
    in_lungs = serializers.SerializerMethodField(help_text="The layer has the recipe of lung lesions.")
    slice = serializers.IntegerField(source="figures.slice_index")
    box = serializers.ListField(
        source="figures.box", child=serializers.IntegerField(), help_text="Top, left, bottom, right."
    )
    kind = serializers.SerializerMethodField(
        help_text=f"One of {', '.join(KINDS)}. In the lungs, tissue is called lung."
    )
    wrong = serializers.FloatField(
        source="figures.wrong", help_text="The probability that part of it needs correction."
    )
    calibrated = serializers.BooleanField(source="assessment.calibrated", help_text="If false, `wrong` is only a rank.")
    certainty = serializers.FloatField(source="explanation.certainty")
    local_consistency = serializers.FloatField(source="explanation.local_consistency", allow_null=True)
    missed = serializers.FloatField(source="explanation.missed", allow_null=True)
    overdrawn = serializers.FloatField(source="explanation.overdrawn", allow_null=True)
    diseased = serializers.FloatField(source="explanation.diseased", allow_null=True)
    outcome = serializers.SerializerMethodField(help_text=f"One of {', '.join(Outcome)}.")

    class Meta:
        model = Region
        fields = [
            *(
                "id",
                "scan",
                "scan_name",
                "layer",
                "in_lungs",
                "slice",
                "box",
                "kind",
                "wrong",
                "calibrated",
                "certainty",
            ),
            *("local_consistency", "missed", "overdrawn", "diseased", "position", "outcome"),
        ]

    def get_outcome(self, region: Region) -> str:
        return self.context["outcomes"][region.pk]

    def get_kind(self, region: Region) -> str:
        kind = region.figures["kind"]
        return "lung" if kind == 0 and self.get_in_lungs(region) else KINDS[kind]

    def get_in_lungs(self, region: Region) -> bool:
        return region.assessment.layer.recipe == LUNG_LESION_RECIPE.name


class RegionsSerializer(serializers.Serializer):
    ranking = serializers.CharField()
    regions = RegionSerializer(many=True)


class AfterRegionSerializer(serializers.Serializer):
    after = IdField(allow_null=True, default=None, help_text="The region just confirmed or skipped.")


class NextRegionSerializer(serializers.Serializer):
    region = RegionSerializer(allow_null=True)


class SimilarRegionSerializer(serializers.Serializer):
    scan = serializers.IntegerField()
    name = serializers.CharField()
    reading = serializers.IntegerField()
    slice = serializers.IntegerField()
    picture = serializers.CharField(help_text="A PNG data address, with the confirmed outlines.")
    labels = serializers.ListField(child=serializers.CharField())
    findings = serializers.ListField(child=serializers.CharField())
    readers = serializers.IntegerField(help_text="People who finished the scan independently.")
    agreement = serializers.FloatField(allow_null=True, help_text="Their mean Dice in the region.")
    details = serializers.ListField(child=serializers.CharField())


class SimilarRegionsSerializer(serializers.Serializer):
    notice = serializers.CharField(allow_blank=True)
    regions = SimilarRegionSerializer(many=True)


class ConceptSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    question = serializers.CharField()
    states = serializers.ListField(child=serializers.CharField())


class FindingSerializer(serializers.ModelSerializer):
    layer = serializers.CharField(source="layer.name")

    class Meta:
        model = Finding
        fields = ["id", "layer", "slice_index", "row", "column", "answered", "inferred", "question"]


class FindingsSerializer(serializers.Serializer):
    concepts = ConceptSerializer(many=True)
    findings = FindingSerializer(many=True)


class LesionPointSerializer(serializers.Serializer):
    slice_index = IdField()
    row = IdField()
    column = IdField()


class AnswersSerializer(serializers.Serializer):
    answers = serializers.DictField(child=serializers.CharField(allow_null=True), help_text="Null takes one back.")
