"""An iteration's outcome, as the API and the command line give it."""

from typing import Any

from rest_framework import serializers

from annotator.iterations.models import Iteration, ModelVersion
from annotator.projects.models import Project
from annotator.wording import counted


class ModelVersionSerializer(serializers.ModelSerializer):
    notes = serializers.ListField(source="record.notes", child=serializers.CharField())
    model = serializers.CharField(source="record.settings.architecture")
    steps = serializers.IntegerField(source="record.steps")
    seconds = serializers.FloatField(source="record.seconds")
    assisted = serializers.SerializerMethodField(help_text="Some validation truth was corrected from a proposal.")

    class Meta:
        model = ModelVersion
        fields = [
            "id",
            "layer",
            "model",
            "accepted",
            "active",
            "validation_dice",
            "previous_dice",
            "assisted",
            "steps",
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
    outcome = "in use" if version["active"] else "not in use" if version["accepted"] else "not used, since it is worse"
    if version["validation_dice"] is None:
        return f"{outcome}; no validation patient is confirmed, so there is no validation Dice."
    scores = f"validation Dice {version['validation_dice']:.3f}, against {version['previous_dice']:.3f} before"
    return f"{scores}{' (assisted)' if version['assisted'] else ''}; {outcome}."


def describe_choices(project: Project) -> str:
    return f"Chosen: {', '.join(f'{name} for {layer}' for layer, name in project.model_names.items())}."


def describe_iteration(iteration: Iteration) -> dict[str, Any]:
    described = dict(IterationSerializer(iteration).data)
    data = f"{counted(iteration.slices, 'slice')} of {counted(iteration.scans, 'scan')}"
    lines = [
        f"Iteration {iteration.number} {f'trained on {data}' if iteration.scans else 'is an imported model'}.",
        *(f"{each['layer'].capitalize()} ({each['model']}): {verdict(each)}" for each in described["versions"]),
        *dict.fromkeys(note for version in described["versions"] for note in version["notes"]),
    ]
    return described | {"summary": "\n".join(lines)}
