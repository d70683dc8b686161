"""Suggesting which of a project's labels each value or segment of some mask files stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from imaging.grid import Grid
from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.readers.found import Segment, Stated
from imaging.readers.matching import words_of
from imaging.readers.own_exports import stated_labels
from imaging.readers.side_files import NOT_REVIEWED, Legend
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE

# Not a label: the voxels are shared out between the right and the left lung.
BY_SIDE = -1
MAX_LOBES = 5

LESION_WORDS = r"\b(lesions?|infections?|infiltrates?|opacit(y|ies)|nodules?|tumou?rs?|gtv)\b"
LUNG_WORDS = r"^(?!.*\b(vessels?|airways?|arter\w+|veins?|ptv|minus)\b).*\b(lungs?|lobe)\b"
ROLE_PATTERNS = {
    "ground_glass": r"\b(ggos?|ground ?glass)\b",
    "consolidation": r"\bconsolidations?\b",
    "effusion": r"\beffusions?\b",
    "lesion": LESION_WORDS,
    "right_lung": rf"(?=.*\b(right|rt|r)\b){LUNG_WORDS}|^r[uml]l$",
    "left_lung": rf"(?=.*\b(left|lt|l)\b){LUNG_WORDS}|^l[ul]l$",
    "lung": LUNG_WORDS,
}
# The role of a label that stands for all of its layer, by the roles that it takes in.
BROADER_ROLES = dict.fromkeys(("right_lung", "left_lung", "lung"), "lung") | dict.fromkeys(
    ("ground_glass", "consolidation", "lesion"), "lesion"
)
RECIPES_BY_ROLE = {"lung": LUNG_RECIPE, "lesion": LUNG_LESION_RECIPE}


@dataclass(frozen=True)
class Destination:
    """`value` is a label of the layer, IGNORE or BY_SIDE."""

    layer: str
    value: int


@dataclass
class Tally:
    """One segment over all the files that have it. `offsets_mm` are towards the patient's left of the scan's middle."""

    value: int
    name: str
    voxels: int = 0
    fills_a_slice: bool = False
    offsets_mm: list[float] = field(default_factory=list)
    stated: Stated | None = None


@dataclass
class MaskGroup:
    """Mask files that are named alike and share a `legend`. `layer` is set if the user said which one they are for."""

    pattern: str
    layer: str = ""
    legend: Legend = field(default_factory=dict)
    scans: set[object] = field(default_factory=set)
    segments: dict[str, Tally] = field(default_factory=dict)

    def count(self, scan: object, segments: list[Segment], grid: Grid) -> None:
        self.scans.add(scan)
        middle = grid.positions(np.array(grid.shape) // 2)
        pixels = grid.shape[1] * grid.shape[2]
        for segment in segments:
            tally = self.segments.setdefault(segment.key, Tally(segment.value, segment.name, stated=segment.stated))
            if not len(segment.voxels):
                continue
            tally.voxels += len(segment.voxels)
            tally.fills_a_slice |= segment.value == IGNORE and np.bincount(segment.voxels // pixels).max() == pixels
            sample = np.unravel_index(segment.voxels[:: 1 + len(segment.voxels) // 997], grid.shape)
            tally.offsets_mm.append(float(grid.positions(np.transpose(sample))[:, 0].mean() - middle[0]))


@dataclass(frozen=True)
class Suggestion:
    """Segments without a destination are left out. With a `doubt`, the user has to decide."""

    layer: str
    destinations: dict[str, Destination]
    doubt: str = ""


def suggest(group: MaskGroup, layers: Sequence[Layer]) -> Suggestion:
    """What our own exports state is exact. Other segments go by their names and numbers."""
    found = stated_labels({key: (x.stated, x.voxels > 0) for key, x in group.segments.items()}, layers, group.layer)
    stated = {key: Destination(*to) for key, to in found.items() if group.layer in ("", to[0])}
    drawn = {key: tally for key, tally in group.segments.items() if tally.voxels}
    if found and drawn.keys() <= found.keys():
        held = sorted({layer for layer, _ in found.values()})
        return Suggestion(group.layer or (held[0] if len(held) == 1 else ""), stated)
    guess = _by_names_and_numbers(replace(group, segments=drawn), layers)
    return replace(guess, destinations=guess.destinations | stated)


def _by_names_and_numbers(group: MaskGroup, layers: Sequence[Layer]) -> Suggestion:
    allowed = [layer for layer in layers if group.layer in ("", layer.name)]
    layer = (
        allowed[0]
        if len(allowed) == 1
        else _layer_named_in([*group.legend.values(), *group.pattern.split("/")], layers)
    )
    found = {key: _ignored(x.name, layers) or _by_name(x.name, allowed) for key, x in group.segments.items()}
    named = {key: to for key, to in found.items() if to and group.layer in ("", to.layer)}
    if named or not group.segments:
        doubt = _lesions_left_out(group, named, allowed) or _ignore_left_out(group, named, layers)
        return Suggestion(layer.name if layer else "", named, doubt)
    if layer is None:
        return Suggestion("", {}, "Nothing in their names says which layer they are for.")
    ignored = {key: Destination(layer.name, IGNORE) for key in _unreviewed(group, layer)}
    tallies = {key: tally for key, tally in group.segments.items() if key not in ignored}
    values = _by_number(tallies, group, layer) if tallies else {}
    if values is None:
        labels = ", ".join(f"{label.value} {label.name}" for label in layer.labels)
        held = ", ".join(list(tallies)[:8]) + (", ..." if len(tallies) > 8 else "")
        return Suggestion(layer.name, ignored, f"What they hold ({held}) does not say which label is meant ({labels}).")
    return Suggestion(layer.name, ignored | {key: Destination(layer.name, value) for key, value in values.items()})


def sides_of(layer: Layer) -> tuple[int, int] | None:
    """The values of the right and the left lung, if the layer has both."""
    values = {label.role: label.value for label in layer.labels}
    return (values["right_lung"], values["left_lung"]) if {"right_lung", "left_lung"} <= set(values) else None


def destination_names(layer: Layer) -> dict[int, str]:
    """Everything that a segment can become in this layer."""
    by_side = {BY_SIDE: "Right or left lung, by side"} if sides_of(layer) else {}
    return {label.value: label.name for label in layer.labels} | by_side | {IGNORE: "Not reviewed"}


def _role(name: str) -> str:
    plain = " ".join(words_of(name))
    return next((role for role, pattern in ROLE_PATTERNS.items() if re.search(pattern, plain)), "")


def _lesions_left_out(group: MaskGroup, named: dict[str, Destination], layers: Sequence[Layer]) -> str:
    """A lesion that no label suits would be stored as confirmed healthy tissue."""
    left = {key: _role(tally.name) for key, tally in group.segments.items() if key not in named}
    lost = [key for key, role in left.items() if BROADER_ROLES.get(role) == "lesion"]
    matters = lost and not all(layer.recipe.auxiliary for layer in layers)
    return f"No label is named like the lesions in {', '.join(lost[:8])}." if matters else ""


def _ignore_left_out(group: MaskGroup, named: dict[str, Destination], layers: Sequence[Layer]) -> str:
    """What nobody has reviewed would be stored as confirmed background."""
    left = {key: tally.name for key, tally in group.segments.items() if key not in named}
    lost = [key for key, name in left.items() if words_of(name)[:1] == ["ignore"] and not _ignored(name, layers)]
    return f"Nothing says which layer is not reviewed in {lost[0]}." if lost else ""


def _layer_named_in(names: Sequence[str], layers: Sequence[Layer]) -> Layer | None:
    """The last name that says anything decides."""
    for part in reversed(names):
        role = _role(part)
        recipe = RECIPES_BY_ROLE[BROADER_ROLES.get(role, "lesion")] if role else None
        exact = [layer for layer in layers if words_of(layer.name) == words_of(part)]
        alike = [each for each in layers if set(words_of(each.name)) <= set(words_of(part)) or each.recipe == recipe]
        if named := exact or alike:
            return named[-1]
    return None


def _ignored(name: str, layers: Sequence[Layer]) -> Destination | None:
    """For an export's segment `Ignore: LAYER`."""
    words = words_of(name)
    layer = _layer_named_in([" ".join(words[1:])], layers) if words[:1] == ["ignore"] else None
    return Destination(layer.name, IGNORE) if layer else None


