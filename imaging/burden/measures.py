"""Volumes, involvement and density. What a scan cannot give, such as a volume without a pixel size, is None."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.burden.bispectrum import principal, radon_bispectrum
from imaging.burden.layers import lobes_layer
from imaging.burden.severity import LOBE_ROLES, lobe_score
from imaging.layers import Layer, layer_with
from imaging.layout import Layout, Plane
from imaging.masks import Mask
from imaging.metrics.overlap import volume_ml
from imaging.metrics.sides import split_lungs
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE
from imaging.volume import Volume

Region = NDArray[np.bool_]

ZONES = ("upper", "middle", "lower")
HISTOGRAM_HU = np.arange(-1000, 201, 25)
# Conventions: a lesion this dense is consolidation, and lung this dense is bright.
CONSOLIDATION_HU, BRIGHT_HU = -300, -700
BISPECTRUM_PIXELS, BISPECTRUM_PIXEL_MM, BISPECTRUM_SLICES = 96, 4, 12


@dataclass(frozen=True, eq=False)
class Chest:
    """A scan in the standard layout with its masks. `measured` says whether its pixel size is known."""

    volume: Volume
    layers: Sequence[Layer]
    masks: Mapping[str, Mask]
    measured: bool = True

    @property
    def lung_layer(self) -> Layer | None:
        return layer_with(self.layers, LUNG_RECIPE)

    @property
    def lesion_layer(self) -> Layer | None:
        return layer_with(self.layers, LUNG_LESION_RECIPE)

    def labelled(self, layer: Layer | None, role: str | None = None) -> Region:
        if layer is None:
            return np.zeros(self.volume.voxels.shape, dtype=bool)
        values = [label.value for label in layer.labels if role in (None, label.role)]
        return np.isin(np.arange(256), values)[self.masks[layer.name]]

    @cached_property
    def lesions(self) -> Region:
        """An effusion lies outside the lung, so it is no part of the burden."""
        return self.labelled(self.lesion_layer) & ~self.labelled(self.lesion_layer, "effusion")

    @cached_property
    def lungs(self) -> Region:
        """With their lesions, which a lung mask often leaves out. Empty if no lung is marked."""
        marked = self.labelled(self.lung_layer)
        return marked | self.lesions if marked.any() else marked

    @property
    def parts(self) -> dict[str, Region]:
        """What the figures and pictures show, whatever the layers are called."""
        return {"lungs": self.lungs, "lesions": self.lesions}

    @property
    def has_size(self) -> bool:
        return self.measured and self.volume.grid.shape[0] > 1

    def size(self, region: Region) -> float:
        return volume_ml(region, self.volume.grid)

    def ml(self, region: Region | None) -> float | None:
        return self.size(region) if self.has_size and region is not None else None

    def percent(self, part: Region | None, whole: Region) -> float | None:
        return 100 * self.size(part & whole) / self.size(whole) if part is not None and whole.any() else None

    def kinds(self) -> tuple[Region | None, Region | None]:
        """Ground glass and consolidation: by coded labels, or by density where one label stands for any lesion."""
        roles = [label.role for label in self.lesion_layer.labels] if self.lesion_layer else []
        if [role for role in roles if role != "effusion"] == ["lesion"] and self.volume.calibrated:
            dense = self.volume.voxels >= CONSOLIDATION_HU
            return self.lesions & ~dense, self.lesions & dense
        ground_glass, consolidation = (
            self.labelled(self.lesion_layer, role) if role in roles else None
            for role in ("ground_glass", "consolidation")
        )
        return ground_glass, consolidation

    def involvement(self) -> dict[str, dict[str, float | None]]:
        """The percentage of each lung, and of each third of the lungs' height, that is lesion."""
        turn = Layout.to_axial(self.volume.grid)
        axial, lungs = turn.grid(self.volume.grid), turn.array(self.lungs)
        right, left = (self.labelled(self.lung_layer, role) for role in ("right_lung", "left_lung"))
        if Plane.of(axial) is not Plane.SAGITTAL:  # A single sagittal slice does not show which lung it holds.
            left |= turn.inverse.array(split_lungs(lungs)[1]) & ~right
            right = self.lungs & ~left
        depths = axial.depths_mm
        held = depths[lungs.any(axis=(1, 2))]
        thirds = ((depths - held[0]) * 3 // np.ptp(held)).clip(0, 2) if held.size >= 3 else np.full(len(depths), -1)
        zones = {x: turn.inverse.array((thirds == n)[:, None, None]) for n, x in enumerate(ZONES)}
        return {
            side: {
                "whole": self.percent(self.lesions, lung),
                **{name: self.percent(self.lesions, lung & zone) for name, zone in zones.items()},
            }
            for side, lung in (("right", right), ("left", left))
        }

    def lobe_scores(self) -> list[int] | None:
        """From a layer with a coded label for each lobe, if all five are marked."""
        if not (layer := lobes_layer(self.layers)):
            return None
        shares = [self.percent(self.lesions, self.labelled(layer, role)) for role in LOBE_ROLES]
        scores = [lobe_score(share) for share in shares if share is not None]
        return scores if len(scores) == len(LOBE_ROLES) else None

    def histogram(self) -> dict[str, list[int]] | None:
        if not (self.volume.calibrated and self.lungs.any()):
            return None
        return {"edges_hu": HISTOGRAM_HU.tolist()} | {
            name: np.histogram(self.volume.voxels[region].clip(*HISTOGRAM_HU[[0, -1]]), HISTOGRAM_HU)[0].tolist()
            for name, region in self.parts.items()
        }

    @cached_property
    def bispectrum(self) -> NDArray[np.float64] | None:
        """Of the lungs' bright pixels, averaged over angles and evenly sampled axial slices, at one pixel size."""
        if not (self.volume.calibrated and self.measured and self.lungs.any()):
            return None
        turn = Layout.to_axial(self.volume.grid)
        axial, lungs = turn.volume(self.volume), turn.array(self.lungs)
        held = np.flatnonzero(lungs.any(axis=(1, 2)))
        steps = BISPECTRUM_PIXEL_MM / np.array(axial.grid.spacing_mm[1:])
        corner = np.array(axial.grid.shape[1:]) / 2 - steps * BISPECTRUM_PIXELS / 2
        found = []
        for index in np.unique(held[np.linspace(0, held.size - 1, BISPECTRUM_SLICES).astype(int)]):
            hu = axial.voxels[index]
            bright = np.where(lungs[index] & (hu > BRIGHT_HU), hu.clip(max=100) / 1000 + 1, 0)
            smooth = ndimage.uniform_filter(bright, np.ceil(steps).astype(int))
            picture = ndimage.affine_transform(smooth, np.diag(steps), corner, (BISPECTRUM_PIXELS,) * 2, order=1)
            found.append(radon_bispectrum(picture).mean(axis=0))
        return np.mean(found, axis=0)

    def figures(self) -> dict[str, Any]:
        ground_glass, consolidation = self.kinds()
        return {
            "lung_ml": self.ml(self.lungs if self.lungs.any() else None),
            "lesion_ml": self.ml(self.lesions),
            "ground_glass_ml": self.ml(ground_glass),
            "consolidation_ml": self.ml(consolidation),
            "lesion_percent": self.percent(self.lesions, self.lungs),
            "ground_glass_percent": self.percent(ground_glass, self.lungs),
            "consolidation_percent": self.percent(consolidation, self.lungs),
            "bispectrum": None if self.bispectrum is None else float(np.log10(1 + principal(self.bispectrum).mean())),
            "involvement": self.involvement(),
            "lobe_scores": self.lobe_scores(),
            "histogram": self.histogram(),
        }
