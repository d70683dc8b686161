"""The only way from proposers to masks. Importing it loads neither torch nor SciPy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Layer, layer_with
from imaging.layout import Layout, Plane
from imaging.masks import Mask
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE
from imaging.volume import Modality, Volume
from models_zoo.classical.methods import NO_LUNGS
from models_zoo.proposer import AnalysedScan, Empty, GivenMask, Prediction, Proposer, first_proposer

# Turned to axial, the spacing of a scan's slices becomes a side of the pixels, and their number that of the picture.
SHARP_WITHIN_MM, THICKEST_TO_TURN_MM, FEWEST_SLICES_TO_TURN = 3.1, 6.1, 16
COARSE_WHEN_TURNED = "The model knows only axial slices, and those cut from these thick {} ones are coarse."


class Pipeline:
    """Proposes, cleans and adds cautions, for scans in the standard layout.

    `layers` are all of a project's, since one is cleaned against the layer it lies within. A layer that `proposers`
    leaves out gets its recipe's first proposer.
    """

    def __init__(self, layers: Iterable[Layer], proposers: Mapping[str, Proposer] | None = None) -> None:
        self.layers = {layer.name: layer for layer in layers}
        self.proposers = {
            name: (proposers or {}).get(name) or first_proposer(layer) for name, layer in self.layers.items()
        }

    def using(self, proposers: Mapping[str, Proposer]) -> "Pipeline":
        return Pipeline(self.layers.values(), {**self.proposers, **proposers})

    def require_suitable(self, volume: Volume) -> None:
        """For a caller with no reader to caution. Otherwise a layer whose proposer refuses the scan is left empty."""
        for name, proposer in self.proposers.items():
            if refusal := proposer.refusal(volume):
                raise InputError(f"{name.capitalize()}: {refusal}")

    def run(
        self, volume: Volume, names: Iterable[str] | None = None, *, with_probability: bool = False
    ) -> dict[str, Prediction]:
        """The predictions of the layers named, or of all. None depends on which others are asked for."""
        names = list(self.layers if names is None else names)
        run = _Run(self, volume, names if with_probability else [])
        return {name: run.prediction(name) for name in names}

    def compare(
        self, volume: Volume, name: str, proposers: Iterable[Proposer], *, with_probability: bool = False
    ) -> Iterator[Prediction]:
        """One layer's prediction by each of `proposers` in turn. The layer it lies within is proposed only once."""
        run = _Run(self, volume, [name] if with_probability else [])
        return (run.predict(self.layers[name], proposer) for proposer in proposers)

    def sample(self, volume: Volume, name: str, indices: Sequence[int]) -> Mask:
        """A quick estimate of some slices of a mask, without the smoothing and cleaning that need the whole scan."""
        proposer = Empty() if self.proposers[name].refusal(volume) else self.proposers[name]
        if _needs_turning(proposer, volume.grid):
            return _propose(proposer, AnalysedScan(volume), self.layers[name]).mask[list(indices)]
        return proposer.propose_slices(AnalysedScan(volume), self.layers[name], indices)


def _needs_turning(proposer: Proposer, grid: Grid) -> bool:
    """Whether it knows only axial slices, and these are coronal or sagittal ones from which such can be cut."""
    is_dense = grid.is_regular and grid.shape[0] >= FEWEST_SLICES_TO_TURN and grid.spacing_mm[0] <= THICKEST_TO_TURN_MM
    return proposer.planes == [Plane.AXIAL] and Plane.of(grid) in (Plane.CORONAL, Plane.SAGITTAL) and is_dense


def _propose(proposer: Proposer, scan: AnalysedScan, layer: Layer, *, with_probability: bool = False) -> Prediction:
    if not _needs_turning(proposer, scan.grid):
        return proposer.propose(scan, layer, with_probability=with_probability)
    found, back = (
        proposer.propose(scan.axial, layer, with_probability=with_probability),
        Layout.to_axial(scan.grid).inverse,
    )
    probability = None if found.probability is None else back.array(found.probability).copy()
    coarse = COARSE_WHEN_TURNED.format(Plane.of(scan.grid)) if scan.grid.spacing_mm[0] > SHARP_WITHIN_MM else ""
    return Prediction(back.array(found.mask).copy(), probability, f"{coarse} {found.caution}".strip())


class _Run:
    """The work on one scan, in which each layer is proposed at most once."""

    def __init__(self, pipeline: Pipeline, volume: Volume, with_probability: Sequence[str]) -> None:
        self._pipeline, self._scan, self._with_probability = pipeline, AnalysedScan(volume), with_probability
        self._done: dict[str, Prediction] = {}

    def prediction(self, name: str) -> Prediction:
        if name not in self._done:
            self._done[name] = self.predict(self._pipeline.layers[name], self._pipeline.proposers[name])
        return self._done[name]

    def predict(self, layer: Layer, proposer: Proposer) -> Prediction:
        if refusal := proposer.refusal(self._scan.stored):
            return replace(Empty().propose(self._scan, layer), caution=f"{refusal} Nothing is proposed.")
        groups = proposer.single_parts(layer)  # Which part is kept depends on the probability.
        with_probability = layer.name in self._with_probability or bool(groups)
        prediction = _propose(proposer, self._scan, layer, with_probability=with_probability)
        if proposer.needs_cleaning:
            from models_zoo.cleaning import can_clean, clean, keep_largest_parts

            if can_clean(layer, self._scan.grid):
                container = self.prediction(layer.within).mask if layer.within in self._pipeline.layers else None
                clean(prediction, layer, container)
            prediction = keep_largest_parts(prediction, layer, groups)
        if not isinstance(proposer, GivenMask) and not prediction.mask.any() and self._lacks_lungs(layer):
            return replace(prediction, caution=NO_LUNGS)
        return prediction

    def _lacks_lungs(self, empty: Layer) -> bool:
        """Whether a layer came out empty for want of lungs. A healthy chest has no lesions either."""
        if empty.recipe != LUNG_LESION_RECIPE:
            return empty.recipe == LUNG_RECIPE
        lungs = layer_with(self._pipeline.layers.values(), LUNG_RECIPE)
        if lungs and lungs.name == empty.within:
            return not self.prediction(lungs.name).mask.any()
        return self._scan.stored.modality is Modality.CT and not self._scan.chest.shows_lungs
