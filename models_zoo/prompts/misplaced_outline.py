"""Moving a stretch of an object's outline out or in, to where a click or scribble says that it belongs."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from models_zoo.prompts.crop import Crop, Plane
from models_zoo.prompts.first_slice import path_points
from models_zoo.prompts.following import Change
from models_zoo.prompts.gestures import Prompt
from models_zoo.prompts.grey_levels import GreyLevels
from models_zoo.prompts.regions import Region, depth_mm, diameter_mm, grown, touching
from models_zoo.prompts.sam import INSIDE
from models_zoo.prompts.stack import Stack

# A voxel changes if its score is above 0. The score starts here, and its lengths are in radii of the mistake.
START = 2.8
PER_DEPTH, PER_DISTANCE, PER_HEIGHT, ON_ANOTHER_SLICE = 2.0, 0.3, 0.2, 0.6
PER_GREY_LOGIT, PER_GREY_DIFFERENCE = 0.6, 4.0
# SAM's masks are coarse, so its logits count for more the larger the mistake is.
PER_SAM_LOGIT = (0.15, 0.6)
MOST_HEIGHT, SLICES_AT_ONCE = 4, 8


class MisplacedOutline:
    """A reader clicks in the middle of a mistake, so the gesture's distance from the outline is the mistake's radius.

    Its regions are of the crop alone. `marked` must hold a voxel that the gesture would change.
    """

    def __init__(self, stack: Stack, crop: Crop, prompt: Prompt, sections: Region, marked: Region) -> None:
        self._stack, self._crop, self._prompt, self._sections, self._marked = stack, crop, prompt, sections, marked
        section, self._sign = sections[prompt.slice_index], 1 if prompt.add else -1
        self._depth_mm = depth_mm(section[crop.box], stack.spacing_mm)
        self._radius_mm = np.abs(self._depth_mm[marked]).max()
        self._away = ndimage.distance_transform_edt(~marked, stack.spacing_mm) / self._radius_mm
        # A mistake that is large beside the section does not run on along its outline as a thin one does.
        self._bulk = min(1, 2 * self._radius_mm / diameter_mm(section, stack.spacing_mm))
        per_distance = PER_DISTANCE + (0.2 if prompt.add else 0.8) * self._bulk
        self._in_plane = START - per_distance * self._away + self._sams_evidence(section)
        self._grey_levels = GreyLevels(crop, stack.planes[prompt.slice_index], section)
        self._marked_grey = np.median(self._greys(prompt.slice_index)[marked])

    def changes(self) -> Iterator[Change]:
        stack, crop, start, add = self._stack, self._crop, self._prompt.slice_index, self._prompt.add
        # At the least, the marked voxels are joined to the outline.
        joining = (self._away + np.abs(self._depth_mm) / self._radius_mm <= 1.2) & ((self._depth_mm > 0) != add)
        first = touching(self._wrong_on(start) | joining | self._marked, self._marked)
        yield {start: crop.placed(first)}
        near = grown(first, self._radius_mm * (3 if add else 1), stack.spacing_mm)
        for further in (range(start + 1, len(self._sections)), range(start - 1, -1, -1)):
            change, part = {}, first
            for index in further[: math.ceil(MOST_HEIGHT * self._radius_mm / stack.step_mm)]:
                if not (part := touching(self._wrong_on(index) & near, ndimage.binary_dilation(part))).any():
                    break
                change[index] = crop.placed(part)
                if len(change) == SLICES_AT_ONCE:
                    yield change
                    change = {}
            yield change

    def _wrong_on(self, index: int) -> Region:
        stack, section = self._stack, self._sections[index][self._crop.box]
        height = abs(index - self._prompt.slice_index) * stack.step_mm / self._radius_mm
        score = (
            self._in_plane
            + self._sign * PER_DEPTH * depth_mm(section, stack.spacing_mm) / self._radius_mm
            + self._sign * PER_GREY_LOGIT * self._grey_levels.logits(stack.planes[index])
            - PER_GREY_DIFFERENCE * np.abs(self._greys(index) - self._marked_grey)
            - (ON_ANOTHER_SLICE + (PER_HEIGHT + self._bulk) * height if height else 0)
        )
        return (score > 0) & (section != self._prompt.add) & section.any()

    def _sams_evidence(self, section: Region) -> Plane:
        """It is given the section, the gesture and a point that is surely inside."""
        stack, crop = self._stack, self._crop
        points, sure_mm = path_points(crop, self._prompt), self._depth_mm * (self._away > 2)
        if sure_mm.max() > 0:
            points.append(crop.point(INSIDE, *np.add(np.unravel_index(sure_mm.argmax(), crop.shape), crop.first)))
        (embedding,) = stack.embed(self._prompt.slice_index, [crop])
        logits = crop.voxel_logits(stack.sam.decode(embedding, points, crop.draft(section))[0].logits)
        weight = np.clip(8 * self._radius_mm / (stack.spacing_mm * crop.shape).max(), *PER_SAM_LOGIT)
        return self._sign * weight * logits.clip(-4, 4)

    def _greys(self, index: int) -> Plane:
        return ndimage.gaussian_filter(self._crop.greys(self._stack.planes[index]), 0.7)
