"""One scan's error data: its confirmed tiles and lesions, beside what a model proposed for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np

from active_learning.concepts.svm import Features
from active_learning.regions.canvas import Canvas
from active_learning.regions.context import ENTROPY
from active_learning.regions.lesions import Lesions
from active_learning.regions.prediction import CanvasPrediction
from active_learning.regions.tiles import Tiles
from imaging.masks import IGNORE, Mask
from models_zoo.classical.coarse import grow

MOST_TILES = 1500
# A lesion looks much the same on slices closer than this.
LESION_GAP_MM = 5
MOST_LESIONS = 200


@dataclass(frozen=True, eq=False)
class TileData:
    """A sample of confirmed tiles that favours the doubtful ones. Each stands for `weights` tiles of its scan."""

    image: Features
    context: Features
    measures: Features
    weights: Features

    @classmethod
    def of(cls, tiles: Tiles, truth: Mask) -> Self:
        """The tiles must come from a model that never trained on the patient, or they hide its errors."""
        measures = tiles.measures(truth)
        odds = (tiles.context[:, ENTROPY] + 0.02) * ~np.isnan(measures[:, 0])
        probability = (odds * MOST_TILES / max(odds.sum(), 1e-9)).clip(max=1)
        chosen = np.random.default_rng(0).random(len(probability)) < probability
        return cls(tiles.image[chosen], tiles.context[chosen], measures[chosen], 1 / probability[chosen])


@dataclass(frozen=True, eq=False)
class LesionData:
    """Each lesion's `features`, and the `measures` of its confirmed outline."""

    features: Features
    measures: Features

    @classmethod
    def of(cls, canvas: Canvas, truth: Mask, prediction: CanvasPrediction | None) -> Self | None:
        """Features come from the proposal's outlines if there is one, so that the SVMs learn how far to trust those."""
        features, measures, last_mm = [], [], -np.inf
        for position, index in enumerate(canvas.frame.indices):
            wanted, unknown = (truth[index] != 0) & (truth[index] != IGNORE), truth[index] == IGNORE
            if canvas.depths_mm[position] - last_mm < LESION_GAP_MM or not wanted.any():
                continue
            last_mm = canvas.depths_mm[position]
            outline, unseen = canvas.frame.reduce([wanted, unknown]) > 0.5
            confirmed = Lesions(canvas, position, outline)
            seen = Lesions(canvas, position, prediction.found[position]) if prediction else confirmed
            matches = seen.matches(confirmed)
            # A lesion that runs into an unconfirmed part has no known size or shape.
            cut_off = np.unique(confirmed.owners[grow(unseen[None])[0]]) - 1
            whole = (matches >= 0) & ~np.isin(matches, cut_off)
            if whole.any():
                features.append(seen.features[whole])
                measures.append(confirmed.measures[matches[whole]])
        if not features:
            return None
        kept = np.sort(np.random.default_rng(0).permutation(sum(map(len, features)))[:MOST_LESIONS])
        return cls(np.vstack(features)[kept], np.vstack(measures)[kept])


def write_error_data(file: IO[bytes], tiles: TileData | None, lesions: LesionData | None) -> None:
    parts = {"tiles": tiles, "lesions": lesions}
    arrays = {f"{part}.{name}": each for part, data in parts.items() if data for name, each in vars(data).items()}
    np.savez(file, allow_pickle=False, **arrays)


def read_error_data(path: Path) -> tuple[TileData | None, LesionData | None]:
    with np.load(path) as stored:
        tiles, lesions = (
            {key.partition(".")[2]: stored[key] for key in stored if key.startswith(part)}
            for part in ("tiles", "lesions")
        )
    return TileData(**tiles) if tiles else None, LesionData(**lesions) if lesions else None
