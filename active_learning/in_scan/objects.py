"""Deciding whether a gesture corrects one slice or means a whole object, and answering those that mean one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from active_learning.in_scan.open_scan import OpenScan
from active_learning.in_scan.removal import box_around, false_object, parts_meant
from imaging.errors import InputError
from imaging.masks import CONFIRMED, UNSURE, Mask, labels_of
from imaging.metrics.overlap import dice
from models_zoo.prompts.gestures import DrawnSlice, Prompt
from models_zoo.prompts.outline import Outline
from models_zoo.prompts.regions import Region, grown, touching
from models_zoo.prompts.sam import Sam
from models_zoo.prompts.simulated_gestures import click_on_largest_error
from models_zoo.prompts.tracker import Tracker

# With no click network, a click this near a mask corrects that mask's object, as far as `REACH_MM` from the click.
ADJOINING_MM, REACH_MM = 5.0, 120.0
# A new object adds nothing to a slice on which a model or the reader has marked this share of it already.
DRAWN_SHARE = 0.5
TRIALS_AT_ONCE, LEAST_TRIALS, MOST_TRIALS = 2, 2, 8
# The tracker's mistakes are far larger than the click network's, so it has to lead by this much Dice.
CLEARLY_BETTER = 0.15
# Asked for a faint lesion, it often outlines the organ around it, so it may not be much larger than the local answer.
MOST_TIMES_NETWORK, MOST_TIMES_CUT = 4.0, 1.5


@dataclass(frozen=True, eq=False)
class Change:
    """The `voxels` that a gesture adds or removes so far, and the `box` of the object that further gestures refine."""

    voxels: Outline
    box: tuple[slice, ...] | None = None


class Objects:
    """Gestures on one layer of an open scan. A `tracker` is None where there are no weights for one."""

    def __init__(self, scan: OpenScan) -> None:
        self.scan = scan
        self._trackers: dict[int, Tracker] = {}
        # By confirmed slice: the Dice of the click network's answer to a click on it, less that of the tracker's.
        self._leads: dict[int, float] = {}

    def tracker(self, sam: Sam, sequence: int = 0) -> Tracker:
        """Only the last one used is kept, since each holds what it has worked out from its sequence."""
        if sequence >= len(self.scan.volume.sequences):
            raise InputError(f"The scan has no sequence {sequence}.")
        tracker = self._trackers.get(sequence) or Tracker(sam, self.scan.volume, sequence)
        self._trackers = {sequence: tracker}
        return tracker

    def on_slice(self, labels: Mask, prompt: Prompt, earlier: Sequence[Prompt], *, tracks: bool) -> tuple[Mask, bool]:
        """The slice's labels after a gesture, and whether it means a whole object and so is one for `answer` too.

        The labels then hold as much of the object as can be had without the tracker, which may be none.
        """
        scan = self.scan
        scan.require_valid(prompt)
        present, under = labels == prompt.label, prompt.footprint(labels.shape)
        encloses, learned = prompt.encloses, scan.has_click_network(prompt)
        if not prompt.add:
            if not (present & under).any():
                return labels, False
            if (meant := self._parts_meant(present, prompt)).any():
                return np.where(present & under if encloses else meant, 0, labels), True
            local = not tracks or encloses or learned
            return (scan.refine(labels, prompt, earlier), False) if local else (labels, True)
        relabels = not encloses and not np.isin(labels[under], (0, prompt.label, UNSURE)).any()
        if not tracks or relabels:
            return scan.refine(labels, prompt, earlier), False
        if encloses or not learned:
            return labels, True
        refined = scan.refine(labels, prompt, earlier)
        if (touching(refined == prompt.label, under) & present).any():
            return refined, False
        return refined if self.prefers_click_network else labels, True

    def answer(
        self,
        tracker: Tracker | None,
        marks: Mask,
        prompt: Prompt,
        box: tuple[slice, ...] | None = None,
        earlier: Sequence[Prompt | DrawnSlice] = (),
        edited: Collection[int] = (),
    ) -> Iterator[Change]:
        """What the gesture changes, after each step. With a `box`, it refines the object that `earlier` made there."""
        scan = self.scan
        scan.require_valid(prompt)
        labels = labels_of(np.take(marks, prompt.slice_index, prompt.axis))
        present = labels == prompt.label
        if box is None and not prompt.add and (meant := self._parts_meant(present, prompt)).any():
            on_slice = present & prompt.footprint(present.shape) if prompt.encloses else meant
            yield self._removal(marks, prompt, meant, on_slice)
            return
        if tracker is None:
            raise InputError("Following an object through the volume needs the weights of SAM 2.1.")
        learned = scan.has_click_network(prompt)
        current = None if box is None else _inside(marks, prompt.label, box)
        if current is None and not learned and not prompt.encloses:
            current = self._adjoining(marks, prompt, present)
        if current is not None and not current.is_empty:
            for outline in tracker.answer(prompt, current, earlier):
                yield Change(
                    _difference(outline, current) if prompt.add else _difference(current, outline), outline.box
                )
        elif not prompt.add:
            yield Change(Outline.of(np.zeros((0, 0, 0), dtype=bool)), box)
        else:
            start = self._first_slice(tracker, labels, prompt)
            yield from _new_object(tracker, marks, start, prompt.label, range(len(marks)) if learned else edited)

    def carry(
        self, tracker: Tracker, marks: Mask, drawn: DrawnSlice, label: int, edited: Collection[int] = ()
    ) -> Iterator[Change]:
        """What carrying a slice's outline of `label` through the volume adds, after each step."""
        self.scan.require_label(label)
        return _new_object(tracker, marks, drawn, label, edited)

    @property
    def prefers_click_network(self) -> bool:
        """Whether it, rather than the tracker, outlines a missed object on the slice that was clicked."""
        leads = list(self._leads.values())
        return len(leads) < LEAST_TRIALS or sum(leads) / len(leads) > -CLEARLY_BETTER

    @property
    def wants_trials(self) -> bool:
        return len(self._leads) < MOST_TRIALS

    def compare_on(self, tracker: Tracker, marks: Mask) -> None:
        """Try both on a few more of the slices that the reader has confirmed, with a click in the largest part."""
        confirmed = [index for index, plane in enumerate(marks) if plane.min() >= CONFIRMED]
        leads = {index: lead for index, lead in self._leads.items() if index in confirmed}
        untried = [index for index in confirmed if index not in leads and marks[index].max() > CONFIRMED]
        for index in untried[:TRIALS_AT_ONCE]:
            truth, blank = labels_of(marks[index]), np.zeros_like(marks[index])
            click = click_on_largest_error(blank, np.where(truth == UNSURE, 0, truth), index)
            leads[index] = 0
            if click and self.scan.has_click_network(click):
                wanted = touching(truth == click.label, click.footprint(truth.shape)).astype(np.uint8)
                tracked = next(tracker.answer(click)).whole(marks.shape)[index].astype(np.uint8)
                leads[index] = dice(np.minimum(self.scan.refine(blank, click), 1), wanted) - dice(tracked, wanted)
        self._leads = leads

    def _first_slice(self, tracker: Tracker, labels: Mask, prompt: Prompt) -> Prompt | DrawnSlice:
        """What a new object is followed from: the gesture, or the answer of the click network or the graph cut."""
        learned = self.scan.has_click_network(prompt)
        if prompt.encloses or not (learned or self.scan.layer.within):
            return prompt
        local = self.scan.refine(labels, prompt) != labels
        if not local.any():
            return prompt
        by_network = learned and self.prefers_click_network
        most = (MOST_TIMES_NETWORK if learned else MOST_TIMES_CUT) * local.sum()
        if by_network or next(tracker.answer(prompt)).mask.sum() > most:
            return DrawnSlice(prompt.slice_index, local, prompt.axis)
        return prompt

    def _parts_meant(self, present: Region, prompt: Prompt) -> Region:
        return parts_meant(present, prompt, self.scan.spacing_mm(prompt.axis), self.scan.pictures(prompt))

    def _removal(self, marks: Mask, prompt: Prompt, parts: Region, on_slice: Region) -> Change:
        axis, index = prompt.axis, prompt.slice_index
        confirmed = np.flatnonzero(np.moveaxis(marks == prompt.label + CONFIRMED, axis, 0).any(axis=(1, 2))).tolist()
        present = labels_of(marks) == prompt.label
        rest = false_object(present, DrawnSlice(index, parts, axis), self.scan.spacing_mm(axis), confirmed)
        removed = rest.whole(marks.shape)
        np.moveaxis(removed, axis, 0)[index] = on_slice
        return Change(Outline.of(removed))

    def _adjoining(self, marks: Mask, prompt: Prompt, present: Region) -> Outline | None:
        """The connected object of the mask that the gesture is on or beside."""
        under = prompt.footprint(present.shape)
        near = present & (grown(under, ADJOINING_MM, self.scan.spacing_mm(prompt.axis)) if prompt.add else under)
        if not near.any():
            return None
        seeds = np.zeros(marks.shape, dtype=bool)
        np.moveaxis(seeds, prompt.axis, 0)[prompt.slice_index] = near
        around = _inside(marks, prompt.label, box_around(seeds, REACH_MM, self.scan.volume.grid.spacing_mm))
        parts, _ = ndimage.label(around.mask)
        return _trimmed(replace(around, mask=np.isin(parts, np.unique(parts[seeds[around.box]]))))


