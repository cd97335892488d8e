"""Choose a model's hyperparameters, where each score comes from one random split of the data and is noisy."""

import numpy as np

import optlearn as ol

rng = np.random.default_rng(0)
inputs = rng.uniform(-2, 2, (300, 3))
targets = np.sin(2 * inputs[:, 0]) * inputs[:, 1] + 0.3 * rng.normal(size=300)
distances = np.linalg.norm(inputs[:, None] - inputs, axis=2)
KERNELS = {"gaussian": lambda r: np.exp(-(r**2) / 2), "laplace": lambda r: np.exp(-r)}


def log_error(kernel, width, penalty, seed):
    """Of kernel ridge regression, on the third of the data that it did not see."""
    test, train = np.split(np.random.default_rng(seed).permutation(300), [100])
    likeness = KERNELS[kernel](distances[:, train] / width)
    weights = np.linalg.solve(likeness[train] + penalty * np.eye(200), targets[train])
    return np.log(np.mean((likeness[test] @ weights - targets[test]) ** 2))


if __name__ == "__main__":
    space = {
        "kernel": list(KERNELS),
        "width": ol.Range(0.1, 10, log=True),
        "penalty": ol.Range(1e-4, 10, log=True),
    }
    print(ol.optimize(log_error, space, minimize="log error", budget=40, confirm=10, finalists=1))
