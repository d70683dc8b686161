"""Steerable Riesz wavelets, the texture of the SVMs that the paper compares itself with."""

from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from active_learning.texture.ltrp_var import Owners
from active_learning.texture.neighbourhood import Grey

ORDER, SCALES = 2, 4


def riesz_texture(grey: Grey, owners: Owners, regions: int) -> NDArray[np.float32]:
    """Each region's log energy in the second-order Riesz components of four octave bands.

    At each pixel the components are steered to the direction of the strongest response, so turning changes nothing.
    """
    down, across = fft.fftfreq(grey.shape[0])[:, None], fft.rfftfreq(grey.shape[1])
    radius = np.maximum(np.hypot(down, across), 1e-9)
    components = np.array(
        [comb(ORDER, n) ** 0.5 * (down / radius) ** n * (across / radius) ** (ORDER - n) for n in range(ORDER + 1)]
    )
    spectrum = fft.rfft2(grey.astype(np.float32))
    sizes = np.bincount(owners.ravel(), minlength=regions + 1).clip(1)
    energies = []
    for scale in range(SCALES):
        band = np.cos(np.pi / 2 * np.clip(np.log2(radius * 2 ** (scale + 2)), -1, 1))
        xx, xy, yy = fft.irfft2(spectrum * (band * components).astype(np.float32), grey.shape)
        # Steering a second-order transform diagonalises it, as it would a Hessian.
        mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy**2 / 2)
        for steered in (mean + spread, mean - spread):
            energies.append(np.bincount(owners.ravel(), steered.ravel() ** 2, regions + 1) / sizes)
    return np.log1p(np.transpose(energies)[1:], dtype=np.float32)
