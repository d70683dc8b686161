"""Making an earlier export again from its manifest."""

import json
from pathlib import Path

from rest_framework import serializers

from annotator.api import IdField
from annotator.exports.manifest import Manifest
from annotator.exports.pinned_scans import is_of_first_release
from annotator.exports.writing import CASE_COLUMNS, CASE_TABLE
from annotator.projects.serializers import LayerSerializer
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.layers import IMAGES
from imaging.masks import MAX_LABEL
from imaging.writers.formats import FORMATS


class LayerEntrySerializer(serializers.Serializer):
    reading = IdField(required=False)
    revision = IdField(required=False)
    declared_absent = serializers.ListField(child=serializers.IntegerField(), required=False)
    assisted = serializers.BooleanField()


class StatedLayerSerializer(LayerSerializer):
    former_values = serializers.ListField(
        child=serializers.ListField(
            child=serializers.IntegerField(min_value=0, max_value=MAX_LABEL), min_length=2, max_length=2
        ),
        required=False,
    )


class ScanEntrySerializer(serializers.Serializer):
    name = serializers.CharField()
    checksum = serializers.CharField()
    patient = serializers.CharField()
    split = serializers.ChoiceField(Split.choices)
    site = serializers.CharField(allow_blank=True)
    diagnosis = serializers.CharField(allow_blank=True)
    complete = serializers.BooleanField()
    resampled = serializers.BooleanField()
    reading = IdField()
    revision = IdField()
    layers = serializers.DictField(child=LayerEntrySerializer(), allow_empty=False)
    layers_left_out = serializers.ListField(child=serializers.CharField(), required=False)


class ManifestSerializer(serializers.Serializer):
    """The parts of a manifest that the files are written from. The rest is carried over as it is."""

    contourloop = serializers.CharField()
    format = serializers.ChoiceField(list(FORMATS))
    layers = StatedLayerSerializer(many=True)
    left_out = serializers.DictField(child=serializers.IntegerField())
    scans = ScanEntrySerializer(many=True, allow_empty=False)
    files = serializers.DictField(child=serializers.CharField())


def read_manifest(path: Path) -> Manifest:
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not an export's manifest: it is not JSON.") from error
    parsed = ManifestSerializer(data=manifest)
    if not parsed.is_valid():
        raise InputError(f"{path} is not an export's manifest: it lacks a sound {', '.join(parsed.errors)}.")
    if unknown := {name for scan in manifest["scans"] for name in scan["layers"]} - {
        x["name"] for x in manifest["layers"]
    }:
        raise InputError(f"{path} is not an export's manifest: it does not describe the layer {min(unknown)}.")
    return manifest


def require_same_files(earlier: Manifest, again: Manifest) -> None:
    if differing := sorted({name for name, _ in earlier["files"].items() ^ again["files"].items()}):
        causes = _corrections(earlier, differing) if is_of_first_release(earlier) else []
        raise InputError(
            f"The export was written, but {len(differing)} of its files, starting with {differing[0]}, do not have the "
            f"manifest's checksums. ContourLoop {earlier['contourloop']} made it; another version may differ. "
            f"{' '.join(causes)}".strip()
        )


def _corrections(earlier: Manifest, differing: list[str]) -> list[str]:
    """Those of the first release's faults that would explain the difference, and are not written again."""
    rows = (scan[key] for scan in earlier["scans"] for key in ("name", *CASE_COLUMNS))
    causes = {
        f"{CASE_TABLE} now begins with a byte order mark, so that Excel shows its accents.": (
            CASE_TABLE in differing and not all(map(str.isascii, rows))
        ),
        "Resampled masks now have ignore, not background, as their padding, and rounded positions count as even.": (
            any(scan["resampled"] and scan["name"] in name for scan in earlier["scans"] for name in differing)
        ),
        "A CT imported with its identifiers kept no longer has the clinical series and instance UIDs.": (
            any(name.startswith(f"{IMAGES}/") and name.endswith(".dcm") for name in differing)
        ),
    }
    return [cause for cause, applies in causes.items() if applies]
