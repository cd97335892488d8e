"""Which of 600 yeast strains gives the highest titre? Strains of one species or genus are alike. It is simulated."""

import numpy as np
import pandas as pd

import optlearn as ol

rng, number = np.random.default_rng(2), np.arange(600)
strains = pd.DataFrame({"genus": number // 100, "species": number // 20, "strain": number}).astype(str)
titre = 50 + rng.normal(0, 6, 6)[number // 100] + rng.normal(0, 5, 30)[number // 20] + rng.normal(0, 2, 600)

for name, belief in [
    ("Pooling over groups", "hierarchical"),
    ("Independent strains", ol.beliefs.Normal(np.full(600, 50), 8**2, 3**2)),
]:
    study = ol.Study(strains, maximize="titre", belief=belief, policy=ol.policies.KnowledgeGradient())
    for _ in range(10):
        for run in study.suggest(4):
            study.record(run, titre[run.candidate] + rng.normal(0, 3))
    best = study.best()
    print(f"{name}: strain {best.settings['strain']}, truly {titre[best.candidate]:.1f}.")
    print(f"  Next: {study.suggest()[0].reason}")
print(f"The best of all is {titre.max():.1f}.")
