"""The strokes of a simulated reader. They depend on the truth alone, so both products get the same."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.graph import route_through_array
from skimage.measure import find_contours

from imaging.masks import IGNORE, Mask
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.simulated_gestures import Region

LEAST_LESION_MM2 = 100
AROUND_MM = 8
# A pointer reports its place only now and then.
POINT_EVERY = 3


@dataclass(frozen=True)
class Scribbled:
    """The largest lesion of a slice, a stroke along it and one around it. In `truth`, other lesions are ignored."""

    truth: Mask
    strokes: tuple[Prompt, Prompt]


def scribbled_lesions(truth: Mask, spacing_mm: tuple[float, float], count: int) -> list[Scribbled]:
    """On `count` slices spread evenly over those with a lesion worth a stroke."""
    largest = {index: _largest(plane) for index, plane in enumerate(truth) if plane.any()}
    worthy = [index for index, lesion in largest.items() if lesion.sum() * np.prod(spacing_mm) >= LEAST_LESION_MM2]
    chosen = sorted({worthy[int((part + 0.5) * len(worthy) / count)] for part in range(count)})
    return [_scribbled(index, largest[index], truth[index] != 0, spacing_mm) for index in chosen]


def _largest(plane: Mask) -> Region:
    parts, _ = ndimage.label(plane)
    return parts == np.bincount(parts.ravel())[1:].argmax() + 1


def _scribbled(index: int, lesion: Region, lesions: Region, spacing_mm: tuple[float, float]) -> Scribbled:
    def stroke(path: np.ndarray, *, add: bool) -> Prompt:
        points = tuple((row, column) for row, column in path[::POINT_EVERY].tolist())
        return Prompt(Gesture.SCRIBBLE, index, points, add)

    strokes = stroke(_along(lesion), add=True), stroke(_around(lesion, lesions, spacing_mm), add=False)
    return Scribbled(np.where(lesions & ~lesion, IGNORE, lesion).astype(np.uint8), strokes)


def _along(lesion: Region) -> np.ndarray:
    """From one end of the lesion's core to the other, keeping away from its edge."""
    depth = ndimage.distance_transform_edt(lesion)
    core = np.argwhere(depth >= depth.max() / 2)
    one_end = core[np.square(core - core.mean(axis=0)).sum(axis=1).argmax()]
    other_end = core[np.square(core - one_end).sum(axis=1).argmax()]
    return np.array(route_through_array(1 / (depth + 1e-3) ** 2, one_end, other_end)[0])


def _around(lesion: Region, lesions: Region, spacing_mm: tuple[float, float]) -> np.ndarray:
    """The longest part of a loop around the lesion that touches no other."""
    distance_mm = ndimage.distance_transform_edt(~lesion, spacing_mm)
    loop = np.rint(max(find_contours(distance_mm, AROUND_MM), key=len)).astype(int)
    blocked = ndimage.binary_dilation(lesions, iterations=2)[tuple(loop.T)]
    from_a_block = np.roll(np.arange(len(loop)), -blocked.argmax())
    return loop[from_a_block][_largest((~blocked[from_a_block]).astype(np.uint8))]
