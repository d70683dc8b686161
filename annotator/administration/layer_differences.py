"""Saying what has changed between two `list_layers`, for the lead and for the audit log."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from annotator.administration.layer_listing import meaning_title
from imaging.recipes import GENERAL, RECIPES

Row = dict[str, Any]


class Difference(NamedTuple):
    """`consequence` is what a lead should know before making the change, and `detail` is only for the audit log."""

    text: str
    consequence: str = ""
    detail: str = ""


def differences(before: list[Row], after: list[Row]) -> Iterator[Difference]:
    old = {layer["id"]: layer for layer in before}
    new_names = {old[layer["id"]]["name"]: layer["name"] for layer in after if layer["id"] in old}
    for layer in after:
        if was := old.get(layer["id"]):
            yield from in_layer(was | {"within": new_names.get(was["within"], "")}, layer)
            yield from in_labels(layer["name"], was["labels"], layer["labels"])
        else:
            labels = "; ".join(whole_label(label) for label in layer["labels"])
            how = f"recipe {layer['recipe']}, within {layer['within'] or 'no layer'}"
            yield Difference(f"Added the layer {layer['name']} ({how}), with the labels {labels}.")
    yield from in_order("the layers", before, after, "id")


def in_layer(was: Row, layer: Row) -> Iterator[Difference]:
    name, proposed_again = layer["name"], "Scans that nobody has begun are proposed again."
    if was["name"] != name:
        kept = was["recipe"] == layer["recipe"] != GENERAL.name
        recipe = f"It keeps its recipe. {RECIPES[layer['recipe']].description}."
        yield Difference(f"Renamed the layer {was['name']} to {name}.", recipe if kept else "")
    if was["recipe"] != layer["recipe"]:
        yield Difference(f"Changed the recipe of {name} from {was['recipe']} to {layer['recipe']}.", proposed_again)
    if was["within"] != layer["within"]:
        old, new = (each["within"] or "no layer" for each in (was, layer))
        yield Difference(f"Changed what {name} lies within from {old} to {new}.", proposed_again)
    if layer["retired"] and not was["retired"]:
        yield Difference(
            f"Retired the layer {name}.",
            f"The layer {name} is no longer shown, learned or exported. Its masks and models are kept, and it can be "
            "restored.",
        )
    if was["retired"] and not layer["retired"]:
        yield Difference(f"Restored the layer {name}.")


def whole_label(label: Row) -> str:
    return f"{label['value']} {label['name']!r}, colour {label['color']}, coded meaning {meaning_title(label['role'])}"


def in_labels(layer: str, before: list[Row], after: list[Row]) -> Iterator[Difference]:
    old, new = ({label["value"]: label for label in labels} for labels in (before, after))
    for label in after:
        if (was := old.get(label["value"])) is None:
            yield Difference(f"Added a label to {layer}: {whole_label(label)}.")
        elif label["merged_into"] is None:
            yield from in_label(f"label {label['value']} of {layer}", was, label)
        elif was["merged_into"] is None:
            name, into = label["name"], new[label["merged_into"]]
            coded = f", coded as {meaning_title(into['role'])}" if into["role"] else ""
            yield Difference(
                f"Merged label {label['value']} of {layer}, {name!r}, into label {into['value']}, {into['name']!r}.",
                f"A merge is final. In masks, proposals and exports, all of {name} becomes {into['name']}{coded}.",
            )
    yield from in_order(f"the labels of {layer}", before, after, "value")


def in_label(which: str, was: Row, label: Row) -> Iterator[Difference]:
    name = label["name"]
    if was["name"] != name:
        yield Difference(f"Renamed {which} from {was['name']!r} to {name!r}.")
    if was["color"] != label["color"]:
        yield Difference(f"Changed the colour of {which}, {name!r}, from {was['color']} to {label['color']}.")
    if was["role"] != label["role"]:
        old, new = meaning_title(was["role"]), meaning_title(label["role"])
        yield Difference(f"Changed the coded meaning of {which}, {name!r}, from {old} to {new}.")
    if label["retired"] and not was["retired"]:
        yield Difference(
            f"Retired {which}, {name!r}.",
            f"Everything marked {name} counts as background. It can be restored, but slices saved meanwhile are then "
            "unreviewed for it.",
        )
    if was["retired"] and not label["retired"]:
        yield Difference(f"Restored {which}, {name!r}.")


def in_order(what: str, before: list[Row], after: list[Row], key: str) -> Iterator[Difference]:
    old, new = ({row[key]: row["name"] for row in rows if not row["retired"]} for rows in (before, after))
    if old.keys() == new.keys() and list(old) != list(new):
        yield Difference(f"Reordered {what} from {', '.join(old.values())} to {', '.join(new.values())}.")
