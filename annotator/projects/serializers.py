from typing import Any

from rest_framework import serializers

from annotator.projects.models import MAX_LAYERS, Project, Protocol
from annotator.projects.services import check_name
from imaging.layers import IMAGES, PRESETS
from imaging.masks import MAX_LABEL
from imaging.recipes import GENERAL, RECIPES


def require_distinct(items: list[dict[str, Any]], key: str) -> None:
    if len({str(item[key]).casefold() for item in items}) < len(items):
        raise serializers.ValidationError(f"Each {key} may be used once.")


class LabelSerializer(serializers.Serializer):
    value = serializers.IntegerField(min_value=1, max_value=MAX_LABEL)
    name = serializers.CharField(max_length=64)
    color = serializers.RegexField(r"^#[0-9a-fA-F]{6}$")
    role = serializers.CharField(max_length=32, allow_blank=True, default="")


class LayerSerializer(serializers.Serializer):
    # A layer's name becomes a folder in exports.
    name = serializers.RegexField(
        r"^[a-z][a-z0-9_]{0,31}$",
        error_messages={"invalid": "A layer's name is up to 32 lower-case letters, digits and underscores."},
    )
    labels = serializers.ListField(child=LabelSerializer(), min_length=1, max_length=MAX_LABEL)
    recipe = serializers.ChoiceField(list(RECIPES), default=GENERAL.name)
    within = serializers.CharField(allow_blank=True, default="", help_text="The layer that it lies inside, if any.")

    def validate_name(self, name: str) -> str:
        if name == IMAGES:
            raise serializers.ValidationError(
                f"Exports keep the scans in a folder called {IMAGES}; choose another name."
            )
        return name

    def validate_labels(self, labels: list[dict[str, Any]]) -> list[dict[str, Any]]:
        require_distinct(labels, "value")
        require_distinct(labels, "name")
        return labels


class ProjectLayerSerializer(LayerSerializer):
    id = serializers.IntegerField()
    recipe = serializers.CharField(source="recipe.name")  # type: ignore[assignment]
    auxiliary = serializers.BooleanField(source="recipe.auxiliary", help_text="A scan can be finished without it.")


class NewProjectSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    preset = serializers.ChoiceField(list(PRESETS), default="covid")
    layers = serializers.ListField(
        child=LayerSerializer(), min_length=1, max_length=MAX_LAYERS, required=False, help_text="Instead of a preset."
    )

    def validate_layers(self, layers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        require_distinct(layers, "name")
        return layers


class ProjectSerializer(serializers.ModelSerializer):
    layers = ProjectLayerSerializer(many=True, read_only=True)

    class Meta:
        model = Project
        read_only_fields = ["id", "synthetic", "simulated", "iteration"]
        fields = [
            *read_only_fields,
            "name",
            "layers",
            "keep_identifiers",
            "assist_held_out",
            "auto_train",
            "train_seconds",
            "readers_per_scan",
            "share_proposal_when_blinded",
            "needs_review",
        ]

    def validate_name(self, name: str) -> str:
        return check_name(name, of=self.instance)


class ProtocolSerializer(serializers.ModelSerializer):
    author: serializers.Field = serializers.StringRelatedField(allow_null=True)

    class Meta:
        model = Protocol
        read_only_fields = ["version", "created_at"]
        fields = [*read_only_fields, "author", "text"]
