"""Every descriptor by name. Each turns a patch or a whole picture into a row of a fixed length."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from active_learning.descriptors import directional, frequency, gradient, intensity
from active_learning.descriptors.matrices import fargs_features
from active_learning.descriptors.votes import Votes
from active_learning.texture.ltrp_var import local_tetra_var, local_transitional_var, patch_texture
from active_learning.texture.neighbourhood import UNIFORM_BINS, Grey
from imaging.burden.bispectrum import radon_bispectrum, spectral_features

BISPECTRUM_PIXELS = 64

PATTERNS: dict[str, Callable[[Grey], list[Votes]]] = {
    "gdp": gradient.gradient_directional,
    "gdp2": intensity.gradient_direction,
    "gltp": gradient.gradient_ternary,
    "iwbc": gradient.weber_binary,
    "lap": intensity.local_arc,
    "lbp": intensity.local_binary,
    "ldip": directional.local_directional,
    "ldipv": directional.local_directional_variance,
    "ldn": directional.local_directional_number,
    "ldtp": directional.local_directional_texture,
    "lfd": frequency.local_frequency,
    "lgip": gradient.gradient_increasing,
    "lgp": intensity.local_gradient,
    "lmp": intensity.local_monotonic,
    "lpq": frequency.local_phase,
    "ltep": intensity.local_ternary,
    "mbc": frequency.monogenic_binary,
}


def root_shares(histograms: Iterable[NDArray]) -> NDArray:
    """Square roots even out the noise of full and of nearly empty bins."""
    return np.sqrt(np.hstack([counts.ravel() / (counts.sum() or 1) for counts in histograms]))


def _of_pattern(name: str, grey: Grey) -> NDArray:
    return root_shares(votes.histogram() for votes in PATTERNS[name](grey))


def _whole(grey: Grey) -> NDArray[np.int32]:
    return np.ones(grey.shape, dtype=np.int32)


def _transitional(grey: Grey) -> NDArray:
    return local_transitional_var(grey, _whole(grey))


def _tetra(grey: Grey) -> NDArray:
    return local_tetra_var(grey, _whole(grey)).reshape(13, UNIFORM_BINS, -1)


def _bispectrum(grey: Grey) -> NDArray:
    small = np.asarray(Image.fromarray(grey).resize((BISPECTRUM_PIXELS,) * 2, Image.Resampling.BOX))
    return spectral_features(radon_bispectrum(small / 255))


DESCRIPTORS: dict[str, Callable[[Grey], NDArray]] = {
    **{name: partial(_of_pattern, name) for name in PATTERNS},
    "transitional": lambda grey: root_shares(_transitional(grey).sum(axis=2)),
    "transitional_var": lambda grey: root_shares(_transitional(grey)),
    "tetra": lambda grey: root_shares(_tetra(grey).sum(axis=2)),
    "tetra_var": lambda grey: root_shares(_tetra(grey)),
    "ltrp_var": lambda grey: patch_texture(grey, _whole(grey), 1)[0],
    "fargs": fargs_features,
    "bispectrum": _bispectrum,
}
