"""Wider ranges, new factors, other names and other constraints, in mid-campaign."""

import numpy as np
import pandas as pd
import pytest

import optlearn as ol

LEVELS = {"metal": ["Fe", "Ni", "Cu"], "heat": [60, 80, 100]}
RANGES = {"metal": ["Fe", "Ni"], "heat": ol.Range(60, 100)}


def begun(factors=LEVELS, **more):
    """With a result, a correction, a lost run, an infeasible one and two pending."""
    study = ol.Study(factors, maximize="y", **more)
    runs = study.suggest(8)
    for run in runs[:4]:
        study.record(run, run.settings["heat"] / 10 + (run.settings["metal"] == "Ni"))
    study.correct(runs[0], 7.5)
    study.mark_lost(runs[4])
    study.mark_infeasible(runs[5])
    return study, runs


@pytest.mark.parametrize("factors", [LEVELS, RANGES])
def test_a_new_factor_is_as_if_it_had_been_there(factors, tmp_path):
    study, runs = begun(factors, storage=tmp_path / "s.db")
    study.add({"water": [0, 5]}, so_far={"water": 0})
    assert set(study.runs().water) == {0}

    whole = ol.Study(factors | {"water": [0, 5]}, maximize="y")
    whole.record_many(study.results())
    at = pd.DataFrame({"metal": "Ni", "heat": [60, 100, 100], "water": [0, 0, 5]})
    pd.testing.assert_frame_equal(study.predict(at), whole.predict(at), atol=0.02)

    assert study.record(runs[6], 3.0) == runs[6].id
    assert study.record(runs[7].settings | {"water": 0}, 4.0) == runs[7].id
    with pytest.raises(ol.InputError, match="lack the factor 'water'"):
        study.record(runs[7].settings, 4.0)
    assert ol.Study.open(tmp_path / "s.db").suggest(4, preview=True) == study.suggest(4)
    assert 5 in {run.settings["water"] for run in study.pending}


def test_a_workbook_from_before_a_new_factor_still_imports(tmp_path):
    study, runs = begun()
    study.write_runs(tmp_path / "round.csv")
    study.add({"gas": ["air", "argon"]}, so_far={"gas": "air"})
    pd.read_csv(tmp_path / "round.csv").assign(y=[1.5, 2.5]).to_csv(tmp_path / "round.csv", index=False)
    assert study.import_file(tmp_path / "round.csv").added == 2
    assert study.runs().loc[runs[7].id, ["gas", "y"]].tolist() == ["air", 2.5]


def test_a_new_factor_reaches_controls_and_related_results():
    related = pd.DataFrame({"metal": ["Fe", "Ni", "Cu"], "heat": 80, "y": [1.0, 3.0, 2.0]})
    plate = ol.Plate(12, controls=2, control={"metal": "Fe", "heat": 60})
    study = ol.Study(LEVELS, maximize="y", plate=plate, knowledge=ol.Knowledge(related=related))
    study.record_plate(np.arange(len(study.suggest())).reshape(3, 4))
    study.add({"water": [5]}, so_far={"water": 0})
    controls = [run.settings for run in study.suggest() if "A control" in run.reason]
    assert controls == [{"metal": "Fe", "heat": 60, "water": 0}] * 2
    assert {run.settings["water"] for run in study.plate_runs(1)} == {0}


def test_a_job_stops_rather_than_ignore_a_new_factor():
    study = ol.Study(LEVELS, maximize="y")
    job = study.job(10)
    study.add({"water": [0, 5]}, so_far={"water": 0})
    with pytest.raises(ol.InputError, match="A factor was added"):
        job.claim(2)
    job.close()
    assert not study.pending


def test_a_wider_range_is_searched(tmp_path):
    study = ol.Study({"x": ol.Range(0, 1)}, maximize="y", storage=tmp_path / "s.db")
    for x in np.linspace(0, 1, 6):
        study.record({"x": x}, -((x - 1.6) ** 2))
    study.add({"x": ol.Range(0, 2)})
    for _ in range(8):
        (run,) = study.suggest()
        study.record(run, -((run.settings["x"] - 1.6) ** 2))
    assert ol.Study.open(tmp_path / "s.db").best().settings["x"] == pytest.approx(1.6, abs=0.15)
    assert "x=0 to 2" in study.history().settings.tolist()


def test_a_range_with_steps_widens_a_list():
    study = ol.Study({"n": ol.Range(1, 4, integer=True)}, maximize="y")
    study.add({"n": ol.Range(1, 6, integer=True)})
    assert study.predict().n.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("factors", [LEVELS, RANGES])
