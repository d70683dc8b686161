"""What ContourLoop's own exports say of their masks, so that they come back as they left.

Their segments are `stated`, and are kept even when empty: that a label was looked for and not found is truth too.
In other tools' files an empty segment is as likely a template that nobody has filled in.
"""

import hashlib
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.readers.found import Exported, Format, FoundMask, PlacedMask, Segment, Stated
from imaging.readers.side_files import MANIFEST, read_side_file

SOFTWARE = "ContourLoop"
IGNORED = "Ignore: "
NO_VOXELS = np.empty(0, np.int32)
DATA_SET_PREFIX = re.compile(r"^Dataset\d+_")


@dataclass(frozen=True)
class Contents:
    """A manifest. `scans` has, by scan and layer, whether that was complete; None where a sample had finished it."""

    format: str
    layers: dict[str, Layer]
    scans: dict[str, dict[str, bool | None]]
    checksums: dict[str, str]


def short_text(text: str, max_bytes: int = 64) -> str:
    """One DICOM value on one line: a backslash would start a second."""
    return " ".join(text.replace("\\", "/").split()).encode()[:max_bytes].decode(errors="ignore")


def copy_uid(original: str) -> str:
    """The UID under which a series or an image that kept its identifiers is exported (PS3.5 B.2)."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'{SOFTWARE} copy of {original}').int}"


def stated_by_name(name: str, layer: str = "") -> Stated:
    return Stated(name.removeprefix(IGNORED), None) if name.startswith(IGNORED) else Stated(layer, name)


def described(mask: FoundMask) -> FoundMask:
    """With what the manifest says of it, if it lies where an export put it."""
    path = mask.files[0].path
    for folder in path.parents[1:3]:
        contents, parts = _contents(folder / MANIFEST), path.relative_to(folder).parts
        if not (contents and (checksum := contents.checksums.get("/".join(parts)))):
            continue
        scan = parts[1] if contents.format == "png" else re.sub(r"\.(nii\.gz|seg\.nrrd|dcm)$", "", path.name)
        complete = contents.scans.get(scan, {})
        layers = [layer for layer in contents.layers.values() if layer.name in complete]
        if mask.format not in (Format.NRRD, Format.RTSTRUCT):
            layers = [layer for layer in layers if layer.name == DATA_SET_PREFIX.sub("", parts[0])]
        if not layers:
            continue
        with path.open("rb") as file:
            # Whoever has edited the mask since may have completed it.
            unchanged = hashlib.file_digest(file, "sha256").hexdigest() == checksum
        known = {x.name: whole for x in layers if unchanged and (whole := complete[x.name]) is not None}
        index = int(path.stem) - 1 if mask.format is Format.PICTURES and path.stem.isdecimal() else None
        return replace(mask, read=partial(_read, mask, layers, contents.format), export=Exported(scan, index, known))
    return mask


def completeness(masks: Iterable[FoundMask]) -> dict[str, bool]:
    """By layer, whether one scan's masks left their project complete, where that is known."""
    return {layer: whole for mask in masks if mask.export for layer, whole in mask.export.complete.items()}


def stated_labels(
    segments: Mapping[str, tuple[Stated | None, bool]], layers: Sequence[Layer], asked: str
) -> dict[str, tuple[str, int]]:
    """The layer and value of each segment for which they are certain, given what is stated and whether it has voxels.

    An empty segment says only that its layer was reviewed, so any label of that layer will do. It says nothing while
    a drawn one of its layer has no label. A lone layer that the project lacks is the one `asked` for, if any.
    """
    by_name = {layer.name: layer for layer in layers}
    held = {stated.layer for stated, _ in segments.values() if stated}
    renamed = dict.fromkeys(held, asked) if asked and len(held) == 1 and held.isdisjoint({"", *by_name}) else {}
    found, unplaced = {}, set()
    for key, (stated, drawn) in segments.items():
        stated = stated and replace(stated, layer=renamed.get(stated.layer, stated.layer))
        if stated and (label := _label_of(stated, layers)):
            found[key] = label[0].name, label[1]
        elif drawn:
            unplaced.add(stated.layer if stated else "")
        elif stated and stated.layer in by_name:
            found[key] = stated.layer, by_name[stated.layer].values[0]
    return {key: to for key, to in found.items() if segments[key][1] or unplaced.isdisjoint({"", to[0]})}


def _label_of(stated: Stated, layers: Sequence[Layer]) -> tuple[Layer, int] | None:
    """The one label, or IGNORE, that an export would have written as `stated`."""
    own = [layer for layer in layers if layer.name == stated.layer]
    if stated.label is None:
        return (own[0], IGNORE) if own else None
    labels = [(layer, label) for layer in own or layers for label in layer.labels]
    found = [(layer, label.value) for layer, label in labels if label.name == stated.label] or [
        (layer, label.value)
        for layer, label in labels
        if short_text(stated.label) in (short_text(x).strip() for x in (label.name, f"{layer.name}: {label.name}"))
    ]
    return found[0] if len(found) == 1 else None


def _read(mask: FoundMask, layers: list[Layer], format_name: str, grid: Grid) -> PlacedMask:
    placed = mask.read(grid)
    if mask.format in (Format.NIFTI, Format.PICTURES):
        return replace(placed, segments=_numbered(placed.segments, layers[0], renumbered=format_name == "nnunet"))
    segments = []
    for segment in placed.segments:
        # A structure set does not say which layer a region is of.
        found = segment.stated and not segment.stated.layer and _label_of(segment.stated, layers)
        names = {label.value: label.name for label in found[0].labels} if found else {}
        segments.append(replace(segment, stated=Stated(found[0].name, names[found[1]])) if found else segment)
    return replace(placed, segments=segments)


def _numbered(segments: list[Segment], layer: Layer, *, renumbered: bool) -> list[Segment]:
    names: dict[int, str | None] = {label.value: label.name for label in layer.labels} | {IGNORE: None}
    if renumbered:
        names = {number: names[value] for number, value in enumerate(sorted(names), 1)}
    empty = {value: Segment(value, "", NO_VOXELS) for value, name in names.items() if name is not None}
    return [
        replace(segment, stated=Stated(layer.name, names[value])) if value in names else segment
        for value, segment in sorted((empty | {segment.value: segment for segment in segments}).items())
    ]


def _contents(path: Path) -> Contents | None:
    return _parsed(path, path.stat().st_mtime_ns) if path.is_file() else None


@lru_cache(maxsize=16)
def _parsed(path: Path, modified_ns: int) -> Contents | None:
    """Another program's manifest says nothing, and a damaged one is reported when the mask's legend is read."""
    try:
        stated = read_side_file(path)
        layers = {layer.name: layer for layer in map(Layer.from_json, stated["layers"])}
        scans = {scan["name"]: _complete_layers(scan, layers) for scan in stated["scans"]}
        return Contents(stated["format"], layers, scans, dict(stated["files"]))
    except (InputError, AttributeError, KeyError, TypeError, ValueError):
        return None


def _complete_layers(scan: dict[str, Any], layers: Mapping[str, Layer]) -> dict[str, bool | None]:
    whole = {name: bool((scan | layer)["complete"]) for name, layer in scan["layers"].items()}
    sampled = {name for name in whole if scan.get("finished") and not layers[name].recipe.auxiliary}
    return {name: True if whole[name] else None if name in sampled else False for name in whole}
