"""Comparing one mask with its reference, on one layer of one scan."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from annotator.reports.validation.measures import (
    AREA,
    LONG_AXIS,
    OVERLAP,
    TOLERANCE_MM,
    VOLUME,
    Key,
    Size,
    shape_measures,
)
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import IGNORE, Mask
from imaging.meanings import MEANINGS
from imaging.metrics.detection import Detection
from imaging.metrics.overlap import Overlap, known_parts, volume_ml
from imaging.metrics.roc import Roc
from imaging.metrics.sides import midline_column, split_lungs
from imaging.metrics.sizes import area_cm2, long_axis_mm
from imaging.metrics.surface import surface_distances
from imaging.readers.label_mapping import sides_of
from imaging.recipes import LUNG_RECIPE
from imaging.truth import Unreviewed, truth_for
from models_zoo.evaluation import Score

Region = NDArray[np.bool_]

# A slice still counts as reviewed with a small part marked unsure; that part is cut out of both masks.
REVIEWED_SHARE = 0.95
RIGHT, LEFT = "Right lung", "Left lung"


def main_part(layer: Layer) -> str:
    if layer.recipe == LUNG_RECIPE:
        return "Both lungs"
    return layer.labels[0].name if len(layer.labels) == 1 else "All labels"


def holds_lesions(layer: Layer) -> bool:
    """Not if all its labels are coded as anatomy, whose pieces nobody counts."""
    is_anatomy = all(label.role in MEANINGS and MEANINGS[label.role].is_anatomy for label in layer.labels)
    return layer.recipe != LUNG_RECIPE and not is_anatomy


def lung_sides(mask: Mask, layer: Layer, grid: Grid, midline: int | None = None) -> dict[str, Region]:
    """By the mask's labels if it has one for each side and no other, else by geometry."""
    lungs = (mask != 0) & (mask != IGNORE)
    sides = [mask == value for value in sides_of(layer) or ()]
    labelled = sides and all(side.any() for side in sides) and np.array_equal(sides[0] | sides[1], lungs)
    if not labelled:
        turn = Layout.to_axial(grid)
        sides = [turn.inverse.array(lung) for lung in split_lungs(turn.array(lungs), midline)]
    return dict(zip((RIGHT, LEFT), sides, strict=True))


@dataclass(frozen=True, eq=False)
class Answer:
    """A mask to be judged, with its `probability` out of 255. Unless `labelled`, only its outline counts.

    A reader's mask may be `assisted`, and `unreviewed` for some labels.
    """

    mask: Mask
    probability: NDArray[np.uint8] | None = None
    labelled: bool = True
    assisted: bool = False
    unreviewed: Unreviewed = field(default_factory=dict)


@dataclass(eq=False)
class Reference:
    """The truth of one layer of a scan. Unless `measured`, the grid's spacing is nominal and gives no sizes."""

    truth: Mask
    layer: Layer
    grid: Grid
    measured: bool = True
    unreviewed: Unreviewed = field(default_factory=dict)
    reviewed: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.reviewed = self.reviewed or [
            index for index, voxels in enumerate(self.truth) if (voxels != IGNORE).mean() >= REVIEWED_SHARE
        ]

    def unreviewed_in(self, answer: Answer) -> Unreviewed:
        """An outline may be of any label, so also of one that nobody looked for."""
        return self.unreviewed if answer.labelled else dict.fromkeys(self.unreviewed, self.layer.values)

    def truth_for(self, answer: Answer) -> Mask:
        """IGNORE too wherever one of the two has a label that the other's reader was not offered."""
        truth = truth_for(answer.mask, self.truth, self.unreviewed_in(answer))
        if answer.unreviewed:
            return np.where(truth_for(truth, answer.mask, answer.unreviewed) == IGNORE, np.uint8(IGNORE), truth)
        return truth

    @property
    def is_whole(self) -> bool:
        return len(self.reviewed) == len(self.truth) > 1

    @cached_property
    def midline(self) -> int:
        """A column of axial slices."""
        return midline_column(Layout.to_axial(self.grid).array((self.truth != 0) & (self.truth != IGNORE)))

    @cached_property
    def sides(self) -> dict[str, Region]:
        return lung_sides(self.truth, self.layer, self.grid, self.midline)