def _by_name(name: str, layers: Sequence[Layer]) -> Destination | None:
    words, role = words_of(name), _role(name)
    for layer in layers:
        for label in layer.labels:
            if words and words_of(label.name) == words:
                return Destination(layer.name, label.value)
    by_role = (Destination(layer.name, value) for layer in layers if (value := _value_for(role, layer)))
    return next(by_role, None) if role and words[0] != "ignore" else None


def _value_for(role: str, layer: Layer) -> int | None:
    """Among several labels, "lesion" or "lung" does not say which is meant, even if one of them is coded so."""
    coded, broader = [label.value for label in layer.labels if role and label.role == role], BROADER_ROLES.get(role)
    if len(coded) == 1 and role != broader:
        return coded[0]
    if role == "lung" and sides_of(layer):
        return BY_SIDE
    if broader is None or len(layer.labels) > 1:
        return None
    (only,) = layer.labels
    of_the_chest = layer.recipe == RECIPES_BY_ROLE[broader] and only.role in ("", broader)
    return only.value if coded or of_the_chest else None


def _unreviewed(group: MaskGroup, layer: Layer) -> list[str]:
    """255 marks what nobody has reviewed in our exports and many others, but the structure itself in a white mask."""
    if stated := [key for key, tally in group.segments.items() if group.legend.get(tally.value) == NOT_REVIEWED]:
        return stated
    tally = group.segments.get(str(IGNORE))
    others = {other.value for other in group.segments.values()} - {IGNORE}
    return [str(IGNORE)] if tally and (tally.fills_a_slice or (others and others <= set(layer.values))) else []