def test_a_constraint_holds_until_it_is_lifted(factors, tmp_path):
    study, runs = begun(factors, storage=tmp_path / "s.db", constraints="heat >= 60")
    study.cancel(runs[6:])
    assert study.best().settings["heat"] > 80
    hot = study.reserve({"metal": "Ni", "heat": 100})
    with pytest.warns(ol.DataWarning, match=f"break the constraints: {hot.id}\\."):
        study.constrain("heat <= 80")
    study = ol.Study.open(tmp_path / "s.db")
    study.record(hot, 11.0)
    assert study.constraints == ["heat >= 60", "heat <= 80"]
    assert max(one.settings["heat"] for one in [study.best(), *study.suggest(6, preview=True)]) <= 80
    study.constrain("80.0>=HEAT", lift=True)
    assert study.constraints == ["heat >= 60"]
    assert study.best().settings["heat"] > 80


@pytest.mark.parametrize(
    ("factors", "change", "message"),
    [
        (LEVELS, lambda s: s.add({"water": [0, 5]}), "which level every run so far had"),
        (LEVELS, lambda s: s.add({"heat": [40]}, so_far={"heat": 60}), "needs a new name"),
        (LEVELS, lambda s: s.add({"y_stderr": [1]}, so_far={"y_stderr": 0}), "needs a new name"),
        (LEVELS, lambda s: s.add({"y": [1]}, so_far={"y": 0}), "needs a new name"),
        (LEVELS, lambda s: s.add({"heat": [40]}, so_far={"water": 0}), "levels or the range of"),
        (LEVELS, lambda s: s.add({"water": [1]}, so_far=0), "so_far gives"),
        (LEVELS, lambda s: s.add({"heat": ol.Range(0, 200)}), "lists its candidates"),
        (LEVELS, lambda s: s.constrain("heat > 100"), "leave no candidate"),
        (LEVELS, lambda s: s.constrain("time < 3"), "'time'"),
        (LEVELS, lambda s: s.constrain("heat < 70", lift=True), "no constraint 'heat < 70'"),
        (LEVELS, lambda s: s.add({"HEAT": [40]}, so_far={"HEAT": 60}), "needs a new name"),
        (LEVELS, lambda s: s.add({"heat (K)": [1]}, so_far={"heat (K)": 2}), "needs a new name"),
        (LEVELS, lambda s: s.rename({"heat": 60}, "cool"), "cannot be renamed"),
        (LEVELS, lambda s: s.rename({"metal": "Zn"}, "zinc"), "not a level"),
        (LEVELS, lambda s: s.rename({"metal": ["Fe", "Ni"]}, "any"), "one level"),
        (RANGES, lambda s: s.add({"heat": ol.Range(70, 200)}), "must hold the present one, 60 to 100"),
        (RANGES, lambda s: s.add({"metal": ol.Range(0, 1)}), "is categorical"),
        (RANGES, lambda s: s.add({"water": ol.Range(1, 2)}, so_far={"water": 0}), "'water'"),
        (RANGES, lambda s: s.constrain("heat > 100"), "No settings"),
    ],
)
def test_a_bad_change_changes_nothing(factors, change, message):
    study = ol.Study(factors, maximize="y")
    with pytest.raises(ol.InputError, match=message):
        change(study)
    assert study.event_count == 0


@pytest.mark.parametrize("factors", [LEVELS, RANGES])
def test_a_renamed_level_is_as_if_it_had_been_spelt_so(factors, tmp_path):
    def made(name, storage=None):
        def by_metal(*values):
            return {"metal": dict(zip(["Fe", name, "Cu"], values, strict=True))}

        related = pd.DataFrame({"metal": ["Fe", name], "heat": 80, "y": [7.0, 9.0]})
        descriptors = {"metal": pd.DataFrame({"mass": by_metal(56, 59, 64)["metal"]})}
        study = ol.Study(
            factors | {"metal": ["Fe", name, "Cu"]},
            maximize="y",
            cost=by_metal(1, 2, 3),
            exclude=[{"metal": name, "heat": 100}],
            knowledge=ol.Knowledge(by_metal(7, 9, 8), 2, descriptors, related),
            storage=storage,
        )
        study.record_many(pd.DataFrame({"metal": ["Fe", name, name], "heat": [60, 60, 80], "y": [6, 7, 9.0]}))
        study.pause({"metal": name, "heat": 60})
        return study, study.reserve({"metal": name, "heat": 80})

    (study, run), (right, _) = made("Nii", tmp_path / "s.db"), made("Ni")
    study.write_runs(tmp_path / "old.csv")
    study.rename({"metal": "Nii"}, "Nikel")
    study.rename({"metal": "Nikel"}, "Ni")
    reopened = ol.Study.open(tmp_path / "s.db")
    pd.testing.assert_frame_equal(reopened.runs(), right.runs())
    assert reopened.status() == right.status()
    assert study.copy().record(run, 8.5) == run.id
    pd.read_csv(tmp_path / "old.csv").assign(y=8.5).to_csv(tmp_path / "old.csv", index=False)
    assert study.import_file(tmp_path / "old.csv").notes == []
    assert study.results().metal.tolist() == ["Fe", "Ni", "Ni", "Ni"]


