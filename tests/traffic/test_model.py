"""The mathematics, against quadrature, brute force and simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import optlearn as ol
from optlearn.traffic import with_floors
from optlearn.traffic.allocation import break_even
from optlearn.traffic.counts import Counts
from optlearn.traffic.delay import Maturity
from optlearn.traffic.model import SPREAD_PRIOR, SPREADS, fit
from optlearn.traffic.noise import revenue_dispersion
from optlearn.traffic.stopping import best_extension, simulated_means


def counts_of(visitors, conversions, revenue=None):
    visitors, conversions = np.array(visitors, float), np.array(conversions, float)
    revenue = np.zeros_like(visitors) if revenue is None else revenue
    return Counts(list(range(len(visitors))), visitors, conversions, revenue, np.zeros_like(visitors))


def fitted(visitors, conversions, doubt=0.0):
    counts = counts_of(visitors, conversions)
    complete = Maturity(np.ones_like(counts.visitors), np.full(counts.visitors.shape[1], doubt), "none")
    return fit(counts, complete, "conversions")


@pytest.mark.parametrize("conversions", [[[90, 14], [30, 240]], [[9, 0], [1, 25]], [[50, 20], [8, 160]]])
def test_two_variants_match_quadrature_of_the_exact_likelihood(conversions):
    visitors, conversions = np.array([[9e5, 1e5], [2e5, 8e5]]), np.array(conversions)
    gap = np.linspace(-4, 4, 16001)
    share = special.expit(gap[:, None] + np.log(visitors[:, 1] / visitors[:, 0]))
    likelihood = stats.binom.pmf(conversions[:, 1], conversions.sum(axis=1), share).prod(axis=1)
    joint = likelihood * (stats.norm.pdf(gap[:, None], 0, np.sqrt(2) * SPREADS) @ SPREAD_PRIOR)
    mean = np.average(gap, weights=joint)
    sd = np.sqrt(np.average((gap - mean) ** 2, weights=joint))

    effects = fitted(visitors, conversions).effects
    drawn = effects.draws @ [-1, 1]
    assert effects.mean @ [-1, 1] == pytest.approx(mean, abs=0.15 * sd)
    assert np.sqrt([-1, 1] @ effects.covariance @ [-1, 1]) == pytest.approx(sd, rel=0.1)
    assert drawn.std() == pytest.approx(sd, rel=0.1)
    assert (drawn > 0).mean() == pytest.approx(joint[gap > 0].sum() / joint.sum(), abs=0.015)
    evidence = np.trapezoid(joint, gap) / likelihood[len(gap) // 2]
    assert effects.log_evidence == pytest.approx(np.log(evidence), abs=0.1)


@pytest.mark.parametrize("base", [0.01, 0.5, 0.95])
def test_intervals_hold_the_truth_under_a_moving_baseline_and_split(base):
    rng, inside = np.random.default_rng(0), []
    for _ in range(200):
        effects = rng.choice(SPREADS[:18], p=SPREAD_PRIOR[:18] / SPREAD_PRIOR[:18].sum()) * rng.normal(size=3)
        rates = special.expit(special.logit(base) + effects)
        visitors = rng.multinomial(4000, rng.dirichlet([2, 2, 2], 5))
        daily = rates * (1 - (1 - base) * rng.uniform(0, 0.5, (5, 1)))
        posterior = fitted(visitors, rng.binomial(visitors, daily)).effects
        low, high = np.quantile(posterior.draws[::10] @ [-1, 1, 0], [0.05, 0.95])
        inside.append(low < np.log(rates[1] / rates[0]) < high)
    assert 0.84 <= np.mean(inside) <= 0.96


def test_a_huge_sample_gives_the_raw_rates_and_binomial_intervals():
    posterior = fitted([[1e9, 2e9]], [[3e8, 8e8]])
    assert posterior.rates == pytest.approx([0.3, 0.4], rel=1e-6)
    assert posterior.rate_draws().std(axis=0) == pytest.approx(np.sqrt([0.21 / 1e9, 0.24 / 2e9]), rel=0.03)


def test_doubt_about_the_delay_adds_to_the_variance_of_a_comparison():
    covariance = fitted([[1e8, 1e8]], [[1e6, 2e6]], doubt=1e-4).effects.covariance
    assert [-1, 1] @ covariance @ [-1, 1] == pytest.approx(2e-4 + 1.5e-6, rel=0.01)


def test_revenue_noise_matches_that_of_the_visitors():
    rng = np.random.default_rng(0)
    spent = (rng.random((300, 2, 1000)) < 0.1) * rng.gamma(2, 25, (300, 2, 1000))
    counts = counts_of(np.full((300, 2), 1000), (spent > 0).sum(axis=2), spent.sum(axis=2))
    assert revenue_dispersion(counts) == pytest.approx([spent.var() / spent.mean()] * 2, rel=0.07)


def test_gaps_that_vary_by_day_widen_the_intervals():
    rng, visitors = np.random.default_rng(0), np.full((60, 2), 20_000)
    clumped = fitted(visitors, 4 * rng.binomial(visitors // 4, 0.05))
    assert clumped.extra_dispersion == pytest.approx(4, rel=0.35)
    assert fitted(visitors, rng.binomial(visitors, 0.05)).extra_dispersion == 1


def test_identical_variants_checked_daily_are_seldom_called_different():
    rng, visitors = np.random.default_rng(1), np.full((15, 2), 2000)
    ours = usual = 0
    for _ in range(100):
        won = rng.binomial(visitors, 0.05 * rng.uniform(0.5, 1.5, (15, 1)))
        ours += any(fitted(visitors[:n], won[:n]).effects.log_evidence > np.log(20) for n in range(1, 16))
        totals = won.cumsum(axis=0)
        usual += (np.abs(totals @ [1, -1]) > 1.96 * np.sqrt(0.95 * totals.sum(axis=1))).any()
    assert ours <= 5 < usual


@pytest.mark.parametrize("weight", [0.01, 1.0, 40.0, 1e6])
def test_the_bonus_breaks_even(weight):
    exact = optimize.brentq(lambda z: z - weight * (stats.norm.pdf(z) - z * stats.norm.sf(z)), 0, 10)
    assert break_even(np.array([weight]))[0] == pytest.approx(exact, rel=1e-3)


def test_simulated_means_give_the_exact_knowledge_gradient():
    posterior, visitors = fitted([[5000, 5000]], [[250, 262]]), np.array([300.0, 700.0])
    *_, (means, _) = simulated_means(posterior, visitors, np.array([1, 4, 20]))
    noise = (posterior.dispersion / (20 * visitors * posterior.rates)).sum()
    gap, variance = posterior.effects.mean @ [1, -1], [1, -1] @ posterior.effects.covariance @ [1, -1]
    exact = ol.knowledge_gradient(ol.beliefs.Normal([gap, 0], [variance, 0], noise))[0]
    assert (means.max(axis=1) - means[:, 1]).mean() == pytest.approx(exact, rel=0.06)


def test_going_on_is_worth_more_than_any_fixed_length_and_most_of_the_optimum():
    posterior, visitors, lifetime = fitted([[5000, 5000]], [[250, 262]]), np.array([500.0, 500.0]), 60
    earnings, cost = 1000 * posterior.rates[1], 0.3
    extension = best_extension(
        posterior, visitors, np.ones(2, bool), sign=1, leader=1, daily_loss=1e9, worth=1, cost_per_day=cost,
        lifetime=lifetime, most_days=lifetime - 1,
    )  # fmt: skip

    gap, variance = posterior.effects.mean @ [1, -1], [1, -1] @ posterior.effects.covariance @ [1, -1]
    noise = (posterior.dispersion / (visitors * posterior.rates)).sum()
    variances = 1 / (1 / variance + np.arange(lifetime + 1) / noise)
    grid, (nodes, weights) = np.linspace(-0.3, 0.3, 1201), np.polynomial.hermite_e.hermegauss(41)
    value = np.zeros_like(grid)
    for day in reversed(range(lifetime)):
        moved = grid[:, None] + np.sqrt(variances[day] - variances[day + 1]) * nodes
        go_on = earnings * grid / 2 - cost + np.interp(moved, grid, value) @ weights / weights.sum()
        value = np.maximum(go_on, (lifetime - day) * earnings * np.maximum(grid, 0))
    days, sds = np.arange(1, lifetime), np.sqrt(variance - variances[1:-1])
    gains = sds * stats.norm.pdf(gap / sds) + gap * stats.norm.cdf(gap / sds)
    fixed = ((lifetime - days) * earnings * gains + days * (earnings * gap / 2 - cost)).max()
    assert 1.05 * fixed < extension.gain - extension.cost
    assert 0.8 < (extension.gain - extension.cost) / np.interp(gap, grid, value) < 1


def test_floors_take_only_what_they_need():
    assert with_floors([1, 0, 0], 0.1).tolist() == [0.8, 0.1, 0.1]
    assert with_floors([0.6, 0.3, 0.1], 0.1).tolist() == [0.6, 0.3, 0.1]
    assert with_floors([0.895, 0.105, 0], 0.1).tolist() == [0.8, 0.1, 0.1]
    with pytest.raises(ol.InputError, match=r"add up to 1\.2"):
        with_floors([1, 0, 0], 0.4)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=8).filter(lambda w: sum(w) > 0.01), st.floats(0, 1))
def test_floors_match_a_search_for_the_scale(weights, part):
    weights, floor = np.array(weights), part / len(weights)
    low, high = 0.0, 101.0
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(floor, middle * weights).sum() <= 1 else (low, middle)
    assert with_floors(weights, floor) == pytest.approx(np.maximum(floor, low * weights), abs=1e-9)
