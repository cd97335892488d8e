"""A random stream for compiled loops, with the method names of NumPy's `Generator`.

Handing a NumPy generator to compiled code costs as much as a thousand decisions, and common random numbers
need a stream per replication and alternative. A SplitMix64 stream (Steele, Lea and Flood 2014) is one
integer, so it can be placed anywhere at no cost.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import NO_ALLOCATION, compiled, kernel, struct

Words = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LAYERS = 256
_TAIL_START = 3.6541528853610088
_LAYER_AREA = 0.004928673233974658


def _ziggurat_edges() -> Floats:
    """Right edges of equal-area layers under exp(-x^2/2), from the base up (Marsaglia and Tsang 2000)."""
    edges = [_LAYER_AREA / math.exp(-0.5 * _TAIL_START**2), _TAIL_START]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * math.log(_LAYER_AREA / edges[-1] + math.exp(-0.5 * edges[-1] ** 2))))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_HEIGHTS = np.exp(-0.5 * _EDGES**2)


@kernel
def _scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@struct
class Stream(NamedTuple):
    """The stream whose state is `words[slot]`."""

    words: Words
    slot: int

    @compiled(**NO_ALLOCATION)
    def place(self, key: int, replication: int) -> None:
        """Start afresh at a point that depends only on the key, the replication and the slot."""
        word = _scramble(np.uint64(key) + _GOLDEN * np.uint64(replication))
        self.words[self.slot] = _scramble(word + _GOLDEN * np.uint64(self.slot + 1))

    @compiled(**NO_ALLOCATION)
    def bits(self) -> int:
        """A uniform signed 64-bit integer."""
        slot = np.uint64(self.slot)
        self.words[slot] += _GOLDEN
        return np.int64(_scramble(self.words[slot]))  # type: ignore[return-value]

    def random(self) -> float:
        """Uniform on the open interval (0, 1)."""
        return ((self.bits() >> 12) + 0.5) * 2.0**-52 + 0.5

    def integers(self, stop: int) -> int:
        """Uniform on 0, ..., stop - 1."""
        return int(self.random() * stop)

    def standard_normal(self) -> float:
        return _normal_from(self, self.bits())

    def standard_gamma(self, shape: float) -> float:
        """By Marsaglia and Tsang's (2000) squeeze; shapes below 1 use Gamma(a) = Gamma(a + 1) U^(1/a)."""
        shrink = 1.0
        if shape < 1.0:
            shrink = max(self.random() ** (1 / shape), 1e-280)
            shape += 1.0
        d = shape - 1 / 3
        c = 1 / math.sqrt(9 * d)
        while True:
            bits = self.bits()
            z = _normal_from(self, bits)
            root = 1 + c * z
            cube, square = root * root * root, z * z
            # Nearly always, a bound on the test settles it from the leading bits of 1 - U, with no logarithm.
            leading = (bits >> 8) & 0xFFF
            if leading * (108 / 0x1000) * d * min(root, 1.0) > square * square:
                return d * cube * shrink
            log_u = math.log1p(-(leading + self.random()) / 0x1000)
            if root > 0.0 and log_u < 0.5 * square + d * (1 - cube + math.log(cube)):
                return d * cube * shrink

    def beta_variate(self, a: float, b: float) -> float:
        successes = self.standard_gamma(a)
        return successes / (successes + self.standard_gamma(b))

    def poisson(self, rate: float) -> int:
        """Counts arrivals up to time `rate`, leaping over most of them with gamma and binomial splits."""
        count = 0
        while rate > 30.0:
            leap = int(0.875 * rate)
            arrival = self.standard_gamma(float(leap))
            if arrival > rate:
                return count + _binomial(self, leap - 1, rate / arrival)
            count, rate = count + leap, rate - arrival
        mass = math.exp(-rate)
        left, arrivals = self.random() - mass, 0
        while left > 0.0 and mass > 0.0:
            arrivals += 1
            mass *= rate / arrivals
            left -= mass
        return count + arrivals


@kernel
def _normal_from(rng: Stream, bits: int) -> float:
    """The lowest 8 bits pick a layer and the highest 44 a place in it. The 12 between are left to the caller."""
    while True:
        layer = bits & (_LAYERS - 1)
        z: float = ((bits >> 20) + 0.5) * 2.0**-43 * _EDGES[layer]
        if abs(z) < _EDGES[layer + 1]:
            return z
        if layer == 0:
            return math.copysign(_normal_tail(rng), z)
        if _HEIGHTS[layer] + rng.random() * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < math.exp(-0.5 * z * z):
            return z
        bits = rng.bits()


@kernel
def _normal_tail(rng: Stream) -> float:
    while True:
        beyond = -math.log(rng.random()) / _TAIL_START
        if -2 * math.log(rng.random()) > beyond * beyond:
            return _TAIL_START + beyond


@kernel
def _binomial(rng: Stream, trials: int, chance: float) -> int:
    """For `chance` near 1: steps from failure to failure over geometric runs of successes."""
    failures, position = -1, 0.0
    while position <= trials:
        failures += 1
        position += math.floor(math.log(rng.random()) / math.log(chance)) + 1
    return trials - failures


def stream_from(rng: np.random.Generator) -> Stream:
    """A stream seeded by one draw of a NumPy generator."""
    return Stream(rng.integers(2**64, size=1, dtype=np.uint64), 0)


def generator_from(rng: Stream) -> np.random.Generator:
    """A NumPy generator seeded by one draw of a stream, for users' own code."""
    return np.random.default_rng(rng.bits() % 2**64)
