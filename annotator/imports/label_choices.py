"""Settling what each mask value means, from suggestions and from what the user says."""

from collections.abc import Mapping, Sequence

from annotator.imports.inventory import Inventory
from imaging.errors import InputError
from imaging.layers import LESIONS, PRESETS, Layer
from imaging.masks import IGNORE
from imaging.readers.label_mapping import BY_SIDE, Destination, destination_names, sides_of, suggest
from imaging.readers.names import EXTENSIONS
from imaging.readers.vocabulary import without_attempts, words_of
from imaging.volume import Modality

Destinations = dict[str, dict[str, Destination]]


def fitting_preset(found: Inventory) -> list[Layer]:
    """The labels for a new project: `covid`, unless the masks do not suit its labels or are only unsided lungs.

    The chest methods are for CT, so MR gets plain layers, and none for the lungs unless it has masks of them.
    """
    if found.new and all(scan.modality is Modality.MR for scan in found.new.values()):
        names = {LESIONS, *(group.layer for group in found.groups.values())}
        return [Layer(layer.name, layer.labels) for layer in PRESETS["lesion"] if layer.name in names]
    suggestions = suggest(found.groups, PRESETS["covid"])
    groups = [group for key, group in found.groups.items() if not suggestions[key].left_out]
    unsided = {(layer.name, "1") for layer in PRESETS["covid"] if sides_of(layer)}
    only_unsided_lungs = {(group.layer, *group.segments) for group in groups} == unsided
    suits_covid = not (only_unsided_lungs or any(suggestion.doubt for suggestion in suggestions.values()))
    return PRESETS["covid" if suits_covid else "lesion"]


def mapped(found: Inventory, layers: Sequence[Layer], rules: Sequence[str]) -> Destinations:
    """The suggestions, overruled by `[LAYER:]FROM=TO` rules. Refuses where a doubt is left.

    FROM is a value, a segment's name or a file's. Files that are left out whole have no entry.
    """
    destinations, unused = {}, set(rules)
    for key, suggestion in suggest(found.groups, layers).items():
        group = found.groups[key]
        layer = next(layer for layer in layers if layer.name == group.layer)
        stated, left_out = {}, suggestion.left_out
        for rule in rules:
            source, _, target = rule.removeprefix(f"{layer.name}:").rpartition("=")
            segments = [each for each in group.segments if each.casefold() == source.strip().casefold()]
            if group.name and without_attempts(words_of(EXTENSIONS.sub("", source))) == words_of(group.name):
                segments, left_out = list(group.segments), _destination(target.strip(), layer) is None
                unused.discard(rule)
            elif suggestion.left_out:
                continue
            for segment in segments:
                stated[segment] = _destination(target.strip(), layer)
                unused.discard(rule)
        if left_out:
            continue
        if suggestion.doubt and not stated:
            unmapped = next((segment for segment in group.segments if segment not in suggestion.destinations), "")
            source = unmapped if suggestion.layer else group.name or unmapped
            raise InputError(
                f"The masks for {layer.name} need their labels mapped. {suggestion.doubt} "
                f'Give --map "{layer.name}:{source}={layer.labels[0].name}" for each to keep, or =none to leave it '
                "out, or use a project with other labels."
            )
        destinations[key] = {segment: to for segment, to in (suggestion.destinations | stated).items() if to}
    if unused:
        raise InputError(f"No mask has the value or segment named in --map {min(unused)!r}.")
    return destinations


def _destination(target: str, layer: Layer) -> Destination | None:
    values = {label.name.casefold(): label.value for label in layer.labels} | {str(v): v for v in layer.values}
    values |= {"ignore": IGNORE} | ({"sides": BY_SIDE} if sides_of(layer) else {})
    if target.casefold() in ("none", "0"):
        return None
    if target.casefold() not in values:
        raise InputError(f"The layer {layer.name} has no label {target!r}; choose from {', '.join(values)} or none.")
    return Destination(layer.name, values[target.casefold()])


def described(
    found: Inventory, layers: Sequence[Layer], destinations: Mapping[str, Mapping[str, Destination]]
) -> list[str]:
    """One line for each kind of mask file, saying what became of each of its values."""
    names = {layer.name: destination_names(layer) for layer in layers}
    lines = []
    for key, group in found.groups.items():
        if (chosen := destinations.get(key)) is None:
            continue
        taken = ", ".join(f"{segment} as {names[to.layer][to.value]}" for segment, to in chosen.items())
        dropped = ", ".join(segment for segment in group.segments if segment not in chosen)
        lines.append(f"Masks for {group.layer}: took {taken or 'nothing'}{dropped and f'; left out {dropped}'}.")
    return list(dict.fromkeys(lines))
