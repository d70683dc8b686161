"""What an object's grey levels say beside SAM, whose masks are coarse and whose training had no scans."""

import math

import numpy as np
from scipy import ndimage

from imaging.volume import Voxels
from models_zoo.prompts.crop import Crop, Plane
from models_zoo.prompts.regions import Region, grown

BINS, SMOOTHING_BINS, LEAST_SHARE = 32, 1.5, 0.004


class GreyLevels:
    """The histograms of a region, and of a band around it, on one slice."""

    def __init__(self, crop: Crop, plane: Voxels, region: Region) -> None:
        greys, inside = crop.greys(plane), region[crop.box]
        side = math.sqrt(inside.sum())
        band = grown(inside, max(3, 0.4 * side), (1, 1)) & ~inside
        own, around = (
            ndimage.gaussian_filter1d(np.histogram(greys[part], BINS, (0, 1))[0] / max(part.sum(), 1), SMOOTHING_BINS)
            for part in (inside, band)
        )
        self._crop, self._blur = crop, max(0.6, side / 37)
        self._log_ratios = np.log((own + LEAST_SHARE) / (around + LEAST_SHARE))
        # From 0, if the histograms are the same, to 1, if they share no level.
        self.contrast = float(np.abs(own - around).sum() / 2)

    def logits(self, plane: Voxels) -> Plane:
        """How much likelier each level of the crop is in the object than around it."""
        ratios = np.interp(self._crop.greys(plane), (np.arange(BINS) + 0.5) / BINS, self._log_ratios)
        return ndimage.gaussian_filter(ratios.astype(np.float32), self._blur)
