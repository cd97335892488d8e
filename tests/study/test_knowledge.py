"""Prior knowledge helps when it is right and is outgrown when it is wrong."""

import numpy as np
import pandas as pd
import pytest

import optlearn as ol

RNG = np.random.default_rng(0)
LIGANDS = [f"L{i}" for i in range(20)]
ANGLES = pd.DataFrame({"angle": RNG.uniform(100, 200, 20), "junk": RNG.normal(size=20)}, index=LIGANDS)
GRID = pd.MultiIndex.from_product([LIGANDS, [60, 80, 100]], names=["ligand", "heat"]).to_frame(index=False)
TRUTH = 50 + 30 * np.sin(ANGLES.angle[GRID.ligand].to_numpy() / 25) + 0.3 * (GRID.heat.to_numpy() - 80)


def error(knowledge, count, direction="maximize"):
    errors = []
    for seed in range(5):
        study = ol.Study(GRID, knowledge=knowledge, seed=seed, **{direction: "y"})
        study.record_many(GRID.assign(y=TRUTH).sample(count, random_state=seed))
        errors.append(np.sqrt(np.mean((study.predict()["mean"] - TRUTH) ** 2)))
    return np.mean(errors)


def test_before_any_result_the_belief_is_the_guess():
    spread = np.linspace(1, 9, 60)
    study = ol.Study(GRID, minimize="y", knowledge=ol.Knowledge(guess=TRUTH, spread=spread))
    np.testing.assert_allclose(study.predict()[["mean", "sd"]].T, [TRUTH, spread], rtol=1e-6)
    assert study.best().candidate == TRUTH.argmin()
    assert TRUTH[study.suggest()[0].candidate] < np.quantile(TRUTH, 0.3)


def test_guesses_by_level_add_as_effects():
    guess = {"metal": {"Fe": 40, "Ni": 60}, "heat": {1: 45, 2: 55}}
    study = ol.Study({"metal": ["Fe", "Ni"], "heat": [1, 2]}, maximize="y", knowledge=ol.Knowledge(guess, 10))
    assert study.predict()["mean"].tolist() == [35, 45, 55, 65]


def test_a_good_guess_helps_and_a_bad_one_is_outgrown():
    assert error(ol.Knowledge(TRUTH + RNG.normal(0, 5, 60), 5), 8) < 0.5 * error(None, 8)
    assert error(ol.Knowledge(RNG.permutation(TRUTH), 5), 40) < 1.5 * error(None, 40)


def test_descriptors_share_information_between_similar_levels():
    assert error(ol.Knowledge(descriptors={"ligand": ANGLES}), 14) < 0.6 * error(None, 14)
    many = pd.DataFrame(np.outer(ANGLES.angle, range(1, 31)) + RNG.normal(0, 30, (20, 30)), index=LIGANDS)
    assert error(ol.Knowledge(descriptors={"ligand": many}), 14) < 0.7 * error(None, 14)


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_relatedness_is_learned(direction):
    alone = error(None, 12, direction)
    assert error(ol.Knowledge(related=GRID.assign(y=0.7 * TRUTH + 30)), 12, direction) < 0.4 * alone
    assert error(ol.Knowledge(related=GRID.assign(y=100 - TRUTH)), 12, direction) < 0.7 * alone
    assert (
        error(
            ol.Knowledge(related=GRID.assign(y=np.repeat(RNG.normal(50, 20, 20), 3) - 0.2 * GRID.heat)),
            12,
            direction,
        )
        < 1.2 * alone
    )


def test_results_are_weighed_by_their_standard_errors():
    study = ol.Study({"x": ["a", "b"]}, maximize="y")
    for level, value, stderr in [("a", 10, 0.1), ("a", 30, 10), ("b", 20, 0.1)]:
        study.record({"x": level}, value, stderr)
    np.testing.assert_allclose(study.predict()[["mean", "sd"]], [[10, 0.1], [20, 0.1]], atol=0.01)
    resumed = ol.Study({"x": ["a", "b"]}, maximize="y")
    resumed.record_many(study.results())
    pd.testing.assert_frame_equal(resumed.predict(), study.predict())


def test_a_series_of_guesses_is_aligned_by_index():
    knowledge = ol.Knowledge(pd.Series([0, 10, 20]), 5)
    study = ol.Study(pd.DataFrame({"x": list("abc")}, index=[2, 0, 1]), maximize="y", knowledge=knowledge)
    assert study.predict()["mean"].tolist() == [20, 0, 10]


def test_related_results_at_foreign_levels_are_left_out_with_a_warning():
    with pytest.warns(ol.DataWarning, match="ligand 'L0' are left out"):
        study = ol.Study(GRID[3:], maximize="y", knowledge=ol.Knowledge(related=GRID.assign(y=TRUTH)))
    assert study.informed


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        (ol.Knowledge(guess=TRUTH), "together"),
        (ol.Knowledge(TRUTH[:5], 1), "each of the 60 rows"),
        (ol.Knowledge(TRUTH, 0), "above 0"),
        (ol.Knowledge({"ligand": {"L0": 1}}, 1), "lacks the level 'L1'"),
        (ol.Knowledge(descriptors={"ligands": ANGLES}), "Did you mean 'ligand'"),
        (ol.Knowledge(descriptors={"ligand": ANGLES[1:]}), "lacks the level 'L0'"),
        (ol.Knowledge(related=GRID), "one outcome"),
    ],
)
def test_bad_knowledge_is_refused(knowledge, message):
    with pytest.raises(ol.InputError, match=message):
        ol.Study(GRID, maximize="y", knowledge=knowledge)
