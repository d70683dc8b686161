"""Patterns of local frequency and phase."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.spatial.distance import cdist

from active_learning.descriptors.votes import Votes, code, neighbours, on_circle, signs
from active_learning.texture.neighbourhood import Grey

WINDOW = np.arange(-2, 3)
WAVES = np.exp(-2j * np.pi / 5 * np.outer([0, 1, -1], WINDOW))
# Cycles across the window, as (down, across).
FREQUENCIES = ((0, 1), (1, 0), (1, 1), (-1, 1))
# Smaller values are rounding, which must not decide the code of a flat patch.
NOTHING = 1e-3


def coefficient(grey: Grey, down: int, across: int) -> NDArray[np.complex64]:
    """One Fourier coefficient of every 5 x 5 window."""
    rows = ndimage.convolve1d(grey.astype(np.float32), WAVES[across][::-1], axis=1, mode="nearest")
    return ndimage.convolve1d(rows, WAVES[down][::-1], axis=0, mode="nearest").round(3)


@cache
def decorrelation() -> NDArray[np.float32]:
    """The rotation that makes the eight parts independent, if pixels correlate as 0.9 ** their distance."""
    filters = [np.outer(WAVES[down], WAVES[across]).ravel() for down, across in FREQUENCIES]
    parts = np.array([part for each in filters for part in (each.real, each.imag)])
    places = np.indices((5, 5)).reshape(2, -1).T
    # Slightly uneven scales separate the equal singular values, and a rule fixes the signs, so all machines agree.
    parts *= 1 + 1e-3 * np.arange(8)[::-1, None]
    rotation = np.linalg.svd(parts @ 0.9 ** cdist(places, places) @ parts.T)[2]
    return (rotation * np.sign(rotation @ np.sqrt(np.arange(2, 10)))[:, None]).astype(np.float32)


def local_phase(grey: Grey) -> list[Votes]:
    """The signs of the decorrelated real and imaginary parts of four low frequencies."""
    found = [coefficient(grey, *frequency) for frequency in FREQUENCIES]
    parts = np.array([part for each in found for part in (each.real, each.imag)])
    return [Votes(code(np.tensordot(decorrelation(), parts, 1) > NOTHING), 256)]


def local_frequency(grey: Grey) -> list[Votes]:
    """At one diagonal frequency: the binary pattern of the size, and which neighbours share the phase's quadrant."""
    found = coefficient(grey, *FREQUENCIES[-1])
    quadrant = code([found.real < 0, found.imag < 0])
    return [Votes(code(bits), 256) for bits in (signs(np.abs(found)), (x == quadrant for x in neighbours(quadrant)))]


def monogenic_binary(grey: Grey) -> list[Votes]:
    """In three log-Gabor bands: the binary pattern of the amplitude at radius 3, with the two Riesz parts' signs."""
    down, across = fft.fftfreq(grey.shape[0])[:, None], fft.rfftfreq(grey.shape[1])
    down, across = down.astype(np.float32), across.astype(np.float32)
    radius = np.maximum(np.hypot(down, across), 1e-9)
    spectrum, votes = fft.rfft2(grey.astype(np.float32)), []
    for wavelength in (4, 4 * 1.7, 4 * 1.7**2):
        band = spectrum * np.exp(-0.5 * (np.log(radius * wavelength) / np.float32(np.log(0.64))) ** 2)
        even, first, second = (fft.irfft2(band * x, grey.shape) for x in (1, 1j * across / radius, 1j * down / radius))
        amplitude = np.sqrt(even**2 + first**2 + second**2)
        amplitude = np.rint((amplitude - amplitude.min()) * (255 / max(np.ptp(amplitude), 1)))
        bits = [other >= amplitude for other in on_circle(amplitude, 3)]
        votes.append(Votes(code([*bits, first <= NOTHING, second <= NOTHING]), 1024))
    return votes
