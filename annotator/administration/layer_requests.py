"""What a lead may ask about layers and labels. The page, the API and the commands all go through `carry_out`."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers, status
from rest_framework.exceptions import APIException

from annotator.administration import label_changes, layer_changes
from annotator.administration.layer_differences import Difference, differences
from annotator.administration.layer_listing import list_layers
from annotator.administration.scan_effects import FinishedScans
from annotator.annotation.unreviewed import declare_absent, send_back
from annotator.api import IdField, validated
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.projects.models import Project
from annotator.projects.serializers import LabelSerializer, LayerFieldsSerializer, LayerSerializer, StrictSerializer
from annotator.projects.services import lock_project
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import Layer


class Outdated(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "Someone else has changed the layers or labels meanwhile. Look at them again, and repeat this."


class Change(StrictSerializer):
    based_on = serializers.CharField(required=False, help_text="A `state`. If it is outdated, the answer is 409.")
    dry_run = serializers.BooleanField(required=False, help_text="Say what would happen, and change nothing.")

    # These need not be given, and have no default.
    optional: tuple[str, ...] = ()

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for name in self.optional:
            fields[name].required, fields[name].default = False, serializers.empty
        return fields

    @staticmethod
    def apply(*arguments: Any, **fields: Any) -> Difference | None:
        """Takes the project, the layer and label value that the path names, and the fields that were given.

        Returns what it did, if that does not show in the layers.
        """
        raise NotImplementedError


class AddLayer(LayerSerializer, Change):
    @staticmethod
    def apply(project: Project, **fields: Any) -> None:
        layer_changes.add_layer(project, Layer.from_json(fields))


class OrderLayers(Change):
    order = serializers.ListField(child=serializers.CharField(), help_text="The name of each layer in use.")

    @staticmethod
    def apply(project: Project, order: list[str]) -> None:
        layer_changes.order_layers(project, [project.layer(name) for name in order])


class ChangeLayer(LayerFieldsSerializer, Change):
    retired = serializers.BooleanField(required=False)
    optional = ("name", "recipe", "within")

    @staticmethod
    def apply(project: Project, layer: Layer, retired: bool | None = None, **fields: Any) -> None:
        layer_changes.change_layer(project, layer, **fields)
        if retired is not None:
            layer_changes.set_layer_retired(project, layer, retired)


class AddLabel(LabelSerializer, Change):
    optional = ("value", "color")

    @staticmethod
    def apply(project: Project, layer: Layer, **fields: Any) -> None:
        label_changes.add_label(project, layer, **fields)


class OrderLabels(Change):
    order = serializers.ListField(child=serializers.IntegerField(), help_text="The value of each label in use.")

    @staticmethod
    def apply(project: Project, layer: Layer, order: list[int]) -> None:
        label_changes.order_labels(project, layer, order)


class ChangeLabel(LabelSerializer, Change):
    """A new name clears the coded meaning, unless `role` is given too."""

    value = None  # type: ignore[assignment]
    retired = serializers.BooleanField(required=False)
    optional = ("name", "color", "role")

    @staticmethod
    def apply(project: Project, layer: Layer, value: int, retired: bool | None = None, **fields: Any) -> None:
        label_changes.change_label(project, layer, value, **fields)
        if retired is not None:
            label_changes.set_label_retired(project, layer, value, retired)


class MergeLabel(Change):
    into = IdField(help_text="The value of the label that it joins, for good.")

    @staticmethod
    def apply(project: Project, layer: Layer, value: int, into: int) -> None:
        label_changes.merge_label(project, layer, value, into=into)


class ForScans(Change):
    scans = serializers.ListField(child=IdField(), required=False, min_length=1, max_length=30_000)
    all = serializers.BooleanField(required=False, help_text="Every unreviewed scan, instead of `scans`.")

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.pop("all", False) == ("scans" in fields):
            raise serializers.ValidationError("Name either some scans, or all.")
        return fields


def chosen(project: Project, scans: list[int] | None) -> QuerySet[Scan]:
    if scans is None:
        return project.scans.all()
    if unknown := set(scans) - set(project.scans.filter(pk__in=scans).values_list("pk", flat=True)):
        raise InputError(f"This project has no scan {min(unknown)}.")
    return project.scans.filter(pk__in=scans)


def numbered(scan_ids: set[int]) -> str:
    """The audit log must not keep their names."""
    return f" Their numbers: {', '.join(map(str, sorted(scan_ids)))}." if scan_ids else ""


class DeclareAbsent(ForScans):
    @staticmethod
    def apply(project: Project, layer: Layer, value: int, scans: list[int] | None = None) -> Difference:
        name = label_changes.label_row(layer, value).name
        settled = declare_absent(project, layer, value, chosen(project, scans))
        return Difference(
            f"Declared label {value} of {layer.name}, {name!r}, absent from {counted(len(settled), 'scan')}.",
            f"It becomes ground truth, for training, reports and exports, that there is no {name} in these scans.",
            numbered(settled),
        )


class SendBack(ForScans):
    @staticmethod
    def apply(project: Project, layer: Layer, scans: list[int] | None = None) -> Difference:
        reopened = send_back(project, layer, chosen(project, scans))
        return Difference(
            f"Sent the layer {layer.name} back to the readers of {counted(len(reopened), 'scan')}.",
            f"This reopens {counted(len(reopened), 'scan')} for their readers, whose marks stay. A scan whose masks "
            "were imported has no reader: it waits in the worklist as new, and starts from those masks.",
            numbered(reopened),
        )


@transaction.atomic
def carry_out(
    change: type[Change],
    body: Any,
    project: Project,
    layer: str | None = None,
    value: int | None = None,
) -> dict[str, Any]:
    """Validate and make a change, audit it, and say what it did. A dry run does all that too, and is rolled back."""
    fields = validated(change, body)
    project, dry_run = lock_project(project), fields.pop("dry_run", False)
    before, scans_before = list_layers(project), FinishedScans.of(project)
    if fields.pop("based_on", before["state"]) != before["state"]:
        raise Outdated
    subject = [] if layer is None else [project.layer(layer, retired_too=change is ChangeLayer)]
    done = change.apply(project, *subject, *([] if value is None else [value]), **fields)
    project.refresh_from_db()
    after, (counts, effects) = list_layers(project), FinishedScans.of(project).since(scans_before)
    found = [done] if done else list(differences(before["layers"], after["layers"]))
    summary = " ".join(each.text for each in found) or "Nothing has changed."
    if found:
        audit(Action.CHANGED, summary + "".join(each.detail for each in found), project=project)
    nothing_to_audit()
    consequences = [*dict.fromkeys(each.consequence for each in found if each.consequence), *effects]
    if dry_run:
        transaction.set_rollback(True)
    return (before if dry_run else after) | counts | {"summary": summary, "consequences": consequences}
