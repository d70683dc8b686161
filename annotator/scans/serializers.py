from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotator.projects.serializers import ProjectSerializer
from annotator.scans.models import Scan

MAX_SLICES_AT_ONCE = 16


class GridSerializer(serializers.Serializer):
    """Voxel centres in LPS millimetres; see `imaging.grid.Grid`."""

    origins = serializers.ListField(child=serializers.ListField(child=serializers.FloatField()))
    slice_step = serializers.ListField(child=serializers.FloatField())
    row_step = serializers.ListField(child=serializers.FloatField())
    column_step = serializers.ListField(child=serializers.FloatField())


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
    held_out = serializers.BooleanField(source="is_held_out")
    asked_slices = serializers.ListField(child=serializers.IntegerField(), help_text="Confirm these to finish.")
    opening_slice = serializers.SerializerMethodField()
    series = serializers.SerializerMethodField(help_text="All the patient's scans, by date.")

    class Meta(SeriesSerializer.Meta):
        fields = [
            *SeriesSerializer.Meta.fields,
            *("project", "patient", "split", "shape", "grid", "calibrated", "measured", "exclusion_reason"),
            *("held_out", "unassisted", "asked_slices", "opening_slice", "series"),
        ]

    def get_opening_slice(self, scan: Scan) -> int:
        asked = scan.asked_slices
        return asked[0] if len(asked) < scan.slices else scan.slices // 2

    @extend_schema_field(SeriesSerializer(many=True))
    def get_series(self, scan: Scan) -> object:
        return SeriesSerializer(scan.patient.scans.defer("geometry").order_by("study_date", "pk"), many=True).data


class VoxelsQuerySerializer(serializers.Serializer):
    start = serializers.IntegerField(min_value=0)
    count = serializers.IntegerField(min_value=1, max_value=MAX_SLICES_AT_ONCE, default=1)
