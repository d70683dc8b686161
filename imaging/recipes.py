"""How a layer is seen, learned and cleaned."""

from dataclasses import dataclass
from enum import Enum, auto


class Mirroring(Enum):
    NEVER = auto()
    # Several labels may have sides, which mirroring would swap.
    WITH_ONE_LABEL = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Recipe:
    """`first_proposer` names the classical method that proposes until a model does better, if there is one.

    A `derived` recipe takes its window, pixel size, mirroring, rotation and cleaning from the layer's confirmed data,
    in `models_zoo.training.deriving`, and not from here.
    An `auxiliary` layer only outlines the organ in which the findings lie. A scan can be finished without it, it is
    not ranked, and held-out patients get proposals for it.
    `time_share` weighs a layer against the others in a training's time, and `correctors_share` of its own time goes to
    the click and propagation networks.
    """

    name: str
    description: str
    first_proposer: str = ""
    auxiliary: bool = False
    derived: bool = False
    # Padding values fall below this window, and bone and contrast above it.
    window_hu: tuple[int, int] = (-1024, 250)
    pixel_mm: float = 1.5
    mirroring: Mirroring = Mirroring.NEVER
    drops_islands: bool = False
    batch_size: int = 8
    learning_rate: float = 3e-3
    rotation_degrees: float = 15
    zoom: float = 0.2
    time_share: float = 6
    correctors_share: float = 0.55


GENERAL = Recipe(
    "general",
    "Any structure: starts empty, and is proposed once a model has learned it",
    derived=True,
    correctors_share=0.25,
)
# Lungs are large and smooth, and lie much the same way in everybody.
LUNG_RECIPE = Recipe(
    "lungs",
    "Lungs: proposed from the first scan on, and not needed to finish a scan",
    first_proposer="threshold",
    auxiliary=True,
    pixel_mm=2.2,
    mirroring=Mirroring.WITH_ONE_LABEL,
    drops_islands=True,
    batch_size=6,
    learning_rate=2e-3,
    rotation_degrees=10,
    zoom=0.15,
    time_share=1,
    correctors_share=0.3,
)
LUNG_LESION_RECIPE = Recipe(
    "lung_lesions",
    "Lung lesions: opacities in the lungs, proposed from the first scan on",
    first_proposer="threshold",
    mirroring=Mirroring.ALWAYS,
)
RECIPES = {recipe.name: recipe for recipe in (GENERAL, LUNG_RECIPE, LUNG_LESION_RECIPE)}
