"""How each kind of layer is learned."""

from dataclasses import dataclass, replace

from imaging.layers import LESIONS, LUNGS, Layer
from models_zoo.networks.architectures import FAST

MAX_TRAIN_SECONDS = 24 * 3600
# Padding values fall below this window, and bone and contrast above it.
WINDOW_HU = (-1024, 250)
# Width 1600 at level -400.
COVLIAS_WINDOW_HU = (-1200, 400)


@dataclass(frozen=True)
class Settings:
    """`time_share` weighs a layer against the others in a training's time, and `correctors_share` of its own time goes
    to the click and carry networks.

    `foreground_share` of the crops are centred near a label. `contrast` scales the changes made to intensities.
    """

    architecture: str
    pixel_mm: float = 1.5
    window_hu: tuple[int, int] = WINDOW_HU
    crop_pixels: int = 96
    batch_size: int = 8
    learning_rate: float = 3e-3
    foreground_share: float = 0.7
    rotation_degrees: float = 15
    zoom: float = 0.2
    contrast: float = 0.7
    mirror: bool = False
    time_share: float = 6
    correctors_share: float = 0.55


def settings_for(layer: Layer, architecture: str, scan_pixel_mm: float) -> Settings:
    """Only layers whose labels have no side are mirrored, and a network's pixels are never finer than the scans'."""
    settings = Settings(architecture, mirror=layer.name == LESIONS)
    if layer.name == LUNGS:
        # Lungs are large and smooth, and lie much the same way in everybody.
        settings = replace(settings, pixel_mm=2.2, batch_size=6, learning_rate=2e-3, rotation_degrees=10, zoom=0.15)
        settings = replace(settings, mirror=len(layer.labels) == 1, time_share=1, correctors_share=0.3)
    if architecture != FAST:
        # The paper's window and batch size. Its wide networks need gentler steps.
        settings = replace(settings, window_hu=COVLIAS_WINDOW_HU, batch_size=4, learning_rate=2e-3)
    return replace(settings, pixel_mm=max(settings.pixel_mm, round(scan_pixel_mm, 2)))
