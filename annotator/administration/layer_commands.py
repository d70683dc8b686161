"""`contourloop layer` and `contourloop label`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from annotator.command_line import json_option, print_result, project_option
from annotator.projects.commands import open_project
from imaging.errors import InputError
from imaging.meanings import MEANINGS
from imaging.recipes import RECIPES

if TYPE_CHECKING:
    from annotator.projects.models import Project

layer_option = click.option("--layer", required=True, metavar="LAYER")
label_argument = click.argument("label", metavar="LABEL")
recipe_option = click.option("--recipe", metavar="RECIPE", help=f"One of {', '.join(RECIPES)}.")
within_option = click.option("--within", metavar="LAYER", help="The layer that it lies inside; '' for none.")
color_option = click.option("--color", metavar="#RRGGBB")
role_option = click.option("--role", metavar="MEANING", help=f"Its coded meaning: {', '.join(MEANINGS)}; '' for none.")
scan_option = click.option("--scan", "scans", multiple=True, metavar="NAME", help="Repeat for each scan.")
all_option = click.option("--all", "all", is_flag=True, help="Every scan that is unreviewed.")


def change_options(command: Callable[..., None]) -> Callable[..., None]:
    dry_run = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
    return project_option(dry_run(json_option(command)))


def value_of(project: "Project", layer: str, label: str) -> int:
    """`label` is a value or a name. Of two labels with one name, that in use is meant."""
    from annotator.administration.label_changes import labels_of

    rows = labels_of(project.layer(layer)).filter(merged_into=None).order_by("retired", "-position")
    named = [row for row in rows if str(row.value) == label] or [
        row for row in rows if row.name.casefold() == label.casefold()
    ]
    if not named:
        known = ", ".join(f"{row.value} {row.name}" for row in rows.order_by("position"))
        raise InputError(f"The layer {layer} has no label {label!r}; it has {known}.")
    return named[0].value


def ids_of(project: "Project", names: tuple[str, ...]) -> list[int]:
    found = dict(project.scans.filter(name__in=names).values_list("pk", "name"))
    if missing := set(names) - set(found.values()):
        raise InputError(f"This project has no scan {min(missing)!r}.")
    return list(found)


def messages(detail: Any) -> Iterator[str]:
    if isinstance(detail, str):
        yield detail
    else:
        for each in detail.values() if isinstance(detail, dict) else detail:
            yield from messages(each)


def ask(
    change: str,
    project_name: str,
    as_json: bool,
    layer: str | None = None,
    label: str | None = None,
    fields_for: Callable[["Project"], dict[str, Any]] = lambda _: {},
    scans: tuple[str, ...] = (),
    **fields: Any,
) -> None:
    """Make the `layer_requests` change of this name. `fields_for` gives the fields that depend on the project."""
    project = open_project(project_name)
    from rest_framework.exceptions import ValidationError

    from annotator.administration import layer_requests

    fields |= fields_for(project) | {"scans": ids_of(project, scans) or None}
    body = {name: given for name, given in fields.items() if given is not None}
    value = None if layer is None or label is None else value_of(project, layer, label)
    try:
        outcome = layer_requests.carry_out(getattr(layer_requests, change), body, project, layer, value)
    except ValidationError as error:
        raise InputError(" ".join(messages(error.detail))) from error
    lines = [outcome["summary"], *outcome["consequences"]]
    if fields["dry_run"]:
        lines.insert(0, "Nothing has changed. Without --dry-run, this would be the result:")
    print_result(outcome if as_json else {"summary": "\n".join(lines)}, as_json=as_json)


@click.group()
def layer() -> None:
    """List, add, change, order, retire and restore a project's layers."""


@layer.command("list")
@project_option
@json_option
def list_(project_name: str, as_json: bool) -> None:
    """List the layers with their recipes, and the labels with their coded meanings."""
    project = open_project(project_name)
    from annotator.administration.layer_listing import list_layers, meaning_title

    listed, lines = list_layers(project), []
    for each in listed["layers"]:
        within = f", within {each['within']}" if each["within"] else ""
        lines.append(f"{each['name']}: recipe {each['recipe']}{within}{', retired' * each['retired']}")
        for row in each["labels"]:
            fate = f", merged into {row['merged_into']}" if row["merged_into"] else ", retired" * row["retired"]
            meaning = f"coded meaning {meaning_title(row['role'])}"
            lines.append(f"{row['value']:5} {row['name']:24} {row['color']}  {meaning}{fate}")
    print_result(listed | {"summary": "\n".join(lines)}, as_json=as_json)


