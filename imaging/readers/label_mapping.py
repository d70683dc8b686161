"""Suggesting which of a project's labels each value or segment of some mask files stands for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from imaging.grid import Grid
from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.meanings import MEANINGS
from imaging.readers.found import Segment, Stated
from imaging.readers.own_exports import stated_labels
from imaging.readers.side_files import NOT_REVIEWED, Legend
from imaging.readers.vocabulary import ANATOMY_WORDS, LESION_WORDS, among, without_attempts, words_of
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE

# Not a label: the voxels are shared out between the right and the left lung.
BY_SIDE = -1
MAX_LOBES = 5

NO_OTHER_ORGAN = rf"^(?!.*\b({ANATOMY_WORDS.pattern}|ptv|minus)\b)"
LUNG_WORDS = rf"{NO_OTHER_ORGAN}.*\b(lungs?|lobes?|lungmask)\b"
ROLE_PATTERNS = {
    "ground_glass": r"\b(ggos?|ground ?glass)\b",
    "consolidation": r"\bconsolidations?\b",
    "effusion": rf"{NO_OTHER_ORGAN}.*\beffusions?\b",
    "lesion": rf"\b({LESION_WORDS.pattern})\b",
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
    fills_an_edge: bool = False
    offsets_mm: list[float] = field(default_factory=list)
    stated: Stated | None = None


@dataclass
class MaskGroup:
    """Mask files that are named alike and share a `legend`. `layer` is set if the user said which one they are for.

    `given` counts the parts of `pattern` that lie within the path which the user named: 0 for a file, 1 for a folder.
    """

    pattern: str
    layer: str = ""
    legend: Legend = field(default_factory=dict)
    given: int = 3
    scans: set[object] = field(default_factory=set)
    segments: dict[str, Tally] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """What the files' names, and then their folders', say that they show."""
        parts = self.pattern.split("/")[::-1][: max(self.given, 1)]
        return list(filter(None, (" ".join(without_attempts(words_of(part))) for part in parts)))

    @property
    def name(self) -> str:
        return next(iter(self.names), "")

    def count(self, scan: object, segments: list[Segment], grid: Grid) -> None:
        self.scans.add(scan)
        middle = grid.positions(np.array(grid.shape) // 2)
        for segment in segments:
            tally = self.segments.setdefault(segment.key, Tally(segment.value, segment.name, stated=segment.stated))
            if not len(segment.voxels):
                continue
            tally.voxels += len(segment.voxels)
            tally.fills_an_edge |= segment.value == IGNORE and _fills_an_edge(segment, grid)
            sample = np.unravel_index(segment.voxels[:: 1 + len(segment.voxels) // 997], grid.shape)
            tally.offsets_mm.append(float(grid.positions(np.transpose(sample))[:, 0].mean() - middle[0]))


@dataclass(frozen=True)
class Suggestion:
    """Segments without a destination are left out. With a `doubt`, the user has to decide.

    Files that are `left_out` show something else, and say nothing of the layer, not even that it is empty.
    """

    layer: str
    destinations: dict[str, Destination]
    doubt: str = ""
    left_out: bool = False


def suggest(groups: Mapping[str, MaskGroup], layers: Sequence[Layer]) -> dict[str, Suggestion]:
    """The files of one scan are weighed by their names, as the segments of one file are."""
    suits = {key: _suits(group, layers) for key, group in groups.items()}
    suggestions = {}
    for key, group in groups.items():
        others = {each: other for each, other in groups.items() if each != key and other.layer == group.layer}
        rivals = [each for each, other in others.items() if suits[each] is not False and other.scans & group.scans]
        rivals = [each for each in rivals if groups[each].names != group.names and len(_allowed(group, layers)) == 1]
        if suits[key] is False and any(suits[each] is not False for each in others):
            suggestions[key] = Suggestion("", {}, left_out=True)
        elif suits[key] is False and not _stated(group, layers):
            suggestions[key] = Suggestion("", {}, f"The files {group.pattern} are named like something else.")
        elif suits[key] is None and group.name and any(suits[each] for each in rivals):
            suggestions[key] = Suggestion("", {}, left_out=True)
        elif suits[key] is None and rivals:
            suggestions[key] = Suggestion("", {}, "A scan has several mask files, and no label is named like these.")
        else:
            suggestions[key] = _suggest(group, layers)
    return suggestions


def label_words(layers: Sequence[Layer]) -> set[str]:
    names = [name for layer in layers for name in (layer.name, *(label.name for label in layer.labels))]
    return {word for name in names for word in words_of(name) if len(word) > 2 and not word.isdigit()}


def _allowed(group: MaskGroup, layers: Sequence[Layer]) -> list[Layer]:
    return [layer for layer in layers if group.layer in ("", layer.name)]


def _suits(group: MaskGroup, layers: Sequence[Layer]) -> bool | None:
    """Whether the files are named like what they may become, or like something else; None if their names do not say."""
    allowed = _allowed(group, layers)
    if stated := _stated(group, layers):
        return any(group.layer in ("", layer) for layer, _ in stated.values())
    if any(_by_name(tally.name or group.legend.get(tally.value, ""), allowed) for tally in group.segments.values()):
        return True
    for name in group.names:
        role, layer = _role(name), _layer_named_in([name], layers)
        if group.given and _is_lesion_elsewhere(name, allowed):
            return False
        if _by_name(name, allowed) or any(words_of(each.name) == words_of(name) for each in allowed):
            return True
        if _is_other_anatomy(name) or role == "effusion":
            # One file, which the user named for the layer, is taken at their word.
            return None if group.given == 0 else False
        if layer:
            return layer in allowed
        if _by_name(name, layers) or (BROADER_ROLES.get(role) == "lung" and group.given):
            return False
    return None


def _is_other_anatomy(name: str) -> bool:
    return not _role(name) and any(among(word, ANATOMY_WORDS) for word in words_of(name))


def _is_lesion_elsewhere(name: str, layers: Sequence[Layer]) -> bool:
    """A liver tumour is no lung lesion, unless a label or layer is named after the liver."""
    words = set(words_of(name))
    organs = {word for word in words if among(word, ANATOMY_WORDS)} - label_words(layers)
    of_the_chest = all(layer.recipe in RECIPES_BY_ROLE.values() for layer in layers)
    return bool(organs) and of_the_chest and _role(name) == "lesion" and words.isdisjoint({"lung", "lungs"})


def _stated(group: MaskGroup, layers: Sequence[Layer]) -> dict[str, tuple[str, int]]:
    return stated_labels({key: (x.stated, x.voxels > 0) for key, x in group.segments.items()}, layers, group.layer)


def _suggest(group: MaskGroup, layers: Sequence[Layer]) -> Suggestion:
    """What our own exports state is exact. Other segments go by their names and numbers."""
    found = _stated(group, layers)
    stated = {key: Destination(*to) for key, to in found.items() if group.layer in ("", to[0])}
    drawn = {key: tally for key, tally in group.segments.items() if tally.voxels}
    if found and drawn.keys() <= found.keys():
        held = sorted({layer for layer, _ in found.values()})
        return Suggestion(group.layer or (held[0] if len(held) == 1 else ""), stated)
    guess = _by_names_and_numbers(replace(group, segments=drawn), layers)
    return replace(guess, destinations=guess.destinations | stated)


def _by_names_and_numbers(group: MaskGroup, layers: Sequence[Layer]) -> Suggestion:
    allowed = _allowed(group, layers)
    by_file = _by_name(group.name, allowed)
    allowed_by_file = [layer for layer in allowed if by_file and layer.name == by_file.layer]
    names = [*group.legend.values(), *group.pattern.split("/")]
    layer = allowed[0] if len(allowed) == 1 else next(iter(allowed_by_file), None) or _layer_named_in(names, layers)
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
    lost = [key for key, name in left.items() if words_of(name)[:1] == ("ignore",) and not _ignored(name, layers)]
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
    layer = _layer_named_in([" ".join(words[1:])], layers) if words[:1] == ("ignore",) else None
    return Destination(layer.name, IGNORE) if layer else None


def _by_name(name: str, layers: Sequence[Layer]) -> Destination | None:
    words, role = words_of(name), _role(name)
    for layer in layers:
        for label in layer.labels:
            if words and words_of(label.name) == words:
                return Destination(layer.name, label.value)
    for layer in layers:
        for label in layer.labels:
            titles = [label.name, *([MEANINGS[label.role].title] if label.role.endswith("_lobe") else [])]
            if _gist(words) and any(_gist(words) == _gist(words_of(title)) for title in titles):
                return Destination(layer.name, label.value)
    by_role = (Destination(layer.name, value) for layer in layers if (value := _value_for(role, layer)))
    return next(by_role, None) if role and words[0] != "ignore" else None


def _gist(words: Sequence[str]) -> set[str]:
    """So that kidney_left is the left kidney, and lung_upper_lobe_left the left upper lobe."""
    return set(words) - {"of", *(["lung"] if "lobe" in words else [])}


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


def _fills_an_edge(segment: Segment, grid: Grid) -> bool:
    """An unreviewed slice does, and so does the padding of a resampled one. A structure does not."""
    mask = np.zeros(grid.shape, bool)
    mask.ravel()[segment.voxels] = True
    return bool(mask[:, [0, -1]].all(axis=2).any() or mask[:, :, [0, -1]].all(axis=1).any())


def _unreviewed(group: MaskGroup, layer: Layer) -> list[str]:
    """255 marks what nobody has reviewed in our exports and many others, but the structure itself in a white mask."""
    if stated := [key for key, tally in group.segments.items() if group.legend.get(tally.value) == NOT_REVIEWED]:
        return stated
    tally = group.segments.get(str(IGNORE))
    others = {other.value for other in group.segments.values()} - {IGNORE}
    return [str(IGNORE)] if tally and (tally.fills_an_edge or (others and others <= set(layer.values))) else []


def _by_number(tallies: dict[str, Tally], group: MaskGroup, layer: Layer) -> dict[str, int] | None:
    """For segments whose names say nothing. None where any choice would be a guess."""
    stated = {key: to.value for key, x in tallies.items() if (to := _by_name(group.legend.get(x.value, ""), [layer]))}
    if len(stated) == len(tallies):
        return stated
    names = {key: tally.name or group.legend.get(tally.value, "") for key, tally in tallies.items()}
    rest = [name for key, name in names.items() if key not in stated]
    if stated and all(map(_is_other_anatomy, rest)):
        return stated
    is_vouched_for = group.given == 0 and len(tallies) == 1
    if any(_role(tally.name) for tally in tallies.values()) or (
        any(map(_is_other_anatomy, rest)) and not is_vouched_for
    ):
        return None
    if layer.recipe == LUNG_RECIPE and len(tallies) > MAX_LOBES:
        return None
    if len(tallies) > 1 and "and" in words_of(group.pattern):
        return None
    if len(layer.labels) == 1:
        return dict.fromkeys(tallies, layer.values[0])
    by_file = _by_name(group.name, [layer])
    if by_file and len(tallies) == 1:
        return dict.fromkeys(tallies, by_file.value)
    if by_file and by_file.value != BY_SIDE:
        return None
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
