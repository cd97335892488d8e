"""An Arrhenius line whose slope and intercept are correlated. The results are simulated.

A reaction must run at 480 K or below, where it is slow and its rate is hard to measure. Which of three catalysts is
fastest there, and is it better to measure where it matters or where the signal is strong?
"""

import numpy as np

import optlearn as ol

BOLTZMANN = 8.617e-5  # eV per kelvin
catalysts, kelvin = ["Pt", "Pd", "Ni"], np.arange(480, 721, 40)

# ln k = ln A - E/(k_B T), for each catalyst. A higher barrier tends to come with a higher prefactor,
# and the catalysts are much alike.
line = np.column_stack([np.ones(len(kelvin)), -1 / (BOLTZMANN * kelvin)])
covariance = np.array([[3**2, 0.9 * 3 * 0.15], [0.9 * 3 * 0.15, 0.15**2]])
noise_variance = np.tile((0.15 + 2 * np.exp((480 - kelvin) / 50)) ** 2, 3)
rates = ol.beliefs.Linear(
    np.kron(np.eye(3), line), [18, 0.9] * 3, np.kron(0.97 + 0.03 * np.eye(3), covariance), noise_variance
)

# Every temperature can be measured, but the final choice is among the catalysts at 480 K alone.
by_temperature = rates.among(np.arange(21).reshape(3, 7).T.ravel())
belief = ol.beliefs.Contextual(by_temperature, frequencies=kelvin == 480)

rng = np.random.default_rng(3)
truth = belief.pairs.sample(rng).reshape(7, 3)
for _ in range(8):
    gains = np.array([ol.knowledge_gradient(belief.facing(t)) for t in range(7)])
    t, c = np.unravel_index(gains.argmax(), gains.shape)
    result = belief.facing(t).measure(c, truth[t, c], rng)
    belief = belief.facing(t).update(c, result)
    print(f"{catalysts[c]} at {kelvin[t]} K is worth {gains.max():.3f}. Measured ln k = {result:.2f}")

estimates = belief.pairs.coefficients.reshape(3, 2)
errors = np.sqrt(np.diag(belief.pairs.covariance)).reshape(3, 2)
for name, (intercept, barrier), (intercept_sd, barrier_sd) in zip(catalysts, estimates, errors, strict=True):
    print(f"{name}: ln A = {intercept:.1f} ± {intercept_sd:.1f}, E = {barrier:.2f} ± {barrier_sd:.2f} eV")
print(
    f"Fastest at 480 K: {catalysts[belief.best_actions[0]]}. Truly fastest: {catalysts[truth[0].argmax()]}."
)
