"""A whole 3D object from a gesture on one slice, and its correction by further gestures."""

from collections.abc import Iterator, Sequence

import numpy as np

from imaging.volume import Volume
from models_zoo.prompts.correcting import Correction
from models_zoo.prompts.first_slice import Section, outline_first_slice
from models_zoo.prompts.following import Change, follow, outwards
from models_zoo.prompts.gestures import DrawnSlice, Prompt
from models_zoo.prompts.grey_levels import GreyLevels
from models_zoo.prompts.outline import Outline
from models_zoo.prompts.regions import Region, bounds, corners
from models_zoo.prompts.sam import Sam
from models_zoo.prompts.stack import Embeddings, Stack


class Tracker:
    """Answers gestures on one sequence of a scan. It keeps only embeddings, and threads may share it."""

    def __init__(self, sam: Sam, volume: Volume, sequence: int = 0) -> None:
        self._sam, self._volume, self._embeddings = sam, volume.sequences[sequence], Embeddings()

    def answer(
        self, gesture: Prompt | DrawnSlice, current: Outline | None = None, earlier: Sequence[Prompt | DrawnSlice] = ()
    ) -> Iterator[Outline]:
        """The whole object so far, after each step: first with the gesture's slice, and last as it is finished.

        `current` is the object before the gesture, and `earlier` are the gestures that made it, which stay obeyed.
        A gesture that adds never removes, and the other way round.
        """
        shape, axis = self._volume.grid.shape, gesture.axis
        gesture.require_inside(shape)
        stack = Stack(self._sam, self._volume, axis, self._embeddings)
        before, after = (current.whole(shape) if current else np.zeros(shape, dtype=bool) for _ in range(2))
        settled = np.moveaxis(_settled(gesture, before, earlier), axis, 0)
        boxes = [current.box] if current and not current.is_empty else []
        for change in _changes(stack, gesture, np.moveaxis(before, axis, 0), earlier):
            for index, region in change.items():
                if (free := region & ~settled[index]).any():
                    np.moveaxis(after, axis, 0)[index][free] = gesture.add
                    boxes.append((*bounds(free)[:axis], slice(index, index + 1), *bounds(free)[axis:]))
            box = tuple(
                slice(min(s.start for s in sides), max(s.stop for s in sides)) for sides in zip(*boxes, strict=True)
            )
            yield Outline.of(after[box], [side.start for side in box]) if box else Outline.of(after[:0])


def clearest_sequence(sam: Sam, volume: Volume, prompt: Prompt) -> int:
    """The sequence in which what is marked stands out most, for when nobody is looking at one."""

    def contrast(number: int) -> float:
        stack = Stack(sam, volume.sequences[number], prompt.axis, Embeddings())
        section = outline_first_slice(stack, prompt)
        return GreyLevels(section.crop, stack.planes[section.index], section.region).contrast if section else 0

    return max(range(len(volume.sequences)), key=contrast) if volume.others else 0


def _changes(
    stack: Stack, gesture: Prompt | DrawnSlice, sections: Region, earlier: Sequence[Prompt | DrawnSlice]
) -> Iterator[Change]:
    index = gesture.slice_index
    if isinstance(gesture, DrawnSlice):
        return _new_part(stack, Section(index, gesture.mask, stack.crop_around(index, corners(gesture.mask))))
    correction = Correction(stack, gesture, sections) if sections.any() else None
    if not gesture.add:
        if correction is None:
            return iter([{}])
        kept = [each.slice_index for each in earlier if each.axis == stack.axis and each.add] or [correction.largest]
        return correction.removing(min(kept), max(kept))
    if correction and not gesture.encloses and correction.is_near:
        return correction.adding()
    section = outline_first_slice(stack, gesture)
    return _new_part(stack, section) if section else iter([{}])


def _new_part(stack: Stack, section: Section) -> Iterator[Change]:
    yield {section.index: section.region}
    yield from outwards(stack, section.index, section.region, [follow(stack, section, way) for way in (1, -1)])


def _settled(gesture: Prompt | DrawnSlice, before: Region, earlier: Sequence[Prompt | DrawnSlice]) -> Region:
    """The voxels that earlier gestures decided the other way, unless this one is made on them."""
    settled = np.zeros(before.shape, dtype=bool)
    for each in earlier:
        if each.add == gesture.add:
            continue
        planes, index = np.moveaxis(settled, each.axis, 0), each.slice_index
        if isinstance(each, DrawnSlice):
            planes[index] |= each.mask & ((each.axis, index) != (gesture.axis, gesture.slice_index))
        elif not (each.add and each.encloses):
            planes[index] |= each.footprint(planes.shape[1:])
        if each.axis == gesture.axis and not each.add and not np.take(before, index, each.axis).any():
            # It ended the object there.
            if index > gesture.slice_index:
                planes[index:] = True
            elif index < gesture.slice_index:
                planes[: index + 1] = True
    own = np.moveaxis(settled, gesture.axis, 0)[gesture.slice_index]
    own &= ~(gesture.mask if isinstance(gesture, DrawnSlice) else gesture.footprint(own.shape))
    return settled
