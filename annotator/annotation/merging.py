"""Merging a save into slices that have changed since its sender loaded them."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from imaging.masks import CONFIRMED, UNSURE, Mask, confirm, labels_of


class Side(StrEnum):
    MINE = "mine"
    THEIRS = "theirs"


class MergeConflict(Exception):
    """Both sides gave a voxel a new label, and not the same one."""


@dataclass(frozen=True, eq=False)
class SliceState:
    marks: Mask
    edited: bool

    @property
    def is_only_proposed(self) -> bool:
        return not self.edited and bool(self.marks.max() < CONFIRMED)


def common_base(before: SliceState, mine: SliceState, ancestor: SliceState, others: SliceState) -> SliceState:
    """The base for a save whose sender has not seen how their earlier ones were merged.

    Where the `others` have changed the `ancestor` too, what the sender had `before` is no common ground: taking a
    stroke back must not erase the same voxels from another's stroke.
    """
    if others.is_only_proposed:
        return before
    marks = before.marks
    for bits in map(np.uint8, (UNSURE, CONFIRMED)):
        by_both = ((mine.marks ^ before.marks) & bits != 0) & ((others.marks ^ ancestor.marks) & bits != 0)
        marks = np.where(by_both, (marks & ~bits) | (ancestor.marks & bits), marks)
    return SliceState(marks, before.edited)


def merge_slice(
    base: SliceState | None, mine: SliceState, theirs: SliceState, prefer: Side | None = None
) -> SliceState:
    """Three-way and voxel by voxel. Where the two sides contradict each other, `prefer` decides.

    A voxel stays confirmed only with a label that one side confirmed, and a proposal gives way to a reader's slice.
    Without a `base`, the whole slice is in conflict.
    """
    if base is None:
        if prefer is None:
            raise MergeConflict
        return mine if prefer == Side.MINE else theirs
    if base.is_only_proposed and (theirs.is_only_proposed or mine.is_only_proposed):
        return mine if theirs.is_only_proposed else theirs
    old, my, their = (labels_of(side.marks) for side in (base, mine, theirs))
    clashing = (my != old) & (their != old) & (my != their)
    if prefer is None and clashing.any():
        raise MergeConflict
    labels = np.where((my != old) & ~(clashing & (prefer == Side.THEIRS)), my, their)
    was, by_me, by_them = (side.marks >= CONFIRMED for side in (base, mine, theirs))
    wanted = np.where(by_me != was, by_me, by_them)
    confirmed = wanted & ((by_me & (my == labels)) | (by_them & (their == labels)))
    return SliceState(np.where(confirmed, confirm(labels), labels), mine.edited or theirs.edited)
