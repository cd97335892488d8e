"""Beliefs that forget, that assume no distribution, that compare pairs, and that face an adversary."""

import numpy as np
import pytest
from scipy import stats

import optlearn as ol
from optlearn import beliefs as b


def test_forgetting_matches_the_joint_normal_of_each_rate():
    where, values, rates = (
        np.array([0, 1, 0, 0, 1, 0]),
        np.array([1.0, -0.5, 1.4, -1.0, 0.2, -1.3]),
        [0.0, 0.3],
    )
    lags, weights, means, variances = np.abs(np.subtract.outer(*[np.arange(7)] * 2)), [], [], []
    for rate in rates:
        prior = 2 * (1 - rate) ** lags * np.equal.outer(*[[*where, 0]] * 2)
        seen, cross = prior[:6, :6] + 0.5 * np.eye(6), prior[6, :6]
        weights.append(stats.multivariate_normal(np.full(6, 0.1), seen).pdf(values))
        means.append(0.1 + cross @ np.linalg.solve(seen, values - 0.1))
        variances.append(2 - cross @ np.linalg.solve(seen, cross))
    mean = np.average(means, weights=weights)
    belief = b.Forgetting([0.1, 0.1], 2, 0.5, rates).after(where, values)
    assert belief.mean[0] == pytest.approx(mean)
    assert belief.variance[0] == pytest.approx(np.average(variances + (means - mean) ** 2, weights=weights))
    assert belief.rate == pytest.approx(np.average(rates, weights=weights))
    assert (-belief).update(1, -3).mean == pytest.approx(-belief.update(1, 3).mean)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({}, lambda atoms, chances: chances @ atoms),
        ({"level": 0.7}, lambda atoms, chances: atoms[(chances.cumsum(axis=1) >= 0.7).argmax(axis=1)]),
        ({"best_of": 5}, lambda atoms, chances: np.diff(chances.cumsum(axis=1) ** 5, prepend=0) @ atoms),
    ],
)
def test_empirical_estimates_match_draws_and_its_preview_matches_updates(options, value):
    belief = b.Empirical([[1, 4, 4], [2.5, 3]], prior=[0, 6], **options)
    draws = value(np.array([0, 1, 4, 6.0]), np.random.default_rng(0).dirichlet([0.5, 1, 2, 0.5], 100_000))
    assert belief.mean[0] == pytest.approx(draws.mean(), abs=0.02)
    assert belief.sd[0] == pytest.approx(draws.std(), rel=0.15)
    preview = belief.preview(0)
    np.testing.assert_allclose(preview.means, [belief.update(0, result).mean for result in preview.results])
    np.testing.assert_allclose(preview.probabilities @ preview.means, belief.mean)


def test_a_comparison_matches_the_moments_of_sampled_merits():
    belief, rng = (
        b.Preferences([0.3, 0, -0.4], [[1, 0.2, 0], [0.2, 2, 0.5], [0, 0.5, 1]], [[0, 1], [2, 1]]),
        np.random.default_rng(0),
    )
    merits = rng.multivariate_normal(belief.merits, belief.covariance, 400_000)
    won = merits[:, 2] - merits[:, 1] > rng.normal(size=len(merits))
    after = belief.update(1, 1)
    assert belief.win_chances[1] == pytest.approx(won.mean(), abs=0.003)
    np.testing.assert_allclose(after.merits, merits[won].mean(axis=0), atol=0.01)
    np.testing.assert_allclose(after.covariance, np.cov(merits[won].T), atol=0.02)
    moves = np.array([belief.update(1, result).merits - belief.merits for result in (0, 1)])
    np.testing.assert_allclose(
        belief.preview(1).slopes ** 2, [1 - won.mean(), won.mean()] @ moves**2, rtol=0.02
    )


@pytest.mark.parametrize("aim", ["winner", "ranking"])
def test_the_gradient_of_every_pair_is_that_of_its_preview(aim):
    belief = b.Preferences([0.3, 0, -0.4, 1], aim=aim).update(1, 0)
    previewed = [np.exp(belief.preview(x, 3).log_gain()) for x in range(len(belief))]
    np.testing.assert_allclose(ol.knowledge_gradient(belief, repeats=3), previewed, rtol=1e-6)


