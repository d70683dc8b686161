"""An iteration's outcome, as the API and the command line give it."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from annotator.iterations.in_use import InUse, in_use
from annotator.iterations.models import Iteration, ModelVersion
from annotator.iterations.validation import figures_in_use
from annotator.projects.models import Project
from annotator.wording import counted
from models_zoo.networks.recipe_words import describe_recipe
from models_zoo.networks.settings import Settings


class ModelVersionSerializer(serializers.ModelSerializer):
    layer = serializers.CharField(source="layer.name")
    validation_dice = serializers.FloatField(allow_null=True, help_text="On the validation patients of its iteration.")
    previous_dice = serializers.FloatField(allow_null=True, help_text="Of what was in use then, on the same patients.")
    verdict = serializers.CharField(
        source="record.verdict", default="", help_text="What else decided whether it is used."
    )
    scans = serializers.IntegerField(source="record.scans")
    slices = serializers.IntegerField(source="record.slices")
    total_steps = serializers.SerializerMethodField(help_text="With those of the versions that it continued.")
    notes = serializers.ListField(source="record.notes", child=serializers.CharField())
    model = serializers.CharField(source="record.settings.architecture")
    steps = serializers.IntegerField(source="record.steps")
    seconds = serializers.FloatField(source="record.seconds")
    device = serializers.CharField(source="record.device", default="", help_text="What it was trained on.")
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
            "verdict",
            "scans",
            "slices",
            "steps",
            "total_steps",
            "seconds",
            "device",
            "notes",
        ]

    def get_total_steps(self, version: ModelVersion) -> int:
        return version.record.get("total_steps", version.record["steps"])

    def get_assisted(self, version: ModelVersion) -> bool:
        return any(score.assisted for score in version.scores.all())


class IterationSerializer(serializers.ModelSerializer):
    versions = ModelVersionSerializer(many=True)

    class Meta:
        model = Iteration
        fields = ["number", "scans", "slices", "finished_at", "versions"]


class InUseSerializer(serializers.Serializer):
    layer = serializers.CharField()
    title = serializers.CharField()
    iteration = serializers.IntegerField(allow_null=True, help_text="Null unless it is a model.")
    method = serializers.CharField(help_text="Empty unless it is a classical method.")
    dice = serializers.FloatField(allow_null=True, help_text="The latest validation Dice; null until it is measured.")
    label_dice = serializers.DictField(child=serializers.FloatField())
    patients = serializers.IntegerField()
    assisted = serializers.BooleanField()
    recipe = serializers.DictField(
        child=serializers.CharField(), help_text="How a model sees scans and was trained, in words, by heading."
    )


def iterations_of(project: Project) -> QuerySet[Iteration]:
    return project.iterations.prefetch_related("versions__scores", "versions__layer")


def recipe_of(used: InUse) -> dict[str, str]:
    if used.version is None:
        return {}
    names = {label.value: label.name for label in used.layer.labels}
    return describe_recipe(Settings.from_json(used.version.record["settings"]), names)


def describe_in_use(project: Project) -> list[dict[str, Any]]:
    proposers = in_use(project)
    figures = figures_in_use(project, proposers)
    unmeasured: dict[str, Any] = {"dice": None, "label_dice": {}, "patients": 0, "assisted": False}
    return [
        {
            "layer": name,
            "title": used.title,
            "iteration": used.version.iteration.number if used.version else None,
            "method": used.method,
            "recipe": recipe_of(used),
            **({key: getattr(figures[name], key) for key in unmeasured} if name in figures else unmeasured),
        }
        for name, used in proposers.items()
    ]


def verdict(version: dict[str, Any]) -> str:
    outcome = (
        "in use" if version["active"] else "not in use" if version["accepted"] else "not used, since it is no better"
    )
    if version["validation_dice"] is None:
        brief = "in use" if version["active"] else "not in use"
        return (
            f"{brief}; no validation patient is confirmed, so there is no validation Dice. {version['verdict']}".strip()
        )
    scores = f"validation Dice {version['validation_dice']:.3f}, against {version['previous_dice']:.3f} before"
    return f"{scores}{' (assisted)' if version['assisted'] else ''}; {outcome}. {version['verdict']}".strip()


def describe_choices(project: Project) -> str:
    lines = [f"Chosen: {', '.join(f'{name} for {layer}' for layer, name in project.model_names.items())}."]
    for used in describe_in_use(project):
        figure = (
            f", validation Dice {used['dice']:.3f} on {counted(used['patients'], 'patient')}"
            if used["patients"]
            else ""
        )
        lines.append(f"In use for {used['layer']}: {used['title']}{figure}.")
        lines += [f"  {heading}: {words}" for heading, words in used["recipe"].items()]
    return "\n".join(lines)


def describe_iteration(iteration: Iteration) -> dict[str, Any]:
    described = dict(IterationSerializer(iteration).data)
    data = f"{counted(iteration.slices, 'slice')} of {counted(iteration.scans, 'scan')}"
    lines = [
        f"Iteration {iteration.number} {f'trained on {data}' if iteration.scans else 'is an imported model'}.",
        *(f"{each['layer'].capitalize()} ({each['model']}): {verdict(each)}" for each in described["versions"]),
        *{f"Device: {each['device']}." for each in described["versions"] if iteration.scans and each["device"]},
        *dict.fromkeys(note for version in described["versions"] for note in version["notes"]),
    ]
    return described | {"summary": "\n".join(lines)}
