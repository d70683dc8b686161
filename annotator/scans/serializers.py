from dataclasses import replace

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotator.projects.serializers import ProjectSerializer
from annotator.scans.models import Scan
from annotator.scans.reading import DamagedScan
from imaging.intensities import automatic_window
from imaging.layout import Plane
from imaging.volume import Modality

MAX_SLICES_AT_ONCE = 16


class GridSerializer(serializers.Serializer):
    """Voxel centres in LPS millimetres; see `imaging.grid.Grid`."""

    origins = serializers.ListField(child=serializers.ListField(child=serializers.FloatField()))
    slice_step = serializers.ListField(child=serializers.FloatField())
    row_step = serializers.ListField(child=serializers.FloatField())
    column_step = serializers.ListField(child=serializers.FloatField())


class SequenceSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="Empty in a project of one CT series a scan.")
    modality = serializers.ChoiceField(list(Modality))
    unit = serializers.CharField(help_text="HU, or empty.")
    slope = serializers.FloatField(help_text="A value is the integer sent, times the slope, plus the intercept.")
    intercept = serializers.FloatField()
    window = serializers.ListField(child=serializers.FloatField(), help_text="The values to show as black and white.")


class SeriesSerializer(serializers.ModelSerializer):
    class Meta:
        model = Scan
        fields = ["id", "name", "description", "study_date", "slices"]


class ScanSerializer(SeriesSerializer):
    project = ProjectSerializer()
    patient = serializers.CharField(source="patient.name")
    split = serializers.CharField(source="patient.split")
    shape = serializers.ListField(source="grid.shape", child=serializers.IntegerField())
    grid = GridSerializer(source="geometry")
    plane = serializers.ChoiceField(list(Plane), help_text="The plane of the slices that are edited and confirmed.")
    sequences = serializers.SerializerMethodField()
    held_out = serializers.BooleanField(source="is_held_out")
    asked_slices = serializers.ListField(child=serializers.IntegerField(), help_text="Confirm these to finish.")
    opening_slice = serializers.SerializerMethodField()
    series = serializers.SerializerMethodField(help_text="All the patient's scans, by date.")

    class Meta(SeriesSerializer.Meta):
        fields = [
            *SeriesSerializer.Meta.fields,
            *("project", "patient", "split", "shape", "grid", "calibrated", "measured", "exclusion_reason"),
            *("held_out", "unassisted", "asked_slices", "opening_slice", "series", "plane", "sequences"),
        ]

    def get_opening_slice(self, scan: Scan) -> int:
        asked = scan.asked_slices
        return asked[0] if len(asked) < scan.slices else scan.slices // 2

    @extend_schema_field(SequenceSerializer(many=True))
    def get_sequences(self, scan: Scan) -> object:
        sequences = [each if each.window else replace(each, window=_middle_window(scan)) for each in scan.sequences]
        return SequenceSerializer(sequences, many=True).data

    @extend_schema_field(SeriesSerializer(many=True))
    def get_series(self, scan: Scan) -> object:
        return SeriesSerializer(scan.patient.scans.defer("geometry").order_by("study_date", "pk"), many=True).data


def _middle_window(scan: Scan) -> tuple[float, float]:
    """For a scan that was stored without a window. The request for its voxels reports any damage."""
    try:
        return automatic_window(scan.volume(at_once=True).voxels[scan.slices // 2][None])
    except DamagedScan:
        return 0, 1


class VoxelsQuerySerializer(serializers.Serializer):
    sequence = serializers.IntegerField(min_value=0, default=0, help_text="Its place in the scan's `sequences`.")
    start = serializers.IntegerField(min_value=0)
    count = serializers.IntegerField(min_value=1, max_value=MAX_SLICES_AT_ONCE, default=1)
