"""The settings with which a network is trained and run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from imaging.layers import Layer
from imaging.recipes import Mirroring
from models_zoo.networks.architectures import FAST
from models_zoo.networks.channels import Channel

MAX_TRAIN_SECONDS = 24 * 3600
WIDEST = 2
# Width 1600 at level -400.
COVLIAS_WINDOW_HU = (-1200, 400)
# Nothing further than this from a gesture changes.
REACH_MM, DERIVED_REACH_PIXELS = 48.0, 32


@dataclass(frozen=True)
class Settings:
    """Most come from the layer's `Recipe`, which explains them. A model's file keeps them.

    `foreground_share` of the crops are centred near a label. `contrast` scales the changes made to intensities.
    The fast network has `width` times its usual channels.

    Derived settings have `channels`, of which the `clearest` shows the labels best. The others see CT as a chest,
    through `window_hu`. A slice is read with those `neighbour_mm` before and after it, and answers are averaged over
    `smoothing_mm` across slices. Of each label in `single_parts`, a proposal keeps only the main part.
    They are `joined` if they touch each other.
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
    channels: tuple[Channel, ...] = ()
    clearest: int = 0
    neighbour_mm: float = 3.0
    smoothing_mm: float = 2.0
    single_parts: tuple[int, ...] = ()
    joined: bool = False
    width: int = 1

    @property
    def sequences(self) -> int:
        return len(self.channels) or 1

    @property
    def rotates_freely(self) -> bool:
        return self.rotation_degrees >= 180

    @property
    def reach_mm(self) -> float:
        return min(REACH_MM, DERIVED_REACH_PIXELS * self.pixel_mm) if self.channels else REACH_MM

    @property
    def view(self) -> dict[str, Any]:
        """Those that decide what a network is shown of a scan."""
        return {name: getattr(self, name) for name in ("channels", "clearest", "pixel_mm", "neighbour_mm")}

    def grouped(self, values: Sequence[int]) -> list[list[int]]:
        """Some of the `single_parts`, in one group if they are joined and none is missing."""
        return [list(values)] if self.joined and len(values) == len(self.single_parts) else [[each] for each in values]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if stored.get("width", 1) not in range(1, WIDEST + 1):
            raise ValueError("There is no network of this width.")
        channels = tuple(
            Channel(each["name"], each["modality"], each["window_hu"] and tuple(each["window_hu"]))
            for each in stored.get("channels", ())
        )
        return replace(cls(**stored), channels=channels, single_parts=tuple(stored.get("single_parts", ())))


def settings_for(layer: Layer, architecture: str, scan_pixel_mm: float) -> Settings:
    """As the layer's recipe gives them. A network's pixels are never finer than the scans'."""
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
