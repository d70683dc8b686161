"""A whole 3D object from a gesture on one slice, by following it from slice to slice with SAM."""

from collections.abc import Iterator, Sequence

import numpy as np

from imaging.volume import Volume
from models_zoo.prompts.crop import Crop, as_shares
from models_zoo.prompts.gestures import DrawnSlice, Gesture, Prompt
from models_zoo.prompts.outline import Outline, bounds
from models_zoo.prompts.sam import FIRST_CORNER, INSIDE, LAST_CORNER, SIDE, Memory, Sam


class Tracker:
    """Answers gestures on one sequence of a scan."""

    def __init__(self, sam: Sam, volume: Volume, sequence: int = 0) -> None:
        self._sam, self._voxels = sam, volume.sequences[sequence].voxels
        self._spacing_mm = np.array(volume.grid.spacing_mm)

    def answer(
        self, gesture: Prompt | DrawnSlice, current: Outline | None = None, earlier: Sequence[Prompt | DrawnSlice] = ()
    ) -> Iterator[Outline]:
        """The whole object so far, after each step: first with the gesture's slice, and last as it is finished."""
        gesture.require_inside(self._voxels.shape)
        axis, start, sam = gesture.axis, gesture.slice_index, self._sam
        mask = current.whole(self._voxels.shape) if current else np.zeros(self._voxels.shape, dtype=bool)
        planes, masks = np.moveaxis(self._voxels, axis, 0), np.moveaxis(mask, axis, 0)
        drawn = isinstance(gesture, DrawnSlice)
        marked = gesture.mask if isinstance(gesture, DrawnSlice) else gesture.footprint(planes.shape[1:])
        add = isinstance(gesture, DrawnSlice) or gesture.add
        rows, columns = bounds(marked)
        first, last = np.array([rows.start, columns.start]), np.array([rows.stop, columns.stop]) - 1
        spacing_mm = np.delete(self._spacing_mm, axis)
        boxed = isinstance(gesture, DrawnSlice) or gesture.gesture in (Gesture.BOX, Gesture.LASSO)
        side_mm = 2.5 * ((last - first + 1) * spacing_mm).max() + (0 if boxed else 80)
        crop = Crop.around(planes[start], axis, (first + last) / 2, side_mm / spacing_mm)
        (embedding,) = sam.embed(crop.picture(planes[start])[None])
        points = [crop.point(INSIDE, *np.argwhere(marked)[0])]
        if boxed:
            points = [crop.point(FIRST_CORNER, *first - 0.5), crop.point(LAST_CORNER, *last + 0.5)]
        best = sam.decode(embedding, points)[0]
        seed = marked[crop.box] if drawn else crop.voxel_logits(best.logits) > 0
        masks[start][crop.box][seed] = add
        yield Outline.of(mask)
        prompted = [sam.remember(embedding, as_shares(seed, SIDE), best.token)]
        for direction in (1, -1):
            recent: list[Memory] = []
            for index in range(start + direction, len(planes) if direction > 0 else -1, direction)[:20]:
                (embedding,) = sam.embed(crop.picture(planes[index])[None])
                best = sam.decode(embedding, prompted=prompted, recent=recent)[0]
                if best.object_logit < 0:
                    break
                masks[index][crop.box][crop.voxel_logits(best.logits) > 0] = add
                recent = [sam.remember(embedding, best.logits.sigmoid(), best.token), *recent[:1]]
                yield Outline.of(mask)
