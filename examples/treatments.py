"""Patients arrive, and each gets one of three treatments, which works or does not. They are simulated."""

import numpy as np
from scipy.special import expit

import optlearn as ol

factors = {"age": [40, 55, 70, 85], "diabetic": ["no", "yes"], "treatment": ["exercise", "drug", "surgery"]}


def chance(age, diabetic, treatment):
    older, ill = (age - 62) / 20, diabetic == "yes"
    return expit(
        {"exercise": -0.4, "drug": 0.2 + 0.7 * older + 0.6 * ill, "surgery": 0.8 - 1.3 * older - ill}[
            treatment
        ]
    )


rng, model = np.random.default_rng(0), ol.Contexts(["age", "diabetic"], binary=True)
study = ol.Study(factors, maximize="recovered", belief=model, objective="cumulative", budget=100)
earned = attainable = at_random = 0
for patient in range(100):
    arrival = {"age": int(rng.choice(factors["age"])), "diabetic": str(rng.choice(factors["diabetic"]))}
    run = study.suggest(where=arrival)[0]
    study.record(run, int(rng.random() < chance(**run.settings)))
    chances = [chance(**arrival, treatment=treatment) for treatment in factors["treatment"]]
    earned, attainable = earned + chance(**run.settings), attainable + max(chances)
    at_random += np.mean(chances)
    if patient in (1, 4, 40):
        print(f"{run.settings}\n  {run.reason}")

print(study.predict().query("best").to_string(index=False, float_format="{:.2f}".format))
print(
    f"Expected recoveries: {earned:.0f}; choosing at random, {at_random:.0f}; knowing the truth, {attainable:.0f}."
)
