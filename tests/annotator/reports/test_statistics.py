import subprocess
import sys
from math import isnan, nan

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from annotator.reports.statistics import agreement
from annotator.reports.statistics.agreement import Estimate
from annotator.reports.statistics.durations import Etsex, Exponential, Fit, fit_times


def plain_cdf(times, alpha, theta, lambda_):
    u = np.pi / 2 * (1 - np.exp(-theta * times))
    return (np.sin(u) - lambda_ * u * np.cos(u)) ** alpha


@pytest.mark.parametrize("parameters", [(0.7, 0.1, 0), (3, 0.2, 0.5), (2, 0.05, 1)])
def test_etsex_follows_its_formula_and_its_density_integrates_to_it(parameters):
    etsex, times = Etsex(*parameters), np.array([2.0, 10, 40])
    assert np.exp(etsex.log_cdf(times)) == pytest.approx(plain_cdf(times, *parameters))
    area, _ = integrate.quad(lambda time: np.exp(etsex.log_pdf(np.array(time))), 2, 40)
    assert area == pytest.approx(np.diff(plain_cdf(times[::2], *parameters))[0])


@pytest.mark.parametrize("shape", [0.8, 4, 90])
def test_the_etsex_fit_is_as_likely_as_scipys_optimiser_finds(shape):
    times = np.random.default_rng(0).gamma(shape, 20 / shape, 50)

    def cost(x):
        return -Etsex(np.exp(x[0]), np.exp(x[1]), x[2]).log_pdf(times).sum()

    best = optimize.differential_evolution(cost, [(-4, 16), (-7, 1), (0, 1)], seed=0, tol=1e-5)
    assert Fit(Etsex.fitted_to(times), times).log_likelihood == pytest.approx(-best.fun, abs=0.02)


def test_goodness_of_fit_is_that_of_the_times_against_the_fitted_distribution():
    times = np.sort(np.random.default_rng(1).gamma(2, 10, 30))
    fit, theirs = Fit(Exponential.fitted_to(times), times), stats.expon(scale=times.mean())
    assert fit.aic == pytest.approx(2 - 2 * theirs.logpdf(times).sum())
    assert fit.bic == pytest.approx(np.log(30) - 2 * theirs.logpdf(times).sum())
    found = fit.goodness_of_fit()
    assert found["kolmogorov_smirnov"] == pytest.approx(stats.kstest(times, theirs.cdf).statistic)
    assert found["cramer_von_mises"] == pytest.approx(stats.cramervonmises(times, theirs.cdf).statistic)
    known = {"loc": 0, "scale": times.mean()}
    anderson = stats.goodness_of_fit(stats.expon, times, known_params=known, statistic="ad", n_mc_samples=1)
    assert found["anderson_darling"] == pytest.approx(anderson.statistic)


def test_the_forecast_itself_loads_no_scipy():
    script = (
        "import sys, numpy; from annotator.reports.statistics.durations import fit_times;"
        "fit_times(numpy.arange(1.0, 9))[0].total_time(5); sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_simpler_distribution_wins_on_its_own_data():
    times = stats.expon(scale=12).ppf((np.arange(50) + 0.5) / 50)
    assert [fit.distribution.name for fit in fit_times(times)] == ["Exponential", "ETSEx"]


@pytest.mark.parametrize("times", [[7.0] * 5, [0.001, 0.002, 5, 9, 4000], [59, 59.01, 59.02, 59.03, 59.04]])
def test_odd_times_still_give_finite_figures(times):
    fits = fit_times(np.array(times))
    low, expected, high = fits[0].total_time(10)
    assert np.isfinite([x for fit in fits for x in (fit.aic, *(fit.goodness_of_fit() | fit.parameters).values())]).all()
    assert 0 < low < expected < high < np.inf
    assert low < 10 * np.mean(times) < high


@pytest.mark.parametrize("shape", [1, 6])
def test_the_forecast_interval_holds_the_real_total_about_95_times_in_100(shape):
    held = 0
    for times in np.random.default_rng(2).gamma(shape, 10, (200, 55)):
        low, _, high = fit_times(times[:15])[0].total_time(40)
        held += low <= times[15:].sum() <= high
    assert 0.9 <= held / 200 <= 0.99


def test_an_interval_is_students_and_skips_what_was_not_measured():
    estimate = Estimate.of([1, 2, nan, 3])
    assert (estimate.count, estimate.mean, estimate.sd) == (3, 2, 1)
    assert estimate.high == pytest.approx(2 + 4.303 / 3**0.5, abs=1e-3)
    assert estimate.limits_of_agreement == pytest.approx((0.04, 3.96), abs=1e-3)
    assert Estimate.of([0.8, 1], bounds=(0, 1)).high == 1
    assert isnan(Estimate.of([5]).low)


def test_the_cut_off_is_what_four_in_five_reach():
    assert agreement.cut_off([0.5, 0.7, 0.8, 0.9, 1], higher_is_better=True) == 0.7
    assert agreement.cut_off([1, 2, 3, 4, 50], higher_is_better=False) == 4


def test_figure_of_merit_and_improvement_are_percentages():
    assert agreement.figure_of_merit(190, 200) == agreement.figure_of_merit(210, 200) == 95
    assert agreement.improvement_percent(0.75, 0.5, higher_is_better=True) == 50
    assert agreement.improvement_percent(8, 20, higher_is_better=False) == 60


def test_the_three_tests_give_their_exact_values_on_a_small_case():
    # Differences of 1 to 5 give t = 3 / sqrt(0.5). Every sign agrees, and the two groups do not overlap.
    second = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    expected = (2 * stats.t.sf(3 / 0.5**0.5, 4), 2 / 252, 2 / 2**5)
    assert agreement.p_values(second + np.arange(1, 6), second) == pytest.approx(expected)
    assert agreement.p_values(second, second) == (1, 1, 1)
    assert np.isnan(agreement.p_values([1], [2])).all()


def test_sample_sizes_equal_the_textbooks():
    assert (agreement.patients_for_proportion(0.05), agreement.patients_for_proportion(0.03)) == (385, 1068)
    assert agreement.patients_for_mean(sd=1, margin=0.5) == 18
    assert agreement.patients_for_difference(Estimate(9, mean=0.5, sd=1)) == 34
    assert agreement.patients_for_mean(sd=nan, margin=0.5) is None
