"""Randomly turned, zoomed and re-lit pieces of slices, to train on."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from models_zoo.networks.scan_view import AIR, Box, resize
from models_zoo.networks.settings import Settings
from models_zoo.training.slice_bank import SliceBank

# The standard deviation of the warping, as a share of a crop's side.
WARP_SHARE = 0.03


def window(shape: tuple[int, ...], centre: NDArray[np.float64], side: int) -> tuple[Box, Box]:
    """The overlap of a plane and a square around `centre`, as a box in the plane and as a box in the square."""
    corner = np.rint(centre.clip(0, np.array(shape) - 1)).astype(int) - side // 2
    (top, left), (bottom, right) = np.maximum(corner, 0), np.minimum(corner + side, shape)
    in_square = slice(top - corner[0], bottom - corner[0]), slice(left - corner[1], right - corner[1])
    return (slice(top, bottom), slice(left, right)), in_square


def cut(planes: Tensor, centre: NDArray[np.float64], settings: Settings, rng: np.random.Generator) -> Tensor:
    """A square of (channel, row, column) planes around `centre`, in a random pose. It is 0 beyond their edge."""
    angle = np.radians(rng.uniform(-1, 1) * settings.rotation_degrees)
    pose = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    pose *= np.exp(settings.zoom * (rng.uniform(-1, 1) + rng.uniform(-0.4, 0.4, size=2)))
    if settings.mirror and rng.random() < 0.5:
        pose[:, 0] *= -1
    size_xy = np.array(planes.shape[:0:-1])
    to_planes = np.column_stack([pose * settings.crop_pixels, 2 * centre[::-1] + 1 - size_xy]) / size_xy[:, None]
    steps = (torch.arange(settings.crop_pixels) * 2 + 1) / settings.crop_pixels - 1
    by_column, by_row, offset = torch.from_numpy(to_planes.T).float()
    grid = (steps[:, None] * by_column + offset)[None] + (steps[:, None] * by_row)[:, None]
    if settings.channels and rng.random() < 0.5:
        warp = _smooth_field(2, 5, grid.shape[:2], rng).permute(1, 2, 0)
        grid += warp * torch.from_numpy(2 * WARP_SHARE * settings.crop_pixels / size_xy).float()
    return functional.grid_sample(planes[None], grid[None], align_corners=False)[0]


def _smooth_field(planes: int, knots: int, shape: Sequence[int], rng: np.random.Generator) -> Tensor:
    return resize(torch.from_numpy(rng.standard_normal((1, planes, knots, knots), dtype=np.float32)), shape)[0]


def relight(images: Tensor, settings: Settings, rng: np.random.Generator) -> Tensor:
    """(slice, sequence, row, column) pictures as another scanner or protocol might have made them."""
    channels = sorted(enumerate(settings.channels), key=lambda pair: pair[0] != settings.clearest)
    changes = [_in_hounsfield if channel.window_hu else _without_unit for _, channel in channels] or [_in_hounsfield]
    return torch.stack([change(images[:, n], settings.contrast, rng) for n, change in enumerate(changes)], dim=1)


def _without_unit(images: Tensor, contrast: float, rng: np.random.Generator) -> Tensor:
    """In MR, contrast differs far more between scans than in CT, and brightness drifts across a picture."""
    gain, bend, shift = rng.uniform(-1, 1, size=3) * contrast * (0.4, 0.6, 0.4)
    level = ((images - AIR).clamp_(min=0) / -AIR).pow_(float(np.exp(bend)))
    level *= _smooth_field(1, 3, images.shape[1:], rng).mul_(0.15 * contrast * rng.random()).exp_()
    images = (level - 1) * float(-AIR * np.exp(gain - bend / 2)) + float(shift)
    if rng.random() < 0.25:
        coarser = np.ceil(np.multiply(images.shape[1:], rng.uniform(0.35, 0.8))).astype(int).tolist()
        images = resize(resize(images[None], coarser), images.shape[1:])[0]
    if rng.random() < 0.25:
        images += torch.randn(images.shape) * rng.uniform(0, 0.2 * contrast)
    return images


def _in_hounsfield(images: Tensor, contrast: float, rng: np.random.Generator) -> Tensor:
    gain, bend, shift = rng.uniform(-1, 1, size=3) * contrast * (0.08, 0.2, 0.12)
    density = (images - AIR).clamp_(min=0) / -(2 * AIR)
    images = density.pow_(float(np.exp(bend))) * float(-2 * AIR * (1 + gain)) + float(AIR + shift)
    if rng.random() < 0.3:
        noise = torch.from_numpy(rng.standard_normal(images.shape, dtype=np.float32))
        images += noise * rng.uniform(0, 0.12 * contrast)
    return images


def segmenter_batch(banks: Sequence[SliceBank], settings: Settings) -> tuple[Tensor, Tensor, Tensor]:
    """Crops of three neighbouring slices, with the soft labels and the unreviewed labels of the middle one."""
    rng, images, soft_labels, unreviewed = banks[0].rng, [], [], []
    for bank in islice(cycle(banks), settings.batch_size):
        spot = bank.draw(settings.foreground_share)
        stack = spot.scan.stacks[spot.index]
        if rng.random() < 0.1:  # Single pictures, and the ends of a scan, have no neighbours.
            stack = stack[[1, 1, 1]]
        elif settings.mirror and not settings.channels and rng.random() < 0.5:
            stack = stack[[2, 1, 0]]
        planes = torch.cat([*(spot.scan.images[stack].float() - AIR), spot.scan.soft_labels[spot.index] / 255])
        shape = np.array(planes.shape[1:])
        border = np.minimum(0.4 * settings.crop_pixels, shape / 2)
        centre = (spot.point + rng.uniform(-0.3, 0.3, size=2) * settings.crop_pixels).clip(border, shape - border)
        pictures, labels = cut(planes, centre, settings, rng).tensor_split([3 * settings.sequences])
        images.append(relight(pictures.unflatten(0, (3, -1)) + AIR, settings, rng).flatten(0, 1))
        soft_labels.append(labels)
        unreviewed.append(spot.scan.unreviewed[spot.index])
    return torch.stack(images), torch.stack(soft_labels), torch.stack(unreviewed)