@layer.command("add")
@click.argument("name")
@click.option("--label", "names", multiple=True, required=True, metavar="NAME", help="Repeat for each label.")
@recipe_option
@within_option
@change_options
def add_layer(names: tuple[str, ...], **options: Any) -> None:
    """Add a layer. Scans need it to be finished, unless its recipe is lungs."""

    def labels(project: "Project") -> dict[str, Any]:
        from annotator.projects.services import unused_color

        colors, made = [label.color for each in project.layers for label in each.labels], []
        for value, name in enumerate(names, start=1):
            colors.append(unused_color(colors))
            made.append({"value": value, "name": name, "color": colors[-1]})
        return {"labels": made}

    ask("AddLayer", fields_for=labels, **options)


@layer.command("change")
@click.argument("layer")
@click.option("--name", metavar="NAME", help="Rename it.")
@recipe_option
@within_option
@change_options
def change_layer(**options: Any) -> None:
    """Rename a layer, or change its recipe or what it lies within."""
    ask("ChangeLayer", **options)


@layer.command("order")
@click.argument("order", nargs=-1, required=True, metavar="LAYER...")
@change_options
def order_layers(**options: Any) -> None:
    """Put the layers in this order."""
    ask("OrderLayers", **options)


@layer.command("retire")
@click.argument("layer")
@change_options
def retire_layer(**options: Any) -> None:
    """Stop showing, learning and exporting a layer. Its masks and models are kept."""
    ask("ChangeLayer", retired=True, **options)


@layer.command("restore")
@click.argument("layer")
@change_options
def restore_layer(**options: Any) -> None:
    """Bring a retired layer back."""
    ask("ChangeLayer", retired=False, **options)


@layer.command("send-back")
@click.argument("layer")
@scan_option
@all_option
@change_options
def send_back(**options: Any) -> None:
    """Reopen a layer for the readers of unreviewed scans."""
    ask("SendBack", **options)


@click.group()
def label() -> None:
    """Add, change, order, merge, retire and restore a layer's labels.

    LABEL is a label's name or value. `contourloop layer list` shows them.
    """


@label.command("add")
@click.argument("name")
@layer_option
@color_option
@role_option
@click.option("--value", type=int, help="Its number in masks. Default: the lowest that was never used.")
@change_options
def add_label(**options: Any) -> None:
    """Add a label. Finished scans are unreviewed for it."""
    ask("AddLabel", **options)


@label.command("change")
@label_argument
@layer_option
@click.option("--name", metavar="NAME", help="Rename it. That clears its coded meaning, unless --role is given too.")
@color_option
@role_option
@change_options
def change_label(**options: Any) -> None:
    """Rename or recolour a label, or change its coded meaning."""
    ask("ChangeLabel", **options)


@label.command("order")
@click.argument("labels", nargs=-1, required=True, metavar="LABEL...")
@layer_option
@change_options
def order_labels(labels: tuple[str, ...], **options: Any) -> None:
    """Put a layer's labels in this order. Their values stay."""
    name = options["layer"]
    ask("OrderLabels", fields_for=lambda project: {"order": [value_of(project, name, x) for x in labels]}, **options)


@label.command("merge")
@label_argument
@click.option("--into", required=True, metavar="LABEL")
@layer_option
@change_options
def merge_label(into: str, **options: Any) -> None:
    """Merge a label into another. This cannot be undone."""
    ask("MergeLabel", fields_for=lambda project: {"into": value_of(project, options["layer"], into)}, **options)


@label.command("retire")
@label_argument
@layer_option
@change_options
def retire_label(**options: Any) -> None:
    """Let a label count as background, until it is restored."""
    ask("ChangeLabel", retired=True, **options)


@label.command("restore")
@label_argument
@layer_option
@change_options
def restore_label(**options: Any) -> None:
    """Bring a retired label back."""
    ask("ChangeLabel", retired=False, **options)


@label.command()
@project_option
@json_option
def unreviewed(project_name: str, as_json: bool) -> None:
    """List the scans that were finished before a label or layer was added."""
    project = open_project(project_name)
    from annotator.administration.layer_listing import list_unreviewed

    groups = list_unreviewed(project)
    lines = [
        f"{group['layer']}, {group['label'] or 'the whole layer'}: {', '.join(scan['name'] for scan in group['scans'])}"
        for group in groups
    ]
    print_result({"unreviewed": groups, "summary": "\n".join(lines) or "No scan is unreviewed."}, as_json=as_json)


@label.command()
@label_argument
@layer_option
@scan_option
@all_option
@change_options
def absent(**options: Any) -> None:
    """Declare that unreviewed scans do not show a label."""
    ask("DeclareAbsent", **options)
