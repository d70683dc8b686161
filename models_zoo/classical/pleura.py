"""Completing a lung's air with what is dense but still lung: vessels and consolidation."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from models_zoo.classical.coarse import CoarseScan, Parts, Region, from_beneath, grow, shrink
from models_zoo.classical.ribs import up_to_ribs

BONE_ABOVE_HU = 180


def out_to_pleura(scan: CoarseScan, air: Region, chest_centre: NDArray[np.float64], outwards: int) -> Region:
    """One lung, given its air. `outwards` is -1 for the right lung and 1 for the left.

    Against the ribs a lung is convex, so a dent that opens outwards is consolidation. A dent that opens towards the
    middle of the chest is the heart or the hilum, and a large one with no lung beneath it is the diaphragm.
    """
    steps = scan.pixels(3.5)
    lung = shrink(grow(air, steps), steps)
    lung |= up_to_ribs(scan, lung, outwards)
    hull = np.stack([_convex_hull(part) for part in lung])
    # Neighbouring dents are joined by slivers along the hull's edge.
    inner = shrink(hull)
    dents = Parts(inner & ~lung, in_plane=True)
    middle, mouth = dents.centre(), dents.centre(where=grow(~inner))
    opening, from_centre = mouth - middle, middle - chest_centre[:, None]
    faces_ribs = (opening * from_centre).sum(axis=0) >= 0.3 * np.hypot(*opening) * np.hypot(*from_centre)
    behind_mm, aside_mm = from_centre * scan.pixel_mm
    faces_ribs &= (np.abs(aside_mm) > 55) | (behind_mm > 30)  # Anything nearer the middle is mediastinum.
    enclosed = np.isnan(mouth[0])
    lung_beneath = dents.mean(from_beneath(lung)) > 0.5
    share = dents.size / dents.mean(lung.sum(axis=(1, 2))[:, None, None] + 1)
    chosen = (faces_ribs & (lung_beneath | (share < 0.3))) | (enclosed & (lung_beneath | (share < 0.03)))
    return lung | (grow(dents.select(chosen)) & hull & (scan.hu < BONE_ABOVE_HU))


def _convex_hull(region: Region) -> Region:
    rows = np.flatnonzero(region.any(axis=1))
    if len(rows) < 3:
        return region
    first, last = region[rows].argmax(axis=1), region.shape[1] - 1 - region[rows, ::-1].argmax(axis=1)
    points = np.stack([np.concatenate([first, last]), np.tile(rows, 2)], axis=1)
    picture = Image.fromarray(region)
    # "QJ" lets Qhull accept points that all lie on one line.
    ImageDraw.Draw(picture).polygon(points[ConvexHull(points, qhull_options="QJ").vertices].ravel().tolist(), fill=1)
    return np.asarray(picture.convert("L")) > 0
