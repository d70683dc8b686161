"""Deriving a layer's settings from the fingerprints of its confirmed scans."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import median

import numpy as np

from imaging.layers import Layer
from imaging.volume import Modality, Volume
from models_zoo.networks.architectures import FAST
from models_zoo.networks.channels import Channel
from models_zoo.networks.scan_view import LONGEST_SIDE
from models_zoo.networks.settings import Settings, settings_for
from models_zoo.training.fingerprint import Fingerprint

# Every label should be at least so many pixels wide, and so many thick.
WIDTH_PIXELS, THICKNESS_PIXELS = 28, 6.5
COARSEST_MM, MOST_ENLARGEMENT = 2.0, 2
# Before anything is confirmed, a picture gets about this many pixels a side.
FIELD_PIXELS = 224
CROP_SIDES = (64, 80, 96, 112, 128)
# Labels of one density need their surroundings to be seen too.
LEAST_WIDTH_HU, MARGIN = 400, 0.15
# Anatomy that turns more than this between scans has no upright pose, as the heart in its short axis has none.
UPRIGHT_DEGREES, LEAST_ROTATION_DEGREES = 10, 20
SIDE_WORDS = re.compile(r"(?<![a-z])(left|right|lt|rt|l|r)(?![a-z])")
# A renewed pixel size or window must differ by more than this share to replace the one that a model has learned.
TOLERANCE = 0.25


def is_derived(layer: Layer, volume: Volume) -> bool:
    """The chest recipes have fixed settings, which are for CT."""
    return layer.recipe.derived or volume.modality is not Modality.CT


def settings_for_scan(layer: Layer, volume: Volume) -> Settings:
    """For learning within one scan, before there is a model or a confirmed mask."""
    if is_derived(layer, volume):
        return derive_settings(layer, FAST, [Fingerprint.of(volume, layer)])
    return settings_for(layer, FAST, min(volume.grid.spacing_mm[1:]))


def derive_settings(layer: Layer, architecture: str, fingerprints: Sequence[Fingerprint]) -> Settings:
    """For the commonest kind of scan among them, if they differ in their sequences."""
    sequences = Counter(each.sequences for each in fingerprints).most_common(1)[0][0]
    scans = [each for each in fingerprints if each.sequences == sequences]
    labelled = [each for each in scans if each.labels]
    pixel_mm = _pixel_mm(layer, scans)
    extent_pixels = median(each.extent_mm for each in labelled) / pixel_mm if labelled else 64
    return replace(
        settings_for(layer, architecture, pixel_mm),
        channels=tuple(Channel(*sequence, _window_hu(scans, n)) for n, sequence in enumerate(sequences)),
        clearest=int(np.sum([each.contrasts for each in scans], axis=0).argmax()),
        pixel_mm=pixel_mm,
        crop_pixels=min(CROP_SIDES, key=lambda side: abs(side - min(1.5 * extent_pixels, max(96, extent_pixels)))),
        neighbour_mm=min(3.0, round(3 * pixel_mm, 1)),
        smoothing_mm=min(2.0, round(1.6 * pixel_mm, 1)),
        rotation_degrees=_rotation_degrees(layer, labelled),
        mirror=bool(labelled) and all(each.columns_cross_sides for each in scans) and not _has_sides(layer, labelled),
    )


def renewed(settings: Settings, previous: Settings) -> Settings:
    """`settings`, but with the view of scans that the `previous` model has learned, unless the data has outgrown it."""
    if not reads_alike(settings, previous) or abs(math.log(settings.pixel_mm / previous.pixel_mm)) > TOLERANCE:
        return settings
    if len(settings.channels) != len(previous.channels) or not all(
        _windows_agree(new.window_hu, old.window_hu)
        for new, old in zip(settings.channels, previous.channels, strict=True)
    ):
        return settings
    return replace(settings, **previous.view) if settings.channels else settings


def reads_alike(settings: Settings, previous: Settings) -> bool:
    """Whether a network of one can go on learning under the other. A new pixel size or window is soon learned."""
    ours, theirs = (each.channels or (Channel("", Modality.CT),) for each in (settings, previous))
    return len(ours) == len(theirs) and all(
        new.modality == old.modality and (new.key == old.key or not (new.key and old.key))
        for new, old in zip(ours, theirs, strict=True)
    )


def _windows_agree(new: tuple[int, int] | None, old: tuple[int, int] | None) -> bool:
    if new is None or old is None:
        return new == old
    return bool(np.abs(np.subtract(new, old)).max() <= TOLERANCE * (old[1] - old[0]))


def _pixel_mm(layer: Layer, scans: Sequence[Fingerprint]) -> float:
    """Finer than the scans' own for small structures, since the network works at half its input's resolution."""
    scan_mm, field_mm = median(each.pixel_mm for each in scans), median(each.field_mm for each in scans)
    by_label = [
        median(min(shape.diameter_mm / WIDTH_PIXELS, shape.thickness_mm / THICKNESS_PIXELS) for shape in shapes)
        for value in layer.values
        if (shapes := [each.labels[value] for each in scans if value in each.labels])
    ]
    wanted_mm = min(by_label, default=field_mm / FIELD_PIXELS)
    return round(max(min(wanted_mm, max(COARSEST_MM, scan_mm)), scan_mm / MOST_ENLARGEMENT, field_mm / LONGEST_SIDE), 2)


def _window_hu(scans: Sequence[Fingerprint], sequence: int) -> tuple[int, int] | None:
    """The 0.5th to 99.5th percentile of each label and its surroundings, with a margin; None unless all are in HU."""
    if not all(each.calibrated[sequence] for each in scans):
        return None
    samples = [each.values[sequence] for each in [each for each in scans if each.labels] or scans]
    ranges = [
        np.percentile(np.concatenate([sample[value] for sample in samples if value in sample]), (0.5, 99.5))
        for value in {value for sample in samples for value in sample}
    ]
    low, high = np.min(ranges), np.max(ranges)
    middle, reach = (low + high) / 2, max((high - low) * (0.5 + MARGIN), LEAST_WIDTH_HU / 2)
    return round(max(middle - reach, min(low, -1024))), round(middle + reach)


def _has_sides(layer: Layer, scans: Sequence[Fingerprint]) -> bool:
    """Whether a label is named for a side, or keeps to one side of the picture or of another label."""
    if any(SIDE_WORDS.search(f"{label.name} {label.role}".casefold()) for label in layer.labels):
        return True
    offsets: dict[tuple[int, ...], list[float]] = {}
    for scan in scans:
        for value, shape in scan.labels.items():
            offsets.setdefault((value,), []).append(shape.centre_mm[1] / max(shape.spread_mm, scan.pixel_mm))
        for (value, shape), (other, beside) in combinations(scan.labels.items(), 2):
            spread_mm = max(shape.spread_mm + beside.spread_mm, scan.pixel_mm)
            offsets.setdefault((value, other), []).append((shape.centre_mm[1] - beside.centre_mm[1]) / spread_mm)
    return any(np.mean(np.multiply(found, side) > 1) >= 0.8 for found in offsets.values() for side in (-1, 1))


def _rotation_degrees(layer: Layer, scans: Sequence[Fingerprint]) -> float:
    """Any angle, if the line between the two most distant labels turns from scan to scan."""
    lines = [
        np.array(found) @ (1j, 1)
        for first, second in combinations(layer.values, 2)
        if (
            found := [
                each.labels[first].centre_mm - each.labels[second].centre_mm
                for each in scans
                if {first, second} <= each.labels.keys()
            ]
        )
    ]
    if not lines:
        return LEAST_ROTATION_DEGREES
    line = max(lines, key=lambda each: np.abs(each).mean())
    turns = np.abs(np.angle(line * line.sum().conjugate(), deg=True))
    return 180 if np.percentile(turns, 90) > UPRIGHT_DEGREES else LEAST_ROTATION_DEGREES
