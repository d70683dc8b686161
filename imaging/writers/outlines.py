"""Tracing a slice of a mask as polygons that fill back to exactly the same pixels.

The polygons follow the pixels' edges, so that a single pixel survives. Each hole is joined to the outline around it by
a channel of no width, DICOM's "keyhole", so it stays a hole whether a reader unites its polygons or XORs them.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Region = NDArray[np.bool_]
# Where one can go from each pixel corner. Corner number n is the top left of the pixel with flat index n.
Exits = dict[int, list[int]]


def outlines(region: Region) -> Iterator[NDArray[np.float64]]:
    """One polygon of (row, column) points for each island, pixel centres being whole numbers."""
    islands, _ = ndimage.label(region)
    for number, box in enumerate(ndimage.find_objects(islands), 1):
        island = np.pad(islands[box] == number, 1)
        exits = edges(island)
        add_channels(island, exits)
        path = np.column_stack(np.divmod(circuit(exits), island.shape[1]))
        turns = (path - np.roll(path, 1, axis=0) != np.roll(path, -1, axis=0) - path).any(axis=1)
        yield path[turns] + (box[0].start - 1.5, box[1].start - 1.5)


def edges(island: Region) -> Exits:
    """The sides between the island and everything else, directed so that the island is on their right."""
    width = island.shape[1]
    flat, exits = island.ravel(), defaultdict(list)
    pixels = np.flatnonzero(flat)
    sides = ((-width, 0, 1), (1, 1, width + 1), (width, width + 1, width), (-1, width, 0))
    for neighbour, start, end in sides:
        for pixel in pixels[~flat[pixels + neighbour]].tolist():
            exits[pixel + start].append(pixel + end)
    return exits


def add_channels(island: Region, exits: Exits) -> None:
    """Lead from each hole's first corner leftwards, and back, to the next outline."""
    gaps, _ = ndimage.label(~island, structure=np.ones((3, 3)))
    for number, (rows, columns) in enumerate(ndimage.find_objects(gaps)[1:], 2):
        corner = rows.start * island.shape[1] + columns.start + int(np.argmax(gaps[rows.start, columns] == number))
        end = corner - 1
        while end not in exits:
            end -= 1
        exits[corner].append(end)
        exits[end].append(corner)


def circuit(exits: Exits) -> list[int]:
    """A closed walk that takes every exit once (Hierholzer's algorithm)."""
    trail, walk = [min(exits)], []
    while trail:
        if onward := exits[trail[-1]]:
            trail.append(onward.pop())
        else:
            walk.append(trail.pop())
    return walk[:0:-1]
