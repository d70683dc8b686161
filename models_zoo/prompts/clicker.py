"""The network that answers a click, scribble or box, and how it is used on one slice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from models_zoo.networks.unet import Corrector
from models_zoo.prompts.gestures import Gesture, Prompt

NEAR_PIXELS, WIDE_PIXELS, WIDEST_PIXELS = 2.0, 12.0, 20.0


def build_clicker(sequences: int = 1) -> Corrector:
    return Corrector(inputs=11 + 3 * sequences, weights=(1, 3, 1), channels=(32, 48, 64, 96), widths=(24, 32, 48))


def distance_to(footprint: NDArray[np.bool_], spacing: Sequence[float] = (1, 1)) -> Tensor:
    """Each pixel's distance from the nearest pixel of `footprint`; infinite if there is none."""
    if not footprint.any():
        return torch.full(footprint.shape, math.inf)
    return torch.from_numpy(ndimage.distance_transform_edt(~footprint, spacing).astype(np.float32))


@dataclass
class Question:
    """Planes around a gesture, all of one shape and about the active label.

    `images` are three neighbouring slices of each sequence, `draft` is the segmenter's logit and `current` the label's
    present share of each pixel. `earlier` is 1 near gestures that added and -1 near those that removed. Distances are
    in pixels.
    """

    images: Tensor
    draft: Tensor
    current: Tensor
    earlier: Tensor
    distance: Tensor
    prompt: Prompt

    def planes(self) -> Tensor:
        sign, is_box = (1.0 if self.prompt.add else -1.0), self.prompt.gesture == Gesture.BOX
        near, wide = closeness(self.distance), torch.exp(-self.distance / WIDE_PIXELS)
        changeable = 1 - self.current if self.prompt.add else self.current
        weighed = [self.draft, sign * near * (not is_box), self.current * 2 - 1]
        hints = [sign * wide, wide * changeable, near * is_box, self.earlier.relu(), (-self.earlier).relu()]
        # Faint ground glass differs little from lung, so the darker greys are stretched.
        looks = [sign * self._likely_extent(), self._unlike_gesture(), ((self.images[1, 0] + 1.1) * 3).tanh()]
        return torch.cat([torch.stack(weighed + hints + looks), *self.images])

    def _likely_extent(self) -> Tensor:
        """A reader aims at the middle of an error, so it is about as wide as the present contour is far."""
        settled = (self.current > 0.5) == self.prompt.add
        radius = torch.where(settled, self.distance, WIDEST_PIXELS).min().clamp(1, WIDEST_PIXELS)
        return closeness(self.distance, float(radius))

    def _unlike_gesture(self) -> Tensor:
        """How much brighter each pixel is than those under the gesture."""
        under = closeness(self.distance - self.distance.min(), 1.4)
        return ((self.images[1, 0] - (self.images[1, 0] * under).sum() / under.sum()) * 2.5).tanh()

    def remembered(self) -> Tensor:
        """`earlier`, for the gesture that comes after this one."""
        near = closeness(self.distance) * (self.prompt.gesture != Gesture.BOX)
        return (self.earlier + (near if self.prompt.add else -near)).clamp(-1, 1)


def closeness(distance_pixels: Tensor, radius: float = NEAR_PIXELS) -> Tensor:
    return torch.exp(-((distance_pixels / radius).square().clamp(max=40)) / 2)


def in_reach(distance_mm: Tensor, gesture: Gesture, reach_mm: float) -> Tensor:
    """Where a gesture may change the mask."""
    return distance_mm <= (0 if gesture == Gesture.BOX else reach_mm)