@dataclass
class Measurement:
    """`sides` and `rocs` are by part. `by_slice` has a value for each reviewed slice, or NaN where none applies."""

    score: Score
    sides: dict[str, Overlap] = field(default_factory=dict)
    rocs: dict[str, Roc] = field(default_factory=dict)
    by_scan: dict[Key, float] = field(default_factory=dict)
    by_slice: dict[Key, NDArray[np.float64]] = field(default_factory=dict)


def measure(answer: Answer, reference: Reference) -> Measurement:
    if reference.unreviewed or answer.unreviewed:
        reference = replace(reference, truth=reference.truth_for(answer))
    layer, truth, main = reference.layer, reference.truth, main_part(reference.layer)
    score = Score.of(answer.mask, truth, layer, reference.unreviewed_in(answer))
    result = Measurement(score if answer.labelled else Score(score.together))
    reviewed = [Overlap.of(answer.mask[index], truth[index]) for index in reference.reviewed]
    for name, ratio in OVERLAP.items():
        # Slices with nothing in either mask would fill the cumulative plots with perfect scores.
        result.by_slice[main, ratio] = np.array([np.nan if o.is_empty else getattr(o, name) for o in reviewed])
    if reference.measured:  # Before the regions below, so that its arrays and theirs are never held together.
        add_shape(result, answer.mask, reference)
    found, wanted, known = known_parts(answer.mask, truth)
    scores = found.view(np.uint8) if answer.probability is None else answer.probability
    result.rocs[main], regions = Roc.of(scores, truth), {main: (found, wanted)}
    if layer.recipe == LUNG_RECIPE:
        axial = Layout.to_axial(reference.grid).array
        halves = {RIGHT: np.s_[..., : reference.midline], LEFT: np.s_[..., reference.midline :]}
        for side, lung in lung_sides(answer.mask * known, layer, reference.grid, reference.midline).items():
            regions[side] = (lung, reference.sides[side])
            side_truth = (np.where(*pair, np.uint8(IGNORE)) for pair in zip(known, reference.sides[side], strict=True))
            result.sides[side] = sum(map(Overlap.of, lung.view(np.uint8), side_truth), Overlap())
            result.rocs[side] = Roc.of(axial(scores)[halves[side]], axial(truth)[halves[side]])
    if reference.measured:
        add_sizes(result, regions, reference)
    return result


def add_shape(result: Measurement, mask: Mask, reference: Reference) -> None:
    distances = surface_distances(mask, reference.truth, reference.grid, in_plane=not reference.is_whole)
    values = [distances.hd95_mm, distances.dice_within(TOLERANCE_MM)]
    if holds_lesions(reference.layer):
        detection = Detection.of(mask, reference.truth, reference.grid)
        values += [detection.sensitivity, detection.precision, detection.false_alarms]
    for shape, value in zip(shape_measures(whole=reference.is_whole), values, strict=False):
        result.by_scan[main_part(reference.layer), shape] = value


def with_error(part: str, size: Size, of_masks: NDArray[np.float64], of_reference: NDArray[np.float64]) -> dict:
    sizes = {size.of_masks: of_masks, size.of_reference: of_reference, size.error: abs(of_masks - of_reference)}
    return {(part, measured): values for measured, values in sizes.items()}


def add_sizes(result: Measurement, regions: dict[str, tuple[Region, Region]], reference: Reference) -> None:
    """Areas and long axes are of the slices on which the reference has the part. Volume needs every slice."""
    grid, reviewed = reference.grid, reference.reviewed
    for part, pair in regions.items():
        for size, size_of in [(AREA, area_cm2), *[(LONG_AXIS, long_axis_mm)] * (part in (RIGHT, LEFT))]:
            sizes = np.array([[size_of(region[index], grid) for index in reviewed] for region in pair])
            result.by_slice |= with_error(part, size, *np.where(sizes[1] > 0, sizes, np.nan))
        if reference.is_whole:
            result.by_scan |= with_error(part, VOLUME, *np.array([volume_ml(region, grid) for region in pair]))
    if RIGHT in regions:
        for length in (LONG_AXIS.of_masks, LONG_AXIS.of_reference, LONG_AXIS.error):
            both = (result.by_slice[RIGHT, length] + result.by_slice[LEFT, length]) / 2
            result.by_slice[main_part(reference.layer), length] = both
