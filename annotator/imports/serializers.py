from typing import Any

from rest_framework import serializers

from annotator.imports import uploads
from annotator.imports.models import Import, Upload
from annotator.imports.redacting import redacted
from annotator.imports.sealing import unseal
from annotator.imports.uploads import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES
from annotator.jobs.api import JobSummarySerializer
from imaging.readers import picture_grids
from imaging.readers.found import PictureKind, PictureOptions
from imaging.volume import Modality


class UploadSerializer(serializers.ModelSerializer):
    part_bytes = serializers.SerializerMethodField()

    class Meta:
        model = Upload
        fields = ["id", "file_count", "size_bytes", "received_bytes", "part_bytes"]

    def get_part_bytes(self, upload: Upload) -> int:
        return uploads.PART_BYTES


class ImportSerializer(serializers.ModelSerializer):
    uploads = UploadSerializer(many=True)
    job = JobSummarySerializer(allow_null=True)
    plan = serializers.SerializerMethodField(help_text="What the check found, until the import is started.")
    started = serializers.SerializerMethodField()
    report = serializers.SerializerMethodField(help_text="What was imported, once it is done.")

    class Meta:
        model = Import
        fields = ["id", "uploads", "pictures", "job", "plan", "started", "report"]

    def get_plan(self, batch: Import) -> dict[str, Any] | None:
        return unseal(batch.plan) if batch.plan and batch.choices is None else None

    def get_report(self, batch: Import) -> dict[str, Any] | None:
        return redacted(unseal(batch.report), batch.project) if batch.report else None

    def get_started(self, batch: Import) -> bool:
        return batch.choices is not None


class ImportSummarySerializer(serializers.ModelSerializer):
    class Meta:
        model = Import
        fields = ["id", "touched_at"]


class UploadedFileSerializer(serializers.Serializer):
    path = serializers.CharField(max_length=1000, trim_whitespace=False)
    size = serializers.IntegerField(min_value=0, max_value=MAX_UPLOAD_BYTES)
    modified = serializers.IntegerField(default=0, help_text="Tells a changed file from the one whose upload began.")


class NewUploadSerializer(serializers.Serializer):
    files = serializers.ListField(child=UploadedFileSerializer(), min_length=1, max_length=MAX_UPLOAD_FILES)


class PicturesSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(list(map(str, PictureKind)), required=False)
    spacing_mm = serializers.ListField(child=serializers.FloatField(), required=False, max_length=3)
    origin_lps = serializers.ListField(child=serializers.FloatField(), required=False, max_length=3)
    hu_offset = serializers.FloatField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        picture_grids.check(PictureOptions(**attrs))
        return attrs


class SequenceRuleSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=64)
    sources = serializers.ListField(child=serializers.CharField(max_length=300), max_length=1000)


class SequenceChoiceSerializer(serializers.Serializer):
    rules = SequenceRuleSerializer(many=True, default=list, help_text="Masks are drawn on the first.")
    left_out = serializers.ListField(child=serializers.CharField(max_length=300), default=list, max_length=10_000)
    modality = serializers.ChoiceField(list(map(str, Modality)), allow_blank=True, default="")


class CheckSerializer(serializers.Serializer):
    sequences = SequenceChoiceSerializer(required=False, help_text="Left out, it stays as in the last check.")
    pictures = PicturesSerializer(default=dict)
    server_path = serializers.CharField(default="", max_length=4000, help_text="For administrators.")
    pairs = serializers.DictField(
        child=serializers.CharField(max_length=32),
        default=dict,
        help_text="For the `path` of any of the plan's `mask_files`, the `key` of one of its `targets`, or none.",
    )


class MaskChoiceSerializer(serializers.Serializer):
    group = serializers.CharField(max_length=2000, trim_whitespace=False)
    segment = serializers.CharField(max_length=2000, trim_whitespace=False)
    layer = serializers.CharField(max_length=32)
    value = serializers.IntegerField(min_value=-1, max_value=255, help_text="One of the plan's destinations.")


class ChoicesSerializer(serializers.Serializer):
    scans = serializers.ListField(child=serializers.CharField(max_length=16))
    masks = serializers.ListField(child=MaskChoiceSerializer(), default=list, help_text="Other segments are left out.")
    as_proposals = serializers.BooleanField(default=False)
    replace = serializers.BooleanField(
        allow_null=True,
        default=None,
        help_text="Whether masks take the place of what is confirmed already. If any would and this is null, nothing "
        "is imported, the plan lists them as `replacements`, and the import can be started again.",
    )
