"""The names of what a report measures."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str = ""
    higher_is_better: bool = True

    @property
    def bounds(self) -> tuple[float, float]:
        """The measures that are better higher are all shares."""
        return (0, 1) if self.higher_is_better else (0, inf)

    def title(self, *, assisted: bool = False) -> str:
        marks = [self.unit] * bool(self.unit) + ["assisted"] * (assisted and "Dice" in self.name)
        return f"{self.name} ({', '.join(marks)})" if marks else self.name


@dataclass(frozen=True)
class Size:
    """Something measured in both masks."""

    name: str
    unit: str

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})"

    @property
    def of_masks(self) -> Measure:
        return Measure(self.name, self.unit, higher_is_better=False)

    @property
    def of_reference(self) -> Measure:
        return Measure(f"Reference {self.name.lower()}", self.unit, higher_is_better=False)

    @property
    def error(self) -> Measure:
        return Measure(f"{self.name} error", self.unit, higher_is_better=False)


# A figure is of one measure on one part of a layer, such as the left lung.
Key = tuple[str, Measure]

TOLERANCE_MM = 2

DICE, JACCARD, AUC = Measure("Dice"), Measure("Jaccard"), Measure("AUC")
MEAN_DICE = Measure("Mean Dice over labels")
# By the names of the properties of `Overlap`.
OVERLAP = {
    "dice": DICE,
    "jaccard": JACCARD,
    "accuracy": Measure("Accuracy"),
    "sensitivity": Measure("Sensitivity"),
    "specificity": Measure("Specificity"),
}
AREA, VOLUME, LONG_AXIS = Size("Area", "cm²"), Size("Volume", "ml"), Size("Long axis", "mm")
SIZES = (AREA, VOLUME, LONG_AXIS)


def shape_measures(*, whole: bool) -> tuple[Measure, ...]:
    """HD95, surface Dice, and the lesion-wise three. Those from a sample of slices are never pooled with 3D ones."""
    where = "" if whole else ", on slices"
    return (
        Measure(f"HD95{where}", "mm", higher_is_better=False),
        Measure(f"Surface Dice at {TOLERANCE_MM} mm{where}"),
        Measure(f"Lesion-wise sensitivity{where}"),
        Measure(f"Lesion-wise precision{where}"),
        Measure(f"False lesions per scan{where}", higher_is_better=False),
    )


AGREEMENT = (*OVERLAP.values(), MEAN_DICE, AUC, *shape_measures(whole=True), *shape_measures(whole=False))
