"""Intervals, tests and measures of agreement. Every value given to them is one patient's; NaN means not measured."""

import warnings
from dataclasses import dataclass
from math import ceil, nan, sqrt
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from imaging.metrics.overlap import share

Numbers = NDArray[np.float64]
Z_95 = float(stats.norm.ppf(0.975))
CUT_OFF = 0.8
MAX_PATIENTS_NEEDED = 100_000


def measured(values: ArrayLike) -> Numbers:
    numbers = np.asarray(values, dtype=np.float64)
    return numbers[~np.isnan(numbers)]


def paired(first: ArrayLike, second: ArrayLike) -> Numbers:
    """The two as rows, keeping the patients measured in both."""
    pairs = np.array([first, second], dtype=np.float64)
    return pairs[:, ~np.isnan(pairs).any(axis=0)]


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% confidence interval by Student's t. One patient gives no spread and no interval."""

    count: int
    mean: float = nan
    sd: float = nan
    low: float = nan
    high: float = nan
    median: float = nan

    @classmethod
    def of(cls, values: ArrayLike, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Self:
        """The interval is cut to the `bounds` that the quantity cannot pass."""
        numbers = measured(values)
        if len(numbers) < 2:
            return cls(1, numbers[0], median=numbers[0]) if len(numbers) else cls(0)
        mean, sd = float(numbers.mean()), float(numbers.std(ddof=1))
        margin = stats.t.ppf(0.975, len(numbers) - 1) * sd / sqrt(len(numbers))
        low, high = np.clip([mean - margin, mean + margin], *bounds)
        return cls(len(numbers), mean, sd, float(low), float(high), float(np.median(numbers)))

    @property
    def limits_of_agreement(self) -> tuple[float, float]:
        """Bland and Altman's, when the values are differences."""
        return self.mean - Z_95 * self.sd, self.mean + Z_95 * self.sd


def cut_off(values: ArrayLike, *, higher_is_better: bool) -> float:
    """The value that 80% of the cases reach or better."""
    sign = -1 if higher_is_better else 1
    numbers = sign * measured(values)
    return sign * float(np.quantile(numbers, CUT_OFF, method="inverted_cdf")) if len(numbers) else nan


def figure_of_merit(mean: float, reference_mean: float) -> float:
    """100 less the percentage by which a mean size is off. Errors in opposite directions cancel."""
    return 100 - 100 * share(abs(mean - reference_mean), reference_mean)


def improvement_percent(mean: float, baseline_mean: float, *, higher_is_better: bool) -> float:
    return 100 * share(mean - baseline_mean if higher_is_better else baseline_mean - mean, baseline_mean)


def correlation(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """Pearson's r and its p-value. Two patients always lie on a line, so it takes three."""
    pairs = paired(first, second)
    if pairs.shape[1] < 3 or not np.ptp(pairs, axis=1).all():
        return nan, nan
    result = stats.pearsonr(*pairs)
    return float(result.statistic), float(result.pvalue)


def p_values(first: ArrayLike, second: ArrayLike) -> tuple[float, float, float]:
    """Two-sided, by the paired t, Mann-Whitney and Wilcoxon signed-rank tests. Identical values give 1."""
    pairs = paired(first, second)
    if pairs.shape[1] < 2:
        return nan, nan, nan
    if np.array_equal(*pairs):
        return 1.0, 1.0, 1.0
    # SciPy warns when the differences are all but constant; its answer stands.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return stats.ttest_rel(*pairs).pvalue, stats.mannwhitneyu(*pairs).pvalue, stats.wilcoxon(*pairs).pvalue


def patients_for_proportion(margin: float, proportion: float = 0.5) -> int:
    """n = z^2 p (1 - p) / margin^2, at 95% confidence."""
    return ceil(Z_95**2 * proportion * (1 - proportion) / margin**2)


def first_enough(counts: NDArray[np.int64], enough: NDArray[np.bool_]) -> int | None:
    return int(counts[enough.argmax()]) if enough.any() else None


def patients_for_mean(sd: float, margin: float) -> int | None:
    """The fewest whose 95% interval of a mean is no wider than plus or minus `margin`."""
    counts = np.arange(2, MAX_PATIENTS_NEEDED)
    return first_enough(counts, stats.t.ppf(0.975, counts - 1) * sd / np.sqrt(counts) <= margin)


def patients_for_difference(differences: Estimate, power: float = 0.8) -> int | None:
    """The fewest with which a paired t-test at 5% finds a difference like this one with that `power`."""
    if not (differences.sd > 0 and differences.mean):
        return None
    effect = abs(differences.mean) / differences.sd
    # The normal approximation falls short of the exact answer by two or three patients.
    start = max(2, int(((Z_95 + stats.norm.ppf(power)) / effect) ** 2))
    counts = np.arange(min(start, MAX_PATIENTS_NEEDED), min(start + 10, MAX_PATIENTS_NEEDED))
    powers = stats.nct.sf(stats.t.ppf(0.975, counts - 1), counts - 1, effect * np.sqrt(counts))
    return first_enough(counts, powers >= power)