def _by_number(tallies: dict[str, Tally], group: MaskGroup, layer: Layer) -> dict[str, int] | None:
    """For segments whose names say nothing. None where any choice would be a guess."""
    stated = {key: to.value for key, x in tallies.items() if (to := _by_name(group.legend.get(x.value, ""), [layer]))}
    if len(stated) == len(tallies):
        return stated
    if any(_role(tally.name) for tally in tallies.values()) or (
        layer.recipe == LUNG_RECIPE and len(tallies) > MAX_LOBES
    ):
        return None
    if len(layer.labels) == 1:
        return dict.fromkeys(tallies, layer.values[0])
    if len(tallies) == 1 and (value := _value_for(_role(group.pattern.split("/")[-1]), layer)):
        return dict.fromkeys(tallies, value)
    if sides := sides_of(layer):
        return _by_side(tallies, sides) if len(layer.labels) == 2 else _as_numbered(tallies, layer)
    # A 1 alone may mean any lesion rather than the first kind, and a legend that names no label numbers other things.
    return None if list(tallies) == ["1"] or group.legend else _as_numbered(tallies, layer)


def _as_numbered(tallies: dict[str, Tally], layer: Layer) -> dict[str, int] | None:
    fit = all(not tally.name and tally.value in layer.values for tally in tallies.values())
    return {key: tally.value for key, tally in tallies.items()} if fit else None


def _by_side(tallies: dict[str, Tally], sides: tuple[int, int]) -> dict[str, int]:
    """Data sets disagree on whether 1 is the right or the left lung, so where the voxels lie decides."""
    from_right = sorted(tallies, key=lambda key: float(np.median(tallies[key].offsets_mm)))
    if len(tallies) == 2 and max(tallies[from_right[0]].offsets_mm) < min(tallies[from_right[1]].offsets_mm) - 20:
        return dict(zip(from_right, sides, strict=True))
    return dict.fromkeys(tallies, BY_SIDE)