def test_importance_weighted_estimates_are_right_on_average():
    belief, rewards = b.ImportanceWeighted(3, 0, 10).update(0, 2).update(1, 9), np.array([1, 5, 8])
    totals = [3 * belief.update(x, rewards[x]).mean - 2 * belief.mean for x in range(3)]
    np.testing.assert_allclose(belief.odds @ totals, rewards)


def test_a_study_follows_a_change_of_leader():
    study, rng = (
        ol.Study({"arm": list("abc")}, minimize="y", belief="drifting", objective="cumulative"),
        np.random.default_rng(0),
    )
    for step in range(240):
        run = study.suggest()[0]
        study.record(run, -2.0 * (run.settings["arm"] == "ab"[step >= 150]) + 0.5 * rng.normal())
    assert study.best().settings == {"arm": "b"}
    assert "seem to drift" in str(study.status())


@pytest.mark.parametrize(
    ("aim", "recipe", "best"),
    [
        ("maximize", ol.Distribution(), "steady"),
        ("maximize", ol.Distribution(best_of=20), "wild"),
        ("minimize", ol.Distribution(0.9), "steady"),
    ],
)
def test_a_stored_study_values_a_quantile_or_the_largest(aim, recipe, best, tmp_path):
    study = ol.Study({"arm": ["steady", "wild"]}, belief=recipe, storage=tmp_path / "s.db", **{aim: "y"})
    for z in np.linspace(-1, 1, 30):
        study.record({"arm": "steady"}, 1 + 0.1 * z)
        study.record({"arm": "wild"}, 3 * z)
    assert ol.Study.open(tmp_path / "s.db").status().best.settings == {"arm": best}
    assert len(study.suggest(2)) == 2


@pytest.mark.parametrize("aim", ["winner", "ranking"])
def test_a_stored_study_of_comparisons(aim, tmp_path):
    items = list("cadb")
    study = ol.Study({"first": items, "second": items}, maximize="won", belief=aim, storage=tmp_path / "s.db")
    for _ in range(6):
        for run in study.suggest(3):
            assert run.settings["first"] != run.settings["second"]
            study.record(run, run.settings["first"] < run.settings["second"])
    status = ol.Study.open(tmp_path / "s.db").status()
    assert status.best.settings == {"winner": "a"}
    assert aim == "winner" or "a > b > c > d" in str(status)


def test_a_stored_study_against_an_adversary(tmp_path):
    ol.Study(
        {"arm": [1, 2]},
        maximize="y",
        belief=b.ImportanceWeighted(2),
        objective="cumulative",
        storage=tmp_path / "s.db",
    )
    study = ol.Study.open(tmp_path / "s.db")
    for _ in range(40):
        run = study.suggest()[0]
        study.record(run, run.settings["arm"] - 1)
    assert "EXP3" in run.reason
    assert study.results().y.mean() > 0.7
    with pytest.raises(ol.InputError, match="between 0 and 1"):
        study.record({"arm": 1}, 5)


def test_a_retired_item_leaves_both_sides_of_the_comparisons():
    study = ol.Study({"first": list("abc"), "second": list("abc")}, maximize="won", belief="winner")
    study.record({"first": "a", "second": "b"}, 1)
    study.retire({"first": "a"})
    assert all("a" not in run.settings.values() for run in study.suggest(4))
    assert study.best().settings == {"winner": "c"}
    with pytest.raises(ol.InputError, match="'b' cannot be compared with itself"):
        study.record({"first": "b", "second": "b"}, 1)


def test_opening_with_another_prior_of_ones_own_is_noticed(tmp_path):
    class Mine(ol.beliefs.Normal):
        pass

    ol.Study({"x": [1, 2]}, maximize="y", belief=Mine([0, 1], 1, 1), storage=tmp_path / "s.db")
    with pytest.warns(ol.DataWarning, match="other means"):
        ol.Study.open(tmp_path / "s.db", belief=Mine([0, 2], 1, 1))
