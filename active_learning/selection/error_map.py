"""Where one scan's proposal is expected to be wrong, tile by tile, and the regions around those tiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from active_learning.concepts.lexicon import DISEASED, MISSED, NEEDS_CORRECTION, OVERDRAWN
from active_learning.regions.candidates import Kind, candidate_kinds
from active_learning.regions.canvas import PIXEL_MM, TILE_PIXELS, Planes, tile_means
from active_learning.regions.context import ENTROPY
from active_learning.regions.prediction import certainty, local_consistency
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_model import ErrorModel
from active_learning.selection.region import REGION_TILES, Region
from imaging.masks import IGNORE, Mask
from models_zoo.classical.coarse import shrink
from models_zoo.proposer import SURE_AT

# The mean entropy, in bits, at which a tile is taken to be as likely wrong as right until corrections say otherwise.
EVEN_ODDS_BITS = 0.2
MOST_EMPHASIS = 2


@dataclass(frozen=True, eq=False)
class ErrorMap:
    """Without an `error_model`, the segmenter's entropy alone says where it is wrong."""

    tiles: Tiles
    error_model: ErrorModel | None

    @cached_property
    def entropy(self) -> Planes:
        return self.tiles.spread(self.tiles.context[:, ENTROPY] ** 2)

    @cached_property
    def wrong_by_entropy(self) -> Planes:
        return self.entropy**2 / (self.entropy**2 + EVEN_ODDS_BITS**2)

    @cached_property
    def probabilities(self) -> dict[str, Planes]:
        """By concept, each tile's probability of "yes"."""
        if self.error_model is None or not self.tiles.kept.any():
            return {NEEDS_CORRECTION: self.wrong_by_entropy}
        estimated = self.error_model(self.tiles.image, self.tiles.context)
        return {name: self.tiles.spread(each) for name, each in estimated.items()}

    @property
    def wrong(self) -> Planes:
        return self.probabilities[NEEDS_CORRECTION]

    @property
    def emphasis(self) -> Planes:
        """For each tile, how many times likelier it is to be wrong than its entropy suggests."""
        return ((self.wrong + 0.05) / (self.wrong_by_entropy + 0.05)).clip(1 / MOST_EMPHASIS, MOST_EMPHASIS)

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        nothing = np.zeros_like(self.wrong)
        looks_missed = np.sqrt(self.probabilities.get(MISSED, nothing) * self.probabilities.get(DISEASED, nothing))
        return candidate_kinds(self.tiles.prediction, looks_missed)

    def regions(self, patient: int, scan: int, truth: Mask | None = None) -> list[Region]:
        """A region around every tile of the ROI, except where `truth` has confirmed a part of it."""
        prediction = self.tiles.prediction
        canvas, frame = prediction.canvas, prediction.canvas.frame
        offered = self.tiles.kept.copy()
        if truth is not None:
            offered &= _around(np.array([frame.tile_means(truth[index] != IGNORE) for index in frame.indices])) == 0
        columns = {
            "kind": self._region_kinds(),
            "wrong": ndimage.maximum_filter(self.wrong, (1, REGION_TILES, REGION_TILES), mode="constant"),
            "wrong_tiles": _around(self.wrong),
            "entropy": _around(self.entropy),
            "label_entropy": np.stack([_around(each) for each in prediction.label_entropy.swapaxes(0, 1)], axis=-1),
            "lesion_tiles": _around(tile_means(prediction.found)),
            "densities": np.stack([_around(each) for each in self.tiles.densities], axis=-1),
        }
        if not canvas.in_lungs:
            outline = prediction.found & ~shrink(prediction.found)
            columns["outline_mm"] = _around(tile_means(outline)) * TILE_PIXELS**2 * PIXEL_MM
        rows = zip(np.argwhere(offered).tolist(), *(each[offered].tolist() for each in columns.values()), strict=True)
        return [
            Region(
                patient,
                scan,
                int(frame.indices[position]),
                float(canvas.depths_mm[position]),
                frame.lattice.box(frame.rows[row], frame.columns[column], REGION_TILES),
                **dict(zip(columns, figures, strict=True)),
            )
            for (position, row, column), *figures in rows
        ]

    def _region_kinds(self) -> NDArray[np.intp]:
        """A lesion if its middle tile is mostly one; a border if it holds any; else suspect, or no candidate.

        A square that lies wholly outside the ROI is no candidate either.
        """
        roi = self.tiles.prediction.canvas.roi
        in_reach = (_around(tile_means(roi)) > 0) | ~roi.any()
        lesion, border, suspect = (tile_means(self.kinds == kind) for kind in (Kind.LESION, Kind.BORDER, Kind.SUSPECT))
        edge = _around(lesion) > 0
        small = lesion > 0.6 * _around(lesion)
        conditions = [(lesion > 0.5) | small, edge & (lesion + border + suspect > 0), border + suspect > 0]
        return np.select(conditions, [Kind.LESION, Kind.BORDER, Kind.SUSPECT]) * in_reach

    def explain(self, region: Region) -> dict[str, Any]:
        """RILML's certainty and local consistency over a region's candidate pixels, and what the network expects."""
        prediction = self.tiles.prediction
        tiles = prediction.canvas.frame.locate(region.slice_index, region.box)
        pixels = prediction.canvas.frame.pixels(region.slice_index, region.box)
        lesion, candidates = prediction.probability[pixels], self.kinds[pixels] > 0
        worst = self.wrong[tiles].argmax()
        return {
            "certainty": certainty(lesion[candidates] if candidates.any() else lesion),
            "local_consistency": local_consistency(lesion, SURE_AT),
            **{
                name: float(self.probabilities[name][tiles].flat[worst]) if name in self.probabilities else None
                for name in (MISSED, OVERDRAWN, DISEASED)
            },
        }


def _around(tiles: Planes) -> Planes:
    """Each tile's sum over the region centred on it."""
    return ndimage.correlate(tiles, np.ones((1, REGION_TILES, REGION_TILES), dtype=np.float32), mode="constant")
