from rest_framework import serializers

from annotator.api import IdField
from annotator.projects.models import MAX_LAYERS
from annotator.scans.models import Scan, Split

MAX_SELECTED = 10_000


class FilterSerializer(serializers.Serializer):
    search = serializers.CharField(required=False, allow_blank=True, max_length=200)
    status = serializers.ChoiceField(Scan.Status.choices, required=False)
    split = serializers.ChoiceField(Split.choices, required=False)
    reader = IdField(required=False, help_text="Scans that this user holds or has finished; 0 for those of nobody.")


class ScanReaderSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    state = serializers.CharField(
        help_text="One of assigned, reserved, open, returned, finished, partly_finished, and draft: begun but not held."
    )
    seconds = serializers.FloatField(allow_null=True, help_text="Their measured contouring time, if any.")


class WorklistRowSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="scan.pk")
    name = serializers.CharField(source="scan.name")
    patient = serializers.CharField(source="scan.patient.name")
    patient_id = serializers.IntegerField(source="scan.patient_id")
    site = serializers.CharField(source="scan.site")
    split = serializers.CharField(source="scan.patient.split")
    status = serializers.CharField(source="scan.status")
    exclusion_reason = serializers.CharField(source="scan.exclusion_reason")
    slices = serializers.IntegerField(source="scan.slices")
    asked_slices = serializers.IntegerField(help_text="How many must be confirmed to finish.")
    confirmed_slices = serializers.IntegerField()
    proposal = serializers.CharField(help_text="One of ready, waiting and withheld.")
    reason = serializers.CharField(help_text="Why a new scan is, or is not, worth reading soon.")
    readers = ScanReaderSerializer(many=True)


class NextSerializer(serializers.Serializer):
    after = IdField(allow_null=True, default=None, help_text="The scan that is open now.")
    layers = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=MAX_LAYERS, help_text="Those that the reader keeps to."
    )
    ahead = serializers.BooleanField(
        default=False, help_text="Only to load it early. A reviewer or lead who does not hold `after` then gets none."
    )


class NextScanSerializer(serializers.Serializer):
    scan = serializers.IntegerField(allow_null=True)
    reason = serializers.CharField(help_text="Why there is none.")


class SelectionSerializer(serializers.Serializer):
    scans = serializers.ListField(child=IdField(), min_length=1, max_length=MAX_SELECTED)


class AssignSerializer(SelectionSerializer):
    readers = serializers.ListField(child=IdField(), max_length=10)


class AssignedSerializer(serializers.Serializer):
    summary = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField(), help_text="Scans left out, and work interrupted.")


class MoveToSplitSerializer(SelectionSerializer):
    split = serializers.ChoiceField(Split.choices)


class DeletionSerializer(serializers.Serializer):
    patients = serializers.ListField(child=serializers.CharField())
    scans = serializers.IntegerField(help_text="All of those patients' scans, whether named or not.")
    models = serializers.ListField(child=serializers.CharField(), help_text="Trained on them. These are kept.")
