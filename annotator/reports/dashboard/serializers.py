from rest_framework import serializers

from annotator.iterations.summary import InUseSerializer
from annotator.reports.dashboard.behind import Chart
from annotator.scans.models import Scan
from imaging.masks import MAX_LABEL

MAX_INTEGER = 2**31 - 1


def points_field() -> serializers.ListField:
    return serializers.ListField(child=serializers.ListField(child=serializers.FloatField()))


class LayerQuery(serializers.Serializer):
    layer = serializers.CharField(required=False, help_text="By default the first main layer.")


class DashboardQuery(LayerQuery):
    goodness_of_fit = serializers.BooleanField(
        default=True, help_text="False leaves out the fits' three test statistics, which are slow the first time."
    )


class OverlayQuery(serializers.Serializer):
    layer = serializers.CharField()
    slice = serializers.IntegerField(min_value=0)


class BehindQuery(LayerQuery):
    chart = serializers.ChoiceField([chart.value for chart in Chart])
    iteration = serializers.IntegerField(required=False, min_value=0, max_value=MAX_INTEGER)
    method = serializers.CharField(required=False, allow_blank=True, help_text="With iteration 0: a column's method.")
    label = serializers.IntegerField(required=False, min_value=0, max_value=MAX_LABEL)  # type: ignore[assignment]
    reader = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    site = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    status = serializers.ChoiceField(Scan.Status.choices, required=False)


class BaselineSerializer(serializers.Serializer):
    scans = serializers.IntegerField(min_value=1, max_value=100)


class ChartScanSerializer(serializers.Serializer):
    scan = serializers.IntegerField(source="scan_number")
    name = serializers.CharField(source="scan_name")
    site = serializers.CharField(source="scan_site")
    reading = serializers.IntegerField(source="reading_number", allow_null=True)
    reader = serializers.CharField(source="reader_name", allow_null=True)
    slice = serializers.IntegerField(allow_null=True)
    value = serializers.FloatField(allow_null=True, help_text="The Dice or the effort that the chart shows.")


class SpreadSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    mean = serializers.FloatField()
    sd = serializers.FloatField(allow_null=True)


class ValidationDiceSerializer(serializers.Serializer):
    dice = SpreadSerializer(help_text="Over validation patients: the latest of what is in use, else as first measured.")
    assisted = serializers.BooleanField()
    accepted = serializers.BooleanField()


class IterationColumnSerializer(serializers.Serializer):
    number = serializers.IntegerField(help_text="0 is a classical method, or no proposal.")
    method = serializers.CharField(help_text="Empty unless it is a classical method.")
    title = serializers.CharField()
    in_use = serializers.BooleanField()
    accepted = serializers.BooleanField(allow_null=True, help_text="Null unless it is a model of this layer.")
    scans = serializers.IntegerField()
    slices = serializers.IntegerField()
    effort = serializers.DictField(child=SpreadSerializer())
    validation = ValidationDiceSerializer(allow_null=True)
    proposals = SpreadSerializer(allow_null=True, help_text="Assisted Dice against the final masks.")


class DiceGroupSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    dice = SpreadSerializer(help_text="Assisted Dice against the final masks.")


class LossCurveSerializer(serializers.Serializer):
    iteration = serializers.IntegerField()
    points = points_field()


class StatusCountSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    scans = serializers.IntegerField()


class ProjectProgressSerializer(serializers.Serializer):
    statuses = StatusCountSerializer(many=True)
    baseline_picked = serializers.IntegerField()
    baseline_waiting = serializers.IntegerField()


class FitSerializer(serializers.Serializer):
    name = serializers.CharField()
    parameters = serializers.DictField(child=serializers.FloatField())
    aic = serializers.FloatField()
    bic = serializers.FloatField()
    kolmogorov_smirnov = serializers.FloatField(required=False)
    cramer_von_mises = serializers.FloatField(required=False)
    anderson_darling = serializers.FloatField(required=False)


class ForecastSerializer(serializers.Serializer):
    readings_left = serializers.IntegerField()
    sampled_scans_left = serializers.IntegerField()
    timed_scans_needed = serializers.IntegerField()
    minutes = serializers.ListField(child=serializers.FloatField(), help_text="The times that were fitted, sorted.")
    fits = FitSerializer(many=True, help_text="The better one first.")
    curves = serializers.ListField(child=points_field(), help_text="Each fit's cumulative distribution.")
    minutes_left = serializers.ListField(
        child=serializers.FloatField(), allow_null=True, help_text="Low, expected and high, for a 95% interval."
    )


class DashboardSerializer(serializers.Serializer):
    layer = serializers.CharField()
    simulated = serializers.BooleanField()
    own_scores_only = serializers.BooleanField()
    in_use = InUseSerializer()
    made_elsewhere = serializers.IntegerField(help_text="Timed readings whose layer began from another's mask.")
    unassisted = serializers.DictField(child=SpreadSerializer())
    iterations = IterationColumnSerializer(many=True)
    by_label = DiceGroupSerializer(many=True)
    by_reader = DiceGroupSerializer(many=True)
    by_site = DiceGroupSerializer(many=True)
    worst = ChartScanSerializer(many=True)
    losses = LossCurveSerializer(many=True)
    progress = ProjectProgressSerializer()
    forecast = ForecastSerializer()
