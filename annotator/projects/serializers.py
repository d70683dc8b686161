from collections.abc import Mapping
from typing import Any, ClassVar

from rest_framework import serializers

from annotator.projects.models import MAX_LAYERS, Project, Protocol
from annotator.projects.services import check_name
from imaging.layers import IMAGES, LAYER_NAME, PRESETS
from imaging.masks import MAX_LABEL
from imaging.meanings import MEANINGS
from imaging.recipes import GENERAL, RECIPES


class StrictSerializer(serializers.Serializer):
    """Refuses a field that it would ignore. A read-only one may be sent back unchanged, or to create a copy."""

    # By read-only field, the way to change it.
    elsewhere: ClassVar[dict[str, str]] = {}

    def to_internal_value(self, data: Any) -> Any:
        shown = self.to_representation(self.instance) if self.instance else {}
        refused = {}
        for name, value in data.items() if isinstance(data, Mapping) else ():
            if name not in self.fields:
                known = ", ".join(key for key, field in self.fields.items() if not field.read_only)
                refused[name] = [f"There is no field {name!a} here; there are {known}."]
            elif self.fields[name].read_only and shown.get(name, value) != value:
                refused[name] = [self.elsewhere.get(name, f"The field {name} cannot be changed.")]
        if refused:
            raise serializers.ValidationError(refused)
        return super().to_internal_value(data)


def require_distinct(items: list[dict[str, Any]], key: str) -> None:
    if len({str(item[key]).casefold() for item in items}) < len(items):
        raise serializers.ValidationError(f"Each {key} may be used once.")


def choice_of(choices: Mapping[str, object], noun: str, **options: Any) -> serializers.ChoiceField:
    refusal = f"There is no {noun} {{input!a}}; choose {', '.join(choices)}."
    return serializers.ChoiceField(list(choices), error_messages={"invalid_choice": refusal}, **options)


class LabelSerializer(StrictSerializer):
    value = serializers.IntegerField(min_value=1, max_value=MAX_LABEL, help_text="Its number in masks, for good.")
    name = serializers.CharField(max_length=64, error_messages={"blank": "A label needs a name."})
    color = serializers.RegexField(r"^#[0-9a-fA-F]{6}$", error_messages={"invalid": "Write a colour like #e69f00."})
    role = choice_of(MEANINGS, "coded meaning", allow_blank=True, default="", help_text="Its coded meaning, if any.")


class LayerFieldsSerializer(StrictSerializer):
    # A layer's name becomes a folder in exports.
    name = serializers.RegexField(
        LAYER_NAME,
        error_messages={"invalid": "A layer's name is up to 32 lower-case letters, digits and underscores."},
    )
    recipe = choice_of(RECIPES, "recipe", default=GENERAL.name)
    within = serializers.CharField(allow_blank=True, default="", help_text="The layer that it lies inside, if any.")

    def validate_name(self, name: str) -> str:
        if name == IMAGES:
            raise serializers.ValidationError(
                f"Exports keep the scans in a folder called {IMAGES}; choose another name."
            )
        return name


class LayerSerializer(LayerFieldsSerializer):
    id = serializers.IntegerField(read_only=True)
    auxiliary = serializers.BooleanField(
        source="recipe.auxiliary", read_only=True, help_text="A scan can be finished without it."
    )
    labels = serializers.ListField(child=LabelSerializer(), min_length=1, max_length=MAX_LABEL)

    def validate_labels(self, labels: list[dict[str, Any]]) -> list[dict[str, Any]]:
        require_distinct(labels, "value")
        require_distinct(labels, "name")
        return labels


class ProjectLayerSerializer(LayerSerializer):
    recipe = serializers.CharField(source="recipe.name")  # type: ignore[assignment]


class NewProjectSerializer(StrictSerializer):
    name = serializers.CharField(max_length=100)
    preset = serializers.ChoiceField(list(PRESETS), default="covid")
    hide_file_names = serializers.BooleanField(
        default=False, help_text="Give pseudonyms to scans that are not DICOM too."
    )
    assist_held_out = serializers.BooleanField(
        default=False, help_text="To measure a cohort: validation and test patients are finished whole, with AI help."
    )
    layers = serializers.ListField(
        child=LayerSerializer(), min_length=1, max_length=MAX_LAYERS, required=False, help_text="Instead of a preset."
    )

    def validate_layers(self, layers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        require_distinct(layers, "name")
        return layers


class ProjectSerializer(StrictSerializer, serializers.ModelSerializer):
    layers = ProjectLayerSerializer(many=True, read_only=True)

    elsewhere: ClassVar = {
        "layers": "Layers and labels are changed one at a time, with POST and PATCH under /api/projects/ID/layers/.",
        "archived": "Archive or unarchive a project with PUT /api/projects/ID/archive/.",
    }

    class Meta:
        model = Project
        read_only_fields = ["id", "synthetic", "simulated", "iteration", "archived", "sequences"]
        fields = [
            *read_only_fields,
            "name",
            "layers",
            "keep_identifiers",
            "hide_file_names",
            "assist_held_out",
            "auto_train",
            "train_seconds",
            "readers_per_scan",
            "share_proposal_when_blinded",
            "needs_review",
            "window_width",
            "window_level",
        ]

    def validate_name(self, name: str) -> str:
        return check_name(name, of=self.instance)


class ProtocolSerializer(serializers.ModelSerializer):
    author: serializers.Field = serializers.StringRelatedField(allow_null=True)
    based_on = serializers.IntegerField(
        write_only=True, required=False, help_text="The version that was edited. It is refused if there is a newer one."
    )

    class Meta:
        model = Protocol
        read_only_fields = ["version", "created_at"]
        fields = [*read_only_fields, "author", "text", "based_on"]
