"""What a further gesture changes in an object: on its own slice, and on those beside it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from skimage.segmentation import watershed

from models_zoo.prompts.first_slice import Section, path_points
from models_zoo.prompts.following import DOUBT, Change, Follower, follow, outwards
from models_zoo.prompts.gestures import Prompt
from models_zoo.prompts.misplaced_outline import MisplacedOutline
from models_zoo.prompts.regions import Region, between, bounds, corners, depth_mm, diameter_mm, grown, touching
from models_zoo.prompts.stack import Stack

# An adding click further from the object than this share of its diameter marks another part.
FAR = 0.4
# A removing click this deep in a section, as a share of its greatest depth, means all of it and what lies beyond.
# The more of the object that is, the deeper it must be.
MIDDLE, VERY_MIDDLE = 0.55, 0.85
# A lobe is at least so many voxels deep, and hangs on by a neck of less than this share of that.
LOBE_VOXELS, NECK = 3, 0.7
# A change is carried no further than its diameter, nor once it has shrunk to this share.
FADED = 0.15


class Correction:
    """One gesture on an object whose slices along the stack's axis are `sections`, not all empty."""

    def __init__(self, stack: Stack, prompt: Prompt, sections: Region) -> None:
        self._stack, self._prompt, self._sections, self._index = stack, prompt, sections, prompt.slice_index
        self._section, self._marked = sections[self._index], prompt.footprint(sections.shape[1:])
        self._areas = areas = np.array([np.count_nonzero(section) for section in sections])
        (filled,) = areas.nonzero()
        self.largest, self._nearest = int(areas.argmax()), int(filled[np.abs(filled - self._index).argmin()])
        seen = sections[self.largest] | sections[self._nearest] | self._marked
        self._crop = stack.known_crop_around(self._nearest, corners(seen))

    @property
    def is_near(self) -> bool:
        stack = self._stack
        size_mm = diameter_mm(self._sections[self.largest], stack.spacing_mm)
        near = grown(self._sections[self._nearest], max(FAR * size_mm, 2 * stack.spacing_mm.max()), stack.spacing_mm)
        gap_mm = (abs(self._index - self._nearest) - 1) * stack.step_mm
        return gap_mm <= size_mm and bool((near & self._marked).any())

    def adding(self) -> Iterator[Change]:
        return self._moving_outline() if self._section.any() else self._lengthening()

    def removing(self, first_kept: int, last_kept: int) -> Iterator[Change]:
        """The object certainly exists on the two slices given."""
        if not (part := touching(self._section, self._marked)).any():
            return iter([{}])
        direction = 1 if self._index > last_kept else -1
        if not first_kept <= self._index <= last_kept and self._means_all_of(part, direction):
            return self._ending(part, direction)
        wrong = self._section & self._marked if self._prompt.encloses else self._lobe()
        return self._carrying(wrong) if wrong.any() else self._moving_outline()

    def _means_all_of(self, part: Region, direction: int) -> bool:
        if self._prompt.encloses:
            return bool(self._marked[part].mean() > 0.9)
        box = bounds(part)
        depth = depth_mm(part[box], self._stack.spacing_mm)
        beyond = self._areas[self._index :: direction].sum() / self._areas.sum()
        return bool(depth[self._marked[box]].max() >= min(MIDDLE + beyond, VERY_MIDDLE) * depth.max())

    def _ending(self, part: Region, direction: int) -> Iterator[Change]:
        """All that hangs on `part`, further on."""
        change = {self._index: part}
        for previous, index in pairwise(range(self._index, len(self._sections) if direction > 0 else -1, direction)):
            if not (part := touching(self._sections[index], change[previous])).any():
                break
            change[index] = part
        yield change

    def _lengthening(self) -> Iterator[Change]:
        """The object is sought where it was thought to have ended, and followed on from there."""
        stack, index, nearest = self._stack, self._index, self._nearest
        known, gap = self._sections[nearest], abs(index - nearest)
        follower = Follower(stack, Section(nearest, known, self._crop))
        found, _ = follower.step(index, DOUBT, path_points(self._crop, self._prompt))
        plausible = grown(known | self._marked, gap * stack.step_mm, stack.spacing_mm)
        least = grown(self._marked, stack.spacing_mm.max(), stack.spacing_mm)
        region, direction = touching(found & plausible | least, self._marked), 1 if index > nearest else -1
        skipped = between(known, region, gap - 1, stack.spacing_mm)
        yield {index: region, **dict(zip(range(nearest + direction, index, direction), skipped, strict=True))}
        yield from outwards(stack, index, region, [follow(stack, Section(index, region, self._crop), direction, DOUBT)])

    def _lobe(self) -> Region:
        """The marked part of the section, if a neck sets it off from the thickest part."""
        box, lobe = bounds(self._section), np.zeros_like(self._section)
        depth, marked = depth_mm(self._section[box], self._stack.spacing_mm), self._marked[box]
        radius_mm = depth[marked].max()
        cores = depth > NECK * radius_mm
        own = touching(cores, marked)
        if not own.flat[depth.argmax()]:
            lobe[box] = watershed(-depth, cores * 2 - own, mask=self._section[box]) == 1
        apart = (touching(self._section, lobe) == lobe).all()
        return lobe & (apart or radius_mm >= LOBE_VOXELS * self._stack.spacing_mm.min())

    def _carrying(self, wrong: Region) -> Iterator[Change]:
        """The same surplus on further slices: what the corrected section does not cover when it is followed there."""
        stack, kept = self._stack, Section(self._index, self._section & ~wrong, self._crop)
        reach_mm = diameter_mm(wrong, stack.spacing_mm) + stack.step_mm

        def carried(direction: int) -> Iterator[tuple[int, Region]]:
            change, previous = wrong, self._index
            for index, region in follow(stack, kept, direction):
                near = grown(change, abs(index - previous) * stack.step_mm / 2, stack.spacing_mm)
                change, previous = touching(self._sections[index] & ~region & near, change), index
                over = change.sum() < FADED * wrong.sum() or abs(index - self._index) * stack.step_mm > reach_mm
                yield index, change & (not over)
                if over:
                    return

        yield {self._index: wrong}
        if kept.region.any():
            yield from outwards(stack, self._index, wrong, [carried(1), carried(-1)])

    def _moving_outline(self) -> Iterator[Change]:
        marked = (self._marked & (self._section != self._prompt.add))[self._crop.box]
        if not marked.any():
            return iter([{}])
        return MisplacedOutline(self._stack, self._crop, self._prompt, self._sections, marked).changes()
