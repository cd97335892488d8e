"""What a study hands out and what it keeps."""

from dataclasses import dataclass

from optlearn.spaces import Settings


@dataclass(frozen=True)
class Run:
    """A suggested experiment. Numbers are in the outcome's own units and sign.

    `mean` and `sd` describe its true value. `value` is the expected gain in the final choice that it adds to
    the runs before it. A result beyond `threshold`, which has this `chance`, would change the best choice.
    `candidate` is the position of its first row among the candidates.
    """

    id: int
    settings: Settings
    mean: float
    sd: float
    value: float
    reason: str
    replicate: bool
    candidate: int
    threshold: float | None = None
    chance: float | None = None


@dataclass(frozen=True)
class Best:
    """The candidate with the best estimate, its 90% interval, and how often it has been measured."""

    settings: Settings
    mean: float
    sd: float
    interval: tuple[float, float]
    measurements: int
    candidate: int


@dataclass(frozen=True, slots=True)
class Result:
    """An observation in the log. `candidate` is -1 for settings off the list; `run` is the id it answers."""

    settings: Settings
    candidate: int
    value: float
    stderr: float | None = None
    run: int | None = None
