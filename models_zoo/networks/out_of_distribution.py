"""Whether a scan is like those a model learned from, by a few traits that a radiologist can check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from imaging.layers import Layer
from imaging.layout import Plane
from imaging.volume import Volume
from models_zoo.classical.methods import CHEST_RECIPES
from models_zoo.networks.scan_view import ScanView

Ranges = dict[str, list[float]]
SAMPLED_SLICES = 9
SOFT_TISSUE_HU, AERATED_HU = (-200, 200), -500


@dataclass(frozen=True)
class Trait:
    """A value is out of range if it lies more than `factor` times, and more than `margin`, beyond those trained on."""

    words: str
    unit: str
    factor: float = 1
    margin: float = 0
    chest_only: bool = False

    def is_out_of_range(self, value: float, low: float, high: float) -> bool:
        return value < min(low / self.factor, low - self.margin) or value > max(high * self.factor, high + self.margin)


TRAITS = {
    "slice_mm": Trait("slice spacing", " mm", factor=2.5),
    "noise_hu": Trait("noise", " HU", factor=2.5, margin=10),
    "lung_hu": Trait("aerated lung", " HU", margin=120, chest_only=True),
    "lung_percent": Trait("share of air in the body", "%", factor=3, chest_only=True),
    "body_mm": Trait("body width", " mm", factor=1.5),
    "pixel_mm": Trait("pixel size", " mm", factor=2.5),
    "field_mm": Trait("field of view", " mm", factor=2),
}


def traits_for(layer: Layer, view: ScanView) -> dict[str, float]:
    """Those that bear on a layer. Only a scan in Hounsfield units has any but its geometry."""
    volume, is_chest = view.volume, layer.recipe in CHEST_RECIPES
    slice_mm, *pixel_mm = volume.grid.spacing_mm
    traits = (
        traits_of(volume) if volume.calibrated else {"slice_mm": round(slice_mm, 1)} if volume.grid.shape[0] > 1 else {}
    )
    if view.settings.channels:
        field_mm = np.multiply(volume.grid.shape[1:], pixel_mm).max()
        traits |= {"pixel_mm": round(min(pixel_mm), 2), "field_mm": round(field_mm)}
    return {name: float(value) for name, value in traits.items() if is_chest or not TRAITS[name].chest_only}


def traits_of(volume: Volume) -> dict[str, float]:
    """Those traits that a scan in Hounsfield units has; a single slice has no spacing, and a head no aerated lung."""
    slice_mm, row_mm, column_mm = volume.grid.spacing_mm
    whole = volume.voxels[
        np.unique(((np.arange(SAMPLED_SLICES) + 0.5) / SAMPLED_SLICES * len(volume.voxels)).astype(int))
    ]
    row_step, column_step = max(1, round(3 / row_mm)), max(1, round(3 / column_mm))
    hu = whole[:, ::row_step, ::column_step]
    tissue = ndimage.binary_opening(hu > AERATED_HU, np.ones((1, 2, 2)))
    body = np.stack([ndimage.binary_fill_holes(plane) for plane in tissue])
    air = hu[body & (hu < AERATED_HU)]
    traits = {"lung_percent": 100 * air.size / max(1, body.sum())}
    if len(volume.voxels) > 1:
        traits["slice_mm"] = slice_mm
    if body.any():
        traits["body_mm"] = body.sum(axis=2).max() * column_step * column_mm
    if air.size:
        traits["lung_hu"] = np.percentile(air, 25)
    rows = whole[:, ::row_step].astype(np.int32)
    soft = (rows > SOFT_TISSUE_HU[0]) & (rows < SOFT_TISSUE_HU[1])
    if (steps := np.abs(np.diff(rows))[soft[..., 1:] & soft[..., :-1]]).size:
        traits["noise_hu"] = np.median(steps)
    return {name: round(float(value), 1) for name, value in traits.items()}


def widened(ranges: Ranges, traits: Mapping[str, float]) -> Ranges:
    seen = {name: [*ranges.get(name, []), value] for name, value in traits.items()}
    return ranges | {name: [min(values), max(values)] for name, values in seen.items()}


def caution_for(ranges: Ranges, traits: Mapping[str, float], planes: Sequence[str], plane: Plane) -> str:
    """A sentence on how a scan differs from a model's training scans, or "" if it does not."""
    differences = [] if plane in planes else [f"{plane} slices (trained on {' and '.join(planes)})"]
    for name, trait in TRAITS.items():
        if name in traits and name in ranges and trait.is_out_of_range(traits[name], *ranges[name]):
            trained_on = " to ".join(dict.fromkeys(f"{value:g}" for value in ranges[name]))
            differences.append(f"{trait.words} {traits[name]:g}{trait.unit} (trained on {trained_on})")
    if not differences:
        return ""
    return f"Unlike the scans that the model learned from: {', '.join(differences)}. Check its proposal with care."