def drawn_slice(marks: Mask, label: int, axis: int, index: int) -> DrawnSlice:
    if index >= marks.shape[axis]:
        raise InputError("The drawn slice is not one of this scan.")
    return DrawnSlice(index, labels_of(np.take(marks, index, axis)) == label, axis)


def _new_object(
    tracker: Tracker, marks: Mask, start: Prompt | DrawnSlice, label: int, trusted: Collection[int]
) -> Iterator[Change]:
    """Where one of the `trusted` stored slices has the object already, its outline is better than the tracker's."""
    for outline in tracker.answer(start):
        mask, labels = outline.mask.copy(), labels_of(marks[outline.box])
        if start.axis == 0:
            for index, (section, plane) in enumerate(zip(mask, labels, strict=True), outline.box[0].start):
                if index != start.slice_index and index in trusted and section.any():
                    section &= (plane[section] == label).mean() < DRAWN_SHARE
        yield Change(_trimmed(replace(outline, mask=mask & (labels == 0))), outline.box)


def _inside(marks: Mask, label: int, box: tuple[slice, ...]) -> Outline:
    return _trimmed(Outline(box, labels_of(marks[box]) == label))


def _trimmed(outline: Outline) -> Outline:
    return Outline.of(outline.mask, [span.start for span in outline.box])


def _difference(outline: Outline, other: Outline) -> Outline:
    mask = outline.mask.copy()
    shared = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(outline.box, other.box, strict=True)]
    if all(first < end for first, end in shared):
        mine, theirs = (
            tuple(slice(first - span.start, end - span.start) for (first, end), span in zip(shared, box, strict=True))
            for box in (outline.box, other.box)
        )
        mask[mine] &= ~other.mask[theirs]
    return _trimmed(replace(outline, mask=mask))
