"""Distributions of contouring times, and the forecast they give. A page waits for those, so they need no SciPy."""

from dataclasses import asdict, dataclass
from functools import cached_property, partial
from math import exp, log, pi, sqrt
from statistics import NormalDist
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
TINY = 1e-300
STATISTICS = {"kolmogorov_smirnov": "ks", "cramer_von_mises": "cvm", "anderson_darling": "ad"}


@dataclass(frozen=True)
class Exponential:
    name: ClassVar[str] = "Exponential"
    theta: float

    @classmethod
    def fitted_to(cls, times: Numbers) -> Self:
        return cls(1 / float(times.mean()))

    def log_cdf(self, times: Numbers) -> Numbers:
        return np.log1p(-np.exp(-self.theta * times))

    def log_pdf(self, times: Numbers) -> Numbers:
        return log(self.theta) - self.theta * times


def transformed_sine(times: Numbers, theta: Numbers | float, lambda_: Numbers | float) -> tuple[Numbers, Numbers]:
    """The logarithms of H = sin u - lambda u cos u, where u = pi/2 (1 - exp(-theta x)), and of dH/dx."""
    rest = pi / 2 * np.exp(-theta * times)
    u = pi / 2 - rest
    # Closely grouped times put H within rounding of 1, so 1 - H is worked out from pi/2 - u.
    shortfall = 2 * np.sin(rest / 2) ** 2 + lambda_ * u * np.sin(rest)
    slope = (1 - lambda_) * np.sin(rest) + lambda_ * u * np.sin(u)
    log_slope = np.log(np.maximum(slope, TINY)) + np.log(pi / 2 * theta) - theta * times
    return np.log1p(-np.clip(shortfall, TINY, 1 - 1e-16)), log_slope


@dataclass(frozen=True)
class Etsex:
    """The exponentiated transformed sine exponential distribution: F = H ** alpha, with H as in `transformed_sine`."""

    name: ClassVar[str] = "ETSEx"
    alpha: float
    theta: float
    lambda_: float

    @classmethod
    def fitted_to(cls, times: Numbers) -> Self:
        """Maximum likelihood. The best alpha has a closed form; theta is searched on finer grids for each lambda."""
        lambdas = np.linspace(0, 1, 21)[:, None, None]
        best_log_theta, reach = np.full_like(lambdas, -log(times.mean())), 5.0
        for _ in range(6):
            log_thetas = best_log_theta + np.linspace(-reach, reach, 11)[:, None]
            log_h, log_slope = transformed_sine(times, np.exp(log_thetas), lambdas)
            alphas = -1 / log_h.mean(axis=-1, keepdims=True)
            likelihood = (np.log(alphas) + (alphas - 1) * log_h + log_slope).sum(axis=-1, keepdims=True)
            best_log_theta = np.take_along_axis(log_thetas, likelihood.argmax(axis=1, keepdims=True), axis=1)
            reach /= 5
        best = np.unravel_index(likelihood.argmax(), likelihood.shape)
        return cls(float(alphas[best]), exp(log_thetas[best]), float(lambdas[best[0], 0, 0]))

    def log_cdf(self, times: Numbers) -> Numbers:
        return self.alpha * transformed_sine(times, self.theta, self.lambda_)[0]

    def log_pdf(self, times: Numbers) -> Numbers:
        log_h, log_slope = transformed_sine(times, self.theta, self.lambda_)
        return log(self.alpha) + (self.alpha - 1) * log_h + log_slope


@dataclass(frozen=True, eq=False)
class Fit:
    """A distribution and the sorted times it was fitted to. For each criterion, lower is better."""

    distribution: Exponential | Etsex
    times: Numbers

    def cdf(self, times: Numbers) -> Numbers:
        return np.exp(self.distribution.log_cdf(times))

    @property
    def parameters(self) -> dict[str, float]:
        return {name.rstrip("_"): value for name, value in asdict(self.distribution).items()}

    @cached_property
    def log_likelihood(self) -> float:
        return float(self.distribution.log_pdf(self.times).sum())

    @property
    def aic(self) -> float:
        return 2 * len(self.parameters) - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return log(len(self.times)) * len(self.parameters) - 2 * self.log_likelihood

    def goodness_of_fit(self) -> dict[str, float]:
        """Each statistic is that of the times' cumulative probabilities against the uniform distribution."""
        from scipy import stats

        probabilities, known = self.cdf(self.times).clip(TINY, 1 - 1e-16), {"loc": 0, "scale": 1}
        test = partial(stats.goodness_of_fit, stats.uniform, probabilities, known_params=known, n_mc_samples=1)
        return {name: float(test(statistic=statistic).statistic) for name, statistic in STATISTICS.items()}

    def total_time(self, scans: int, confidence: float = 0.95) -> tuple[float, float, float]:
        """The low end, expectation and high end of the time that so many more scans will take.

        The interval allows both for the scatter of those scans and for the error of the fitted mean. It is symmetric
        in the logarithm, so it stays positive.
        """
        edges = np.linspace(0, self.times[-1] + 30 / self.distribution.theta, 8001)[1:]
        weights, middles = np.diff(self.cdf(edges), prepend=0), edges - edges[0] / 2
        mean = float(weights @ middles)
        freedom = len(self.times) - 1
        variance = float(weights @ (middles - mean) ** 2) * len(self.times) / freedom
        z = NormalDist().inv_cdf((1 + confidence) / 2)
        # Student's quantile by its Cornish-Fisher series, within 1% from four degrees of freedom on.
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        factor = exp(t * sqrt(variance * (1 / scans + 1 / len(self.times))) / mean)
        return scans * mean / factor, scans * mean, scans * mean * factor


def fit_times(times: Numbers) -> list[Fit]:
    """Both distributions fitted to positive times, the better by AIC first."""
    fits = [Fit(family.fitted_to(times), np.sort(times)) for family in (Exponential, Etsex)]
    return sorted(fits, key=lambda fit: fit.aic)
