"""Following an object through the volume, in the interactive worker.

The browser asks for one short turn of work after another. So other readers' gestures come in between, an object that
nobody asks about any more costs nothing, and any worker can take over from one that has died.
"""

import json
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from cachetools import TTLCache

from active_learning.in_scan.objects import Change, drawn_slice
from annotator.annotation.marks import shown_slices
from annotator.annotation.models import Reading
from annotator.assist.availability import HelpUnavailable
from annotator.assist.loaded import open_for_gestures
from annotator.assist.refining import prompt_of
from annotator.assist.serializers import DRAWN
from annotator.assist.tracking import tracking
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import Mask, pack_slice, unpack_slices
from models_zoo.prompts.gestures import DrawnSlice, Prompt
from models_zoo.prompts.outline import Outline

TURN_SECONDS = 0.2
MOST_STEPS = 300


class Following:
    """One gesture's answer, as far as it has been worked out."""

    def __init__(self, changes: Iterator[Change], shape: tuple[int, int]) -> None:
        self._changes, self._shape = changes, shape
        self._latest: Change | None = None
        self._step, self._done = 0, False

    def turn(self, after: int) -> dict[str, Any]:
        """See `ObjectSerializer`. The caller has what there was `after` that many steps."""
        known = self._latest if after == self._step else None
        deadline = time.monotonic() + (TURN_SECONDS if after else 0)
        while not self._done:
            change = next(self._changes, None)
            if change is not None:
                self._latest, self._step = change, self._step + 1
            self._done = change is None or self._step >= MOST_STEPS
            if time.monotonic() >= deadline:
                break
        assert self._latest is not None
        if self._step < after and not self._done:  # This worker has taken over, and is catching up.
            return {"step": after, "done": False, "cut_short": False, "replaces": False, "slices": [], "box": None}
        box = self._latest.box
        return {
            "step": self._step,
            "done": self._done,
            "cut_short": self._step >= MOST_STEPS,
            "replaces": known is None,
            "slices": self._news(self._latest.voxels, known.voxels if known else None),
            "box": [[span.start, span.stop] for span in box] if box and box[0].stop else None,
        }

    def _news(self, now: Outline, before: Outline | None) -> list[dict[str, Any]]:
        news = []
        for index in sorted(
            {at for each in (now, before) if each for at in range(each.box[0].start, each.box[0].stop)}
        ):
            plane = self._plane(now, index)
            if not np.array_equal(plane, self._plane(before, index)):
                news.append({"index": index, "labels": pack_slice(plane)})
        return news

    def _plane(self, outline: Outline | None, index: int) -> Mask:
        plane = np.zeros(self._shape, dtype=np.uint8)
        if outline and outline.box[0].start <= index < outline.box[0].stop:
            plane[outline.box[1:]] = outline.mask[index - outline.box[0].start]
        return plane


unfinished: TTLCache[str, Following] = TTLCache(maxsize=32, ttl=30)
_lock = threading.Lock()


def follow(reading: Reading, layer: Layer, request: dict[str, Any]) -> dict[str, Any]:
    """One more turn at an object. `request` is what `ObjectRequestSerializer` validated."""
    torch.set_num_threads(1)  # As in `open_for_gestures`, which a further turn does not call.
    key = json.dumps([reading.pk, layer.id, request | {"step": 0}], sort_keys=True)
    with _lock:
        following = unfinished.pop(key, None)
    if following is None or request["step"] == 0:
        if tracking.is_loading and (request["step"] or request["box"]):  # The worker that began the object has died.
            raise HelpUnavailable(tracking.why_missing)
        following = Following(_changes(reading, layer, request), reading.scan.grid.shape[1:])
    answer = following.turn(request["step"])
    if not answer["done"]:
        with _lock:
            unfinished[key] = following
    return answer


def _changes(reading: Reading, layer: Layer, request: dict[str, Any]) -> Iterator[Change]:
    objects, shape = open_for_gestures(reading, layer), reading.scan.grid.shape
    if request["revision"] > reading.head:
        raise InputError(f"The reading has no revision {request['revision']}.")
    tracker = objects.tracker(tracking.sam, request["sequence"]) if tracking.sam else None
    shown = shown_slices(reading, layer, at=request["revision"])
    marks = unpack_slices({index: each.marks for index, each in shown.items()}, shape)
    edited = {index for index, each in shown.items() if each.edited}

    def gesture_of(gesture: dict[str, Any]) -> Prompt | DrawnSlice:
        if gesture["gesture"] == DRAWN:
            return drawn_slice(marks, gesture["label"], gesture["axis"], gesture["index"])
        return prompt_of(gesture, shape)

    gesture, earlier = gesture_of(request), [gesture_of(each) for each in request["earlier"]]
    if isinstance(gesture, DrawnSlice):
        if tracker is None:
            raise InputError(tracking.why_missing)
        return objects.carry(tracker, marks, gesture, request["label"], edited)
    box = None
    if request["box"]:
        box = tuple(slice(*slice(*span).indices(size)[:2]) for span, size in zip(request["box"], shape, strict=True))
    earlier = [each for each in earlier if isinstance(each, Prompt) or each.mask.any()]
    return objects.answer(tracker, marks, gesture, box, earlier, edited)
