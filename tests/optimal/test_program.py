import itertools
import math

import numpy as np
import pytest

import optlearn as ol
from optlearn.beliefs import BetaBernoulli, Normal
from optlearn.optimal import few_arms, two_arms
from optlearn.optimal.program import bandit_of, cost_of

UNIFORM = BetaBernoulli([1, 1], 1)
PAIRS = [
    UNIFORM,
    BetaBernoulli([0.3, 2], [4, 1.5]),
    BetaBernoulli([2, 2], [35, 35]),
    BetaBernoulli([0.01, 5000], [0.02, 4000]),
    BetaBernoulli([900, 1], [1, 900]),
]
AIMS = [("cumulative", 1), ("cumulative", 0.9), ("cumulative", 0), ("final", 1)]


@pytest.mark.parametrize(
    ("horizon", "value", "error"),
    [(1, 0.5, 0), (2, 13 / 12, 1e-15), (60, 38.562343246635564, 1e-13), (300, 197.4335916922, 1e-10)],
)
def test_known_values(horizon, value, error):
    """Horizon 60 is from the documentation of Jacko's BinaryBandit."""
    assert ol.optimal_value(UNIFORM, horizon=horizon) == pytest.approx(value, abs=error, rel=0)


@pytest.mark.parametrize("belief", PAIRS)
@pytest.mark.parametrize("aim", AIMS)
def test_the_bands_lose_nothing(belief, aim):
    for horizon in (1, 2, 7, 90):
        bandit = bandit_of(belief, horizon, *aim)
        banded, full = (solver.solve(bandit, False, False)[0] for solver in (two_arms, few_arms))
        np.testing.assert_allclose(banded, full, rtol=1e-13)


@pytest.mark.parametrize("belief", PAIRS[:4])
@pytest.mark.parametrize("discount", [1, 0.8])
def test_thresholds_hold_the_same_policy_as_the_full_table(belief, discount):
    bandit = bandit_of(belief, 14, "cumulative", discount)
    tables = [solver.solve(bandit, True, False)[1] for solver in (two_arms, few_arms)]
    marks = np.empty((2, 2))
    for counts in itertools.product(range(14), repeat=4):
        if sum(counts) < 14:
            successes = np.array(counts[:2], float)
            for table, row in zip(tables, marks, strict=True):
                table.mark_best(successes + counts[2:], successes, row)
            assert marks[0].tolist() == marks[1].tolist()


def test_threads_and_short_calls_change_nothing(monkeypatch):
    expected = [ol.solve_bandit(belief, 50, keep_policy=True) for belief in PAIRS[:2]]
    monkeypatch.setattr(two_arms, "core_count", lambda: 3)
    monkeypatch.setattr(two_arms, "_STATES_PER_THREAD", 10)
    monkeypatch.setattr(two_arms, "_STATES_PER_CALL", 100)
    monkeypatch.setattr(two_arms, "_widest_layer", lambda horizon: 1)  # so that the buffers must grow
    for belief, before in zip(PAIRS, expected, strict=False):
        after = ol.solve_bandit(belief, 50, keep_policy=True)
        assert after.value == before.value
        assert np.array_equal(after.table.switches, before.table.switches)


@pytest.mark.parametrize("aim", AIMS)
@pytest.mark.parametrize(
    "belief",
    [BetaBernoulli(2, 3), PAIRS[1], -PAIRS[1], BetaBernoulli([1, 0.5, 7], [1, 0.7, 5])],
    ids=["one", "two", "minimised", "three"],
)
def test_the_program_agrees_with_the_tree_everywhere(belief, aim):
    tree, solution = ol.decision_tree(belief, 4, *aim), ol.solve_bandit(belief, 4, *aim, keep_policy=True)
    np.testing.assert_allclose(solution.first_values, [choice.value for choice in tree.root.choices])

    def walk(node, counts):
        assert solution.best_arms(counts[1], counts[0]) == node.best
        for choice in node.choices if counts.sum() < 3 else ():
            for branch in choice.branches:
                after = counts.copy()
                after[int(abs(branch.result)), choice.alternative] += 1
                walk(branch.then, after)

    walk(tree.root, np.zeros((2, len(belief))))


def test_a_hopeless_third_arm_changes_nothing_in_a_layer_of_many_calls():
    three = BetaBernoulli([1, 1e-3, 1], [1, 1e3, 1])
    assert math.comb(64 + 5, 5) * 3 > few_arms._WORK_PER_CALL
    assert ol.optimal_value(three, 65) == pytest.approx(ol.optimal_value(UNIFORM, 65), abs=1e-6)


def test_the_memory_estimate_covers_what_is_held():
    for belief in PAIRS[:2]:
        bandit = bandit_of(belief, 100)
        kept = cost_of(bandit, True).memory - cost_of(bandit).memory
        assert 1 <= kept / two_arms.solve(bandit, True, False)[1].switches.nbytes < 1.2
    assert cost_of(bandit_of(UNIFORM, 2000), True).memory < 3e9


@pytest.mark.parametrize(
    ("belief", "options", "message"),
    [
        (BetaBernoulli(np.ones(10), 1), {"horizon": 1000}, "GB of memory"),
        (BetaBernoulli(np.ones(3000), 1), {"horizon": 30_000}, "GB of memory"),
        (UNIFORM, {"horizon": 300, "max_gb": 0.001}, "GB of memory"),
        (UNIFORM, {"horizon": 20_000, "max_gb": 1e6}, "hours"),
        (UNIFORM, {"horizon": 0}, "horizon"),
        (UNIFORM, {"horizon": 5, "objective": "best"}, "objective"),
        (UNIFORM, {"horizon": 5, "objective": "final", "discount": 0.5}, "discount"),
        (Normal([0, 0], 1, 1), {"horizon": 5}, "BetaBernoulli"),
    ],
)
def test_refusals(belief, options, message):
    with pytest.raises(ol.InputError, match=message):
        ol.optimal_value(belief, **options)


def test_states_outside_the_policy_are_refused():
    solution = ol.solve_bandit(UNIFORM, 5, keep_policy=True)
    for successes, message in (([5, 0], "none of the 5"), ([-1, 0], "whole"), ([1, 1, 1], "3")):
        with pytest.raises(ol.InputError, match=message):
            solution.best_arms(successes, 0)
    with pytest.raises(ol.InputError, match="keep_policy"):
        ol.solve_bandit(UNIFORM, 5).best_arms(0, 0)
