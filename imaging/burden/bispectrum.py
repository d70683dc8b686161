"""The bispectrum of a picture's Radon projections."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from skimage.transform import radon

ANGLES_DEGREES = np.arange(0, 180, 10)


def bispectrum(signals: NDArray) -> NDArray[np.float64]:
    """|X(f1) X(f2) X*(f1 + f2)| of each row less its mean, by (row, f1, f2). It is 0 where f1 + f2 passes Nyquist."""
    spectrum = np.abs(np.fft.rfft(signals - signals.mean(axis=1, keepdims=True)))
    frequencies = np.arange(spectrum.shape[1])
    at_sum = np.pad(spectrum, ((0, 0), (0, len(frequencies))))[:, frequencies[:, None] + frequencies]
    return spectrum[:, :, None] * spectrum[:, None, :] * at_sum


def radon_bispectrum(picture: NDArray) -> NDArray[np.float64]:
    return bispectrum(radon(picture, ANGLES_DEGREES, circle=False, preserve_range=True).T)


def principal(magnitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The values in the triangle f2 <= f1, f1 + f2 <= Nyquist, which the rest only repeats."""
    second = np.arange(magnitudes.shape[-1])
    first = second[:, None]
    return magnitudes[..., (second <= first) & (first + second < len(first))]


def spectral_features(magnitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each angle, log(1 + mean) and the entropies of the first three powers."""
    values = principal(magnitudes)
    powers = (values**power for power in (1, 2, 3))
    entropies = [entr(power / power.sum(axis=1, keepdims=True).clip(1e-12)).sum(axis=1) for power in powers]
    return np.concatenate([np.log1p(values.mean(axis=1)), *entropies])
