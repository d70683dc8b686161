"""An iteration's outcome, as the API and the command line give it."""

from typing import Any

from django.template.defaultfilters import pluralize
from rest_framework import serializers

from annotator.iterations.models import Iteration, ModelVersion


class ModelVersionSerializer(serializers.ModelSerializer):
    notes = serializers.ListField(source="record.notes", child=serializers.CharField())
    seconds = serializers.FloatField(source="record.seconds")
    assisted = serializers.SerializerMethodField(help_text="Some validation truth was corrected from a proposal.")

    class Meta:
        model = ModelVersion
        fields = [
            "id",
            "layer",
            "accepted",
            "active",
            "validation_dice",
            "previous_dice",
            "assisted",
            "seconds",
            "notes",
        ]

    def get_assisted(self, version: ModelVersion) -> bool:
        return any(score.assisted for score in version.scores.all())


class IterationSerializer(serializers.ModelSerializer):
    versions = ModelVersionSerializer(many=True)

    class Meta:
        model = Iteration
        fields = ["number", "scans", "slices", "finished_at", "versions"]


def verdict(version: dict[str, Any]) -> str:
    if version["validation_dice"] is None:
        return "in use; no validation patient is confirmed, so there is no validation Dice."
    scores = f"validation Dice {version['validation_dice']:.3f}, against {version['previous_dice']:.3f} before"
    outcome = "in use" if version["accepted"] else "not used, since it is worse"
    return f"{scores}{' (assisted)' if version['assisted'] else ''}; {outcome}."


def describe_iteration(iteration: Iteration) -> dict[str, Any]:
    described = dict(IterationSerializer(iteration).data)
    lines = [
        f"Iteration {iteration.number} trained on {iteration.slices} slice{pluralize(iteration.slices)}"
        f" of {iteration.scans} scan{pluralize(iteration.scans)}.",
        *(f"{version['layer'].capitalize()}: {verdict(version)}" for version in described["versions"]),
        *dict.fromkeys(note for version in described["versions"] for note in version["notes"]),
    ]
    return described | {"summary": "\n".join(lines)}
