"""Which nanotube catalyst next? One result teaches about similar catalysts. The results are simulated."""

import numpy as np

import optlearn as ol

problem = ol.problem("catalysts")  # seven catalysts and a scientist's correlations between them
belief = problem.belief
print("Value of testing each catalyst first, in prior standard deviations:")
for label, value in zip(problem.labels, ol.knowledge_gradient(belief), strict=True):
    print(f"  {label:18} {value:.3f}")

rng = np.random.default_rng(1)
truth = belief.sample(rng)
study = ol.Study({"catalyst": problem.labels}, maximize="length", belief=belief, budget=6)
for _ in range(6):
    run = study.suggest()[0]
    print(f"\n{run.settings['catalyst']}: {run.reason}")
    study.record(run, belief.measure(run.candidate, truth[run.candidate], rng))

print(f"\nBest estimate: {study.best().settings['catalyst']}. Truly best: {problem.labels[truth.argmax()]}.")
