"""One contract for every policy, a user's own included."""

import numpy as np
import pytest

import optlearn as ol
from optlearn import beliefs as b
from optlearn import policies as p


class Optimist(p.Policy):
    kind = "CFA"
    needs = ("sd",)

    def score(self, belief, history, rng):
        return belief.mean + 2 * belief.sd


class Opaque(b.Belief):
    """Hides a built-in belief, so that policies run on it interpreted."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def update(self, x, observation):
        return Opaque(self.inner.update(x, observation))


FINAL = p.PureExploration, p.RoundRobin, p.KnowledgeGradient, p.KGStar, p.OCBA, p.SuccessiveRejects
POLICIES = [
    p.PureExploration(),
    p.RoundRobin(),
    p.PureExploitation(),
    p.EpsilonGreedy(),
    p.Boltzmann(10),
    p.IntervalEstimation(),
    p.UCB(),
    p.SigmaUCB(2),
    p.KLUCB(),
    p.BayesUCB(),
    p.Thompson(),
    p.TopTwoThompson(),
    p.InformationDirected(30),
    p.ExpectedImprovement(),
    p.OCBA(),
    p.SuccessiveRejects(),
    p.LookupTable([[1, 0], [2, 1], [3, 2], [0, 3]]),
    p.Affine(excitation=0.7),
    p.Rule(lambda belief, history: int(np.argmax(belief.mean + belief.sd))),
    p.KnowledgeGradient(3),
    p.KGStar(),
    p.OnlineKG(),
    p.CappedKG(),
    p.ORKG(),
    p.AnytimeKG(),
    p.HorizonKG(),
    p.Auto(),
    Optimist(),
]
every_policy = pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: type(policy).__name__)
COINS = b.BetaBernoulli(np.ones(4), 1)


@every_policy
def test_beats_a_naive_rival_at_its_own_objective(policy):
    objective, rival = (
        ("final", p.PureExploitation()) if isinstance(policy, FINAL) else ("cumulative", p.PureExploration())
    )
    summary = ol.compare(COINS, {"it": policy, "rival": rival}, 100, 100, objective).summary()
    assert summary["class"]["it"] in ("PFA", "CFA", "VFA", "DLA")
    assert summary.regret["it"] < 0.85 * summary.regret["rival"]


@every_policy
def test_compiled_and_interpreted_runs_agree(policy):
    if isinstance(policy, p.Thompson | p.TopTwoThompson | p.InformationDirected):
        pytest.skip("a user's belief draws from NumPy's generator, not the compiled stream")
    world = b.BetaBernoulli(np.ones(4), 1)
    priors = b.BetaBernoulli(
        [1.1, 1.23, 0.97, 1.41], [1.31, 1.02, 0.77, 1.5]
    )  # no ties for rounding to break
    fast, slow = (
        ol.compare(belief, policy, 25, 3, truth=world).regrets() for belief in (priors, Opaque(priors))
    )
    np.testing.assert_allclose(fast, slow)


@every_policy
@pytest.mark.parametrize("belief", [None, "binary"], ids=["default", "binary"])
def test_works_in_a_study(policy, belief):
    study = ol.Study({"x": [1, 2, 3, 4]}, maximize="y", belief=belief, policy=policy, budget=12)
    for _ in range(3):
        for run in study.suggest(4):
            assert "Expected" in run.reason or "No results yet" in run.reason
            study.record(run, run.settings["x"] % 2)
    assert len(study.results()) == 12


FAMILIES = [
    b.Normal([0, 0.5, 0, 0], [1, 0, 2, 1], [1, 1, 0, 3]),
    b.CorrelatedNormal(np.zeros(4), 0.5 + 0.5 * np.eye(4), 1),
    b.NormalGamma(np.zeros(4), 1, 1, 1),
    b.GammaPoisson(np.full(4, 0.5), 1),
    -b.GammaExponential(np.full(4, 1.5), 1),
]


@every_policy
@pytest.mark.parametrize("belief", FAMILIES, ids=lambda belief: type(belief).__name__)
def test_scores_every_family_without_nan(policy, belief):
    rng, history, belief = np.random.default_rng(0), p.history_of(4, horizon=12), Opaque(belief)
    truth = belief.sample(rng)
    for _ in range(7):
        assert not np.isnan(policy.scores(belief, history, rng=rng)).any()
        x = policy.choose(belief, history, rng=rng)
        result = belief.measure(x, truth[x], rng)
        belief, history = belief.update(x, result), history.after(x, result)


@every_policy
def test_a_single_alternative(policy):
    if not isinstance(policy, p.LookupTable):
        assert ol.compare(b.BetaBernoulli(1, 1), policy, 5, 2).summary().regret.tolist() == [0]


def test_a_bad_score_is_named():
    with pytest.raises(ol.InputError, match="must give 4 numbers"):
        ol.compare(COINS, p.Rule(lambda belief, history: [1, 2]), 5)
