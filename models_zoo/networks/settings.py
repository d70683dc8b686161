"""The settings with which a network is trained and run."""

from dataclasses import dataclass, replace

from imaging.layers import Layer
from imaging.recipes import Mirroring
from models_zoo.networks.architectures import FAST

MAX_TRAIN_SECONDS = 24 * 3600
# Width 1600 at level -400.
COVLIAS_WINDOW_HU = (-1200, 400)


@dataclass(frozen=True)
class Settings:
    """Most come from the layer's `Recipe`, which explains them. A model's file keeps them.

    `foreground_share` of the crops are centred near a label. `contrast` scales the changes made to intensities.
    """

    architecture: str
    pixel_mm: float
    window_hu: tuple[int, int]
    batch_size: int
    learning_rate: float
    rotation_degrees: float
    zoom: float
    mirror: bool
    time_share: float
    correctors_share: float
    crop_pixels: int = 96
    foreground_share: float = 0.7
    contrast: float = 0.7


def settings_for(layer: Layer, architecture: str, scan_pixel_mm: float) -> Settings:
    """A network's pixels are never finer than the scans'."""
    recipe = layer.recipe
    settings = Settings(
        architecture,
        pixel_mm=max(recipe.pixel_mm, round(scan_pixel_mm, 2)),
        window_hu=recipe.window_hu,
        batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        rotation_degrees=recipe.rotation_degrees,
        zoom=recipe.zoom,
        mirror=recipe.mirroring is Mirroring.ALWAYS
        or (recipe.mirroring is Mirroring.WITH_ONE_LABEL and len(layer.labels) == 1),
        time_share=recipe.time_share,
        correctors_share=recipe.correctors_share,
    )
    if architecture == FAST:
        return settings
    # The paper's window and batch size. Its wide networks need gentler steps.
    return replace(settings, window_hu=COVLIAS_WINDOW_HU, batch_size=4, learning_rate=2e-3)
