"""Decisions a second of other bandit code on ten Bernoulli arms. Prints JSON.

python benchmarks/bandit_libraries.py numpy|mabwiser|smpybandits
"""

import json
import sys

import numpy as np
from timing import median_seconds

ARMS, HORIZON = 10, 1000


def numpy(policy, rng, width=1000):
    """Vectorised over replications."""
    rates, runs = rng.random((width, ARMS)), np.arange(width)
    wins, pulls = np.zeros((2, width, ARMS))
    for step in range(HORIZON):
        if policy == "Thompson":
            arms = rng.beta(1 + wins, 1 + pulls - wins).argmax(axis=1)
        else:
            arms = step if step < ARMS else (wins / pulls + np.sqrt(2 * np.log(step) / pulls)).argmax(axis=1)
        wins[runs, arms] += rng.random(width) < rates[runs, arms]
        pulls[runs, arms] += 1


def mabwiser(policy, rng):
    from mabwiser.mab import MAB, LearningPolicy

    rates = rng.random(ARMS)
    bandit = MAB(
        list(range(ARMS)),
        LearningPolicy.ThompsonSampling() if policy == "Thompson" else LearningPolicy.UCB1(),
    )
    bandit.fit(list(range(ARMS)), [int(rng.random() < rate) for rate in rates])
    for _ in range(HORIZON):
        arm = bandit.predict()
        bandit.partial_fit([arm], [int(rng.random() < rates[arm])])


def smpybandits(policy, rng):
    from SMPyBandits import Policies

    rates, bandit = rng.random(ARMS), getattr(Policies, policy)(ARMS)
    bandit.startGame()
    for _ in range(HORIZON):
        arm = bandit.choice()
        bandit.getReward(arm, int(rng.random() < rates[arm]))


if __name__ == "__main__":
    play = {"numpy": numpy, "mabwiser": mabwiser, "smpybandits": smpybandits}[sys.argv[1]]
    decisions = HORIZON * (1000 if play is numpy else 1)
    rates = {
        policy: decisions
        / median_seconds(lambda seed, p=policy: lambda: play(p, np.random.default_rng(seed)), 5)
        for policy in ("Thompson", "UCB")
    }
    print(json.dumps(rates))
