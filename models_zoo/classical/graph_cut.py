"""The answer to a gesture when a project has no model: a local graph cut on intensity and texture.

It follows Boykov and Jolly's interactive cut. The voxels under the gesture and those around it each give a histogram,
and the cut weighs how well a voxel fits either against the length of the new contour, which is cheap along an edge.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce

from imaging.masks import Mask
from imaging.volume import Voxels
from models_zoo.classical.coarse import Field, Region
from models_zoo.classical.min_cut import CERTAIN, best_nodes
from models_zoo.prompts.gestures import Gesture, Prompt

REACH_MM = {Gesture.CLICK: 45, Gesture.SCRIBBLE: 35, Gesture.BOX: 8}
WINDOW_HU = (-1200, 400)
# Outside the chest, the window reaches this many times as far as the voxels around a gesture typically differ from it.
WINDOW_REACH, SURROUNDINGS_MM = 3.0, 25
MOST_NODES = 9000
CONTOUR_COST_MM = 2.6


def refine_any(pictures: Sequence[Voxels], spacing_mm: tuple[float, float], mask: Mask, prompt: Prompt) -> Mask:
    """For tissue of any kind, in any unit: on the sequence in which the gesture stands out most, windowed around it."""
    near = prompt.window(
        mask.shape, (math.ceil(SURROUNDINGS_MM / spacing_mm[0]), math.ceil(SURROUNDINGS_MM / spacing_mm[1]))
    )
    under = prompt.footprint(mask.shape)[near]
    if prompt.gesture != Gesture.BOX:
        under = ndimage.binary_dilation(under, iterations=2)

    def contrast(picture: Voxels) -> float:
        return float(abs(picture[near][under].mean() - picture[near].mean()) / (picture[near].std() or 1))

    picture = max(pictures, key=contrast).astype(np.float32)
    level = np.median(picture[near][under])
    differences = np.abs(picture[near] - level)
    reach = WINDOW_REACH * np.percentile(differences, 75) or differences.max() or 1
    return refine(np.interp(picture, (level - reach, level + reach), WINDOW_HU), spacing_mm, mask, prompt)


def refine(hu: Voxels, spacing_mm: tuple[float, float], mask: Mask, prompt: Prompt) -> Mask:
    """One slice's labels after the gesture. Nothing changes further than `REACH_MM` from it."""
    reach_mm = REACH_MM[prompt.gesture]
    window = prompt.window(hu.shape, (math.ceil(reach_mm / spacing_mm[0]), math.ceil(reach_mm / spacing_mm[1])))
    under, labels = prompt.footprint(hu.shape)[window], mask[window]
    settled = (labels == prompt.label) == prompt.add
    # Another label gives way only where the reader pointed at it.
    free = ~settled & np.isin(labels, np.unique([0, *labels[under]])) if prompt.add else ~settled
    if prompt.gesture == Gesture.BOX and not prompt.add:
        change = under & free
    else:
        change = _region_meant(hu[window], spacing_mm, under, settled, prompt.gesture) & free
        change = change & under if prompt.gesture == Gesture.BOX else _joined_to(under, change | (under & free))
    refined = mask.copy()
    refined[window][change] = prompt.label if prompt.add else 0
    return refined


def _joined_to(seeds: Region, region: Region) -> Region:
    parts, _ = ndimage.label(region, np.ones((3, 3)))
    return region & np.isin(parts, parts[ndimage.binary_dilation(seeds, iterations=2)])


def _region_meant(
    hu: Voxels, spacing_mm: tuple[float, float], under: Region, settled: Region, gesture: Gesture
) -> Region:
    """The voxels like those under the gesture. `settled` ones are already as the reader wants them."""
    step = math.ceil(math.sqrt(hu.size / MOST_NODES))
    node_mm = np.array(spacing_mm) * step
    intensity, texture = _features(hu, spacing_mm, step)
    seeds, done = block_reduce(under, step, np.max), settled[::step, ::step]
    distance_mm = ndimage.distance_transform_edt(~seeds, node_mm)
    if gesture == Gesture.BOX:
        depth_mm = ndimage.distance_transform_edt(np.pad(seeds, 1), node_mm)[1:-1, 1:-1]
        like, unlike, allowed = depth_mm, ~seeds + 1e-3, seeds
        prior = depth_mm / depth_mm.max() - 0.25
    else:
        like, unlike = np.exp(-((distance_mm / 4) ** 2) / 2), distance_mm * (~done + 0.02)
        # A gesture close to the contour asks for a small change.
        to_contour_mm = distance_mm[done].min(initial=np.inf)
        reach_mm = min(REACH_MM[gesture], 3 + 1.5 * to_contour_mm)
        allowed = distance_mm + node_mm.max() < REACH_MM[gesture]
        prior = 0.3 - 1.5 * distance_mm / reach_mm + CERTAIN * (distance_mm < 2)
    gain = np.log(_density(intensity, texture, like) / _density(intensity, texture, unlike)).clip(-3, 3) + prior
    gain[~allowed] = -CERTAIN
    gain[done] = CERTAIN
    chosen = _cut(gain, intensity, CONTOUR_COST_MM / node_mm.mean())
    smooth = ndimage.uniform_filter(np.kron(chosen, np.ones((step, step))), 2 * (step // 2) + 1, mode="nearest")
    return smooth[: hu.shape[0], : hu.shape[1]] > 0.5


def _features(hu: Voxels, spacing_mm: tuple[float, float], step: int) -> tuple[Field, Field]:
    """Windowed intensity and its local standard deviation, both from 0 to 1, for each block of `step` voxels."""
    darkest, brightest = WINDOW_HU
    grey = (np.clip(hu, darkest, brightest).astype(np.float32) - darkest) / (brightest - darkest)
    near = 1 / np.array(spacing_mm)
    mean, square = (ndimage.gaussian_filter(values, 2 * near) for values in (grey, grey**2))
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    intensity = ndimage.gaussian_filter(grey, near)
    rows, columns = (np.minimum(np.arange(0, size, step) + step // 2, size - 1) for size in hu.shape)
    return intensity[np.ix_(rows, columns)], np.minimum(4 * deviation[np.ix_(rows, columns)], 1)


def _density(intensity: Field, texture: Field, weights: Field) -> Field:
    """How common each node's features are among the weighted nodes."""
    bins = (intensity * 39).astype(int), (texture * 11).astype(int)
    counts = np.zeros((40, 12))
    np.add.at(counts, bins, weights)
    return ndimage.gaussian_filter(counts / counts.sum(), 2)[bins] + 1e-4


def _cut(gain: Field, intensity: Field, contour_cost: float) -> Region:
    """The nodes whose total gain, less the cost of the contour around them, is greatest."""
    nodes = np.arange(gain.size).reshape(gain.shape)
    # Without the diagonal neighbours, contours come out square.
    pairs = [(nodes[1:], nodes[:-1]), (nodes[:, 1:], nodes[:, :-1])]
    pairs += [(nodes[1:, 1:], nodes[:-1, :-1]), (nodes[1:, :-1], nodes[:-1, 1:])]
    first, second = (np.concatenate([side.ravel() for side in sides]) for sides in zip(*pairs, strict=True))
    share = np.repeat([0.5, 0.5, 0.35, 0.35], [side.size for side, _ in pairs])
    contrast = (intensity.flat[first] - intensity.flat[second]) ** 2
    link = share * contour_cost * (0.15 + np.exp(-contrast / (2 * contrast.sum() / max(len(contrast), 1) + 1e-9)))
    return best_nodes(gain.ravel(), first, second, link).reshape(gain.shape)
