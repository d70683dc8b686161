"""Following an object from one slice to the next, until it ends."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, zip_longest

import numpy as np
import torch
from scipy import ndimage

from models_zoo.prompts.first_slice import Section
from models_zoo.prompts.grey_levels import GreyLevels
from models_zoo.prompts.regions import Region, between, corners, diameter_mm, grown, touching
from models_zoo.prompts.sam import SIDE, Memory, Point
from models_zoo.prompts.stack import Stack

# The voxels to add or remove, by slice.
Change = dict[int, Region]

RECENT_MEMORIES = 2
# A step is a tenth of the object's diameter, or an eighth of the way so far, so a long object takes few more steps.
STEPS_PER_DIAMETER, STEPS_PER_DISTANCE = 10, 8
MOST_NEW_CROPS = 3
# SAM expects an object to stay, as in a video. Its logits are lowered by up to this, reached one diameter away.
DOUBT = 1.5
LEAST_PREDICTED_IOU, SURE_IOU = 0.25, 0.6
# Shares of the largest area so far: below the first the object has ended, and below the second it is ending.
ENDED_AREA, ENDING_AREA = 0.1, 0.6
# An ending object that grows again by this factor has passed into another.
REGROWTH = 1.4


class Follower:
    """SAM's state in one crop, from one known section on."""

    def __init__(self, stack: Stack, known: Section) -> None:
        self._stack, self.crop = stack, known.crop
        self._grey_levels = GreyLevels(known.crop, stack.planes[known.index], known.region)
        (embedding,) = stack.embed(known.index, [known.crop])
        self._draft = known.crop.draft(known.region)
        token = stack.sam.decode(embedding, known.crop.box_points(corners(known.region)), self._draft)[0].token
        self._prompted = [stack.sam.remember(embedding, known.crop.shares(known.region, SIDE), token)]
        self._recent: list[Memory] = []

    def step(self, index: int, doubt: float, points: Sequence[Point] = ()) -> tuple[Region, float]:
        """What may be the object on another slice, and the IoU that SAM expects of it."""
        sam, (embedding,) = self._stack.sam, self._stack.embed(index, [self.crop])
        candidates = sam.decode(embedding, points, self._draft, self._prompted, self._recent)
        # The mean of the candidates drifts much less than the likeliest does.
        best, self._draft = candidates[0], torch.stack([candidate.logits for candidate in candidates]).mean(0)
        self._recent = [sam.remember(embedding, self._draft.sigmoid(), best.token), *self._recent][:RECENT_MEMORIES]
        logits = self.crop.voxel_logits(self._draft) + self._grey_levels.logits(self._stack.planes[index])
        present = bool(points) or (best.object_logit > 0 and best.predicted_iou >= LEAST_PREDICTED_IOU)
        return self.crop.placed(ndimage.binary_fill_holes(logits > doubt) & present), best.predicted_iou


def follow(stack: Stack, start: Section, direction: int, least_doubt: float = 0) -> Iterator[tuple[int, Region]]:
    """The object on ever further slices. The last is empty, unless the scan ends first."""
    last_index = len(stack.planes) - 1 if direction > 0 else 0
    follower, index, region, new_crops = None, start.index, start.region, 0
    largest = smallest_since = region.sum()
    widest_mm = diameter_mm(region, stack.spacing_mm)
    while index != last_index:
        follower = follower or Follower(stack, start)
        gone_mm = abs(index - start.index) * stack.step_mm
        step_mm = max(widest_mm / STEPS_PER_DIAMETER, gone_mm / STEPS_PER_DISTANCE)
        stride = min(max(1, round(step_mm / stack.step_mm)), abs(last_index - index))
        index += direction * stride
        doubt = DOUBT * min(1, abs(index - start.index) * stack.step_mm / widest_mm)
        found, iou = follower.step(index, max(least_doubt, doubt))
        region = touching(found, grown(region, stack.step_mm / 2, stack.spacing_mm))
        area = region.sum()
        regrown = smallest_since < ENDING_AREA * largest and area > REGROWTH * smallest_since
        if regrown or area <= ENDED_AREA * largest:
            yield index, np.zeros_like(region)
            return
        yield index, region
        smallest_since = area if area > largest else min(area, smallest_since)
        largest, widest_mm = max(area, largest), max(widest_mm, diameter_mm(region, stack.spacing_mm))
        if iou > SURE_IOU and new_crops < MOST_NEW_CROPS and follower.crop.cuts(region):
            follower = Follower(stack, Section(index, region, stack.crop_around(index, corners(region))))
            new_crops += 1


def outwards(stack: Stack, start: int, region: Region, ways: list[Iterator[tuple[int, Region]]]) -> Iterator[Change]:
    """A step each way in turn, with the slices that it skipped filled in."""

    def filled(way: Iterator[tuple[int, Region]]) -> Iterator[Change]:
        for (first, known), (last, found) in pairwise(chain([(start, region)], way)):
            skipped = range(first, last, 1 if last > first else -1)[1:]
            yield {
                last: found,
                **dict(zip(skipped, between(known, found, len(skipped), stack.spacing_mm), strict=True)),
            }

    return (change for changes in zip_longest(*map(filled, ways)) for change in changes if change)
