"""Which temperature grows the longest nanotubes in 20 seconds? The physics is known, but its constants are not.

The model is a closed form of the rate equations of Puretzky and others (2005). Its constants are illustrative, and
the results are simulated.
"""

import numpy as np

import optlearn as ol

CELSIUS, SECONDS = np.arange(500, 751, 10), 20


def lengths(parameters):
    """Micrometres at each temperature, for each row of: ln flux, ln coating rate, and two barriers in eV."""
    log_flux, log_coating, bulk_barrier, coating_barrier = parameters.T[:, :, None]

    def warmed(rate, barrier):
        return rate * np.exp(-barrier / 8.617e-5 * (1 / (CELSIUS + 273.15) - 1 / 848.15))

    flux, coating = warmed(np.exp(log_flux), 0.41), warmed(np.exp(log_coating), coating_barrier)
    to_bulk, to_tube = warmed(17, bulk_barrier), warmed(490, 1.5)
    poisoning = flux * coating / (3142 * to_bulk)

    def elapsed(rate):
        return -np.expm1(-rate * SECONDS) / rate

    delay = (to_tube * elapsed(to_bulk) - to_bulk * elapsed(to_tube)) / (to_tube - to_bulk)
    return np.maximum(flux / 7e6 * (elapsed(poisoning) - delay), 0)


# The coating's barrier is our addition: with one, hotter is not always longer.
centre, spread = np.array([np.log(1.4e6), np.log(0.003), 2.2, 2.3]), np.array([0.3, 0.5, 0.2, 0.2])
truth = centre + spread * np.array([-0.8, -1.2, -0.3, 0.3])
true_lengths, rng = lengths(truth[None])[0], np.random.default_rng(0)

for aim in ("best", "truth"):
    belief = ol.beliefs.Nonlinear(lengths, centre, spread**2, noise_variance=0.15**2, aim=aim)
    tried = []
    for _ in range(8):
        x = int(ol.knowledge_gradient(belief, log=True).argmax())
        belief = belief.update(x, belief.measure(x, true_lengths[x], rng))
        tried.append(int(CELSIUS[x]))
    print(f"Seeking the {aim}, it measured at {tried} C.")
    print(f"  Longest at {CELSIUS[belief.mean.argmax()]} C; truly at {CELSIUS[true_lengths.argmax()]} C.")
    print(f"  Parameters {(belief.probabilities @ belief.parameters).round(2)}; truly {truth.round(2)}.")

# A study stores the curves, never the function. It says so when results contradict them all.
study = ol.Study({"celsius": CELSIUS}, maximize="length", belief=belief.pool())
study.record({"celsius": 550}, 40)
print(study.status())