def test_exclusions_and_controls_follow_levels_that_swap_names():
    plate = ol.Plate(6, controls=1, control={"metal": "Fe", "heat": 60})
    study = ol.Study(LEVELS, maximize="y", exclude=[{"metal": "Ni"}], plate=plate)
    for old, new in ("Fe", "spare"), ("Ni", "Fe"), ("spare", "Ni"):
        study.rename({"metal": old}, new)
    runs = study.suggest()
    assert {run.settings["metal"] for run in runs} == {"Ni", "Cu"}
    assert [run.settings for run in runs if "A control" in run.reason] == [{"metal": "Ni", "heat": 60}]


def test_a_slip_is_merged_with_the_level_that_was_meant():
    table = pd.DataFrame({"ligand": ["XPhos", "XPohs", "dppf", "XPohs"], "heat": [60, 60, 60, 80]})
    study = ol.Study(table.assign(price=[2, 4, 1, 5]), maximize="y", cost="price")
    study.record_many(table[:2].assign(y=[70, 72]))
    study.rename({"ligand": "XPohs"}, "XPhos")
    assert study.candidate_count == 3
    assert study.predict().ligand.tolist() == ["XPhos", "XPhos", "dppf", "XPhos"]
    assert "Replicate (measured twice)" in study.reserve({"ligand": "XPhos", "heat": 60}).reason
    assert study.status().spent == 2 + 4 + 3


def test_a_merged_slip_takes_its_exclusions_and_pauses_with_it():
    study = ol.Study(
        {"ligand": ["XPhos", "XPohs", "Xphos", "dppf"]}, maximize="y", exclude=[{"ligand": "XPohs"}]
    )
    study.record_many(pd.DataFrame({"ligand": ["XPhos", "dppf"], "y": [90, 10]}))
    study.retire({"ligand": "Xphos"})
    for slip in "XPohs", "Xphos":
        study.rename({"ligand": slip}, " XPhos")
    assert (study.best().settings, study.status().set_aside) == ({"ligand": "XPhos"}, ())


def test_a_sheet_is_refused_if_a_name_in_it_now_means_another_level(tmp_path):
    study = ol.Study(LEVELS, maximize="y")
    study.reserve({"metal": "Fe", "heat": 60})
    study.write_runs(tmp_path / "out.csv")
    pd.read_csv(tmp_path / "out.csv").assign(y=5).to_csv(tmp_path / "out.csv", index=False)
    study.rename({"metal": "Fe"}, "steel")
    study.add({"metal": ["Fe"]})
    with pytest.raises(ol.InputError, match="renamed from 'Fe' to 'steel'"):
        study.import_file(tmp_path / "out.csv")


def test_a_new_level_gets_average_descriptors():
    def made(metals, masses):
        knowledge = ol.Knowledge(descriptors={"metal": pd.DataFrame({"mass": masses}, index=metals)})
        return ol.Study({"metal": metals}, maximize="y", knowledge=knowledge)

    grown, whole = made(["Fe", "Ni", "Cu"], [56, 58, 66]), made(["Fe", "Ni", "Cu", "Zn"], [56, 58, 66, 60])
    grown.add({"metal": ["Zn"]})
    for study in grown, whole:
        study.record_many(pd.DataFrame({"metal": ["Fe", "Cu"], "y": [1, 5]}))
    pd.testing.assert_frame_equal(grown.predict(), whole.predict())


def test_an_item_of_comparisons_is_renamed_on_both_sides():
    study = ol.Study({"a": list("xyz"), "b": list("xyz")}, maximize="won", belief="winner")
    study.record({"a": "x", "b": "y"}, "yes")
    study.record({"a": "z", "b": "x"}, "No")
    study.rename({"a": "x"}, "tea")
    assert study.best().settings == {"winner": "tea"}
    assert study.results().to_numpy().tolist() == [["tea", "y", 1], ["z", "tea", 0]]
