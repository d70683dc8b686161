"""Bright balls in a small, noisy CT of a cylinder of soft tissue."""

import numpy as np

from imaging.grid import Grid
from imaging.volume import Volume

SHAPE, SPACING_MM = (17, 64, 64), (3.0, 1.0, 1.0)


def ball(centre, radius_mm):
    offsets_mm = (np.moveaxis(np.indices(SHAPE), 0, -1) - centre) * SPACING_MM
    return np.linalg.norm(offsets_mm, axis=-1) <= radius_mm


def scan_of(bright):
    body = ball((8, 32, 32), 30)[8]
    hu = np.where(bright, 160, np.where(body, 20, -1000)) + np.random.default_rng(0).normal(0, 8, bright.shape)
    return Volume(hu.astype(np.int16), Grid.axial(bright.shape, SPACING_MM))
