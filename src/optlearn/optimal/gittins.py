"""The Gittins index: the sure reward per pull at which giving up an arm for good is as good as going on."""

import functools
import math

import numpy as np

from optlearn.beliefs import Belief, Normal
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, number, whole
from optlearn.numerics.compile import kernel
from optlearn.optimal import normal_index
from optlearn.optimal.bandit import Arms, is_bernoulli
from optlearn.optimal.bernoulli_index import bernoulli_bonus, pass_seconds
from optlearn.optimal.normal_index import DIFFUSE, chain, chain_depth, chain_seconds, move_sd
from optlearn.optimal.resources import Cost
from optlearn.optimal.retirement import Outlook

MAX_DISCOUNT = 0.9999
MAX_HORIZON = 1_000_000
TOLERANCE = 1e-5
KNOWN = 1e12  # a belief worth this many results has no bonus to speak of
_NEWTON_PASSES = 3
_LONGEST_CHAIN = 2_000
ADVICE = "Lower the discount or the horizon, or value fewer distinct beliefs."


def outlook_of(discount: float | None, horizon: float, tolerance: float = TOLERANCE) -> Outlook:
    """The stopping problem that these arguments pose, checked."""
    discount = 1.0 if discount is None else number("discount", discount, 0, 1)
    if horizon > MAX_HORIZON and discount > MAX_DISCOUNT:
        raise InputError(
            f"A Gittins index needs a discount of at most {MAX_DISCOUNT} "
            f"or a horizon of at most {MAX_HORIZON:,}."
        )
    return Outlook(float(horizon), discount, number("tolerance", tolerance, 1e-8, 0.01))


def require_indexable(belief: Belief) -> None:
    if not (is_bernoulli(belief) or isinstance(belief, Normal)):
        raise InputError(
            "Gittins indices need independent alternatives under a BetaBernoulli or Normal belief, "
            f"not {type(belief).__name__}."
        )


def strengths_of(belief: Normal) -> Floats:
    """How many results each belief is worth: lam/v."""
    with np.errstate(all="ignore"):
        return np.where(
            belief.variance > 0, np.minimum(belief.noise_variance / belief.variance, KNOWN), KNOWN
        )


def gittins_index(
    belief: Belief,
    discount: float | None = None,
    horizon: int | None = None,
    *,
    tolerance: float = TOLERANCE,
    progress: bool | None = None,
) -> Floats:
    """Each alternative's best discounted reward per pull, over all rules for when to stop pulling it.

        index = max_tau E[sum_{t < tau} gamma^t reward_t]/E[sum_{t < tau} gamma^t]

    With a `horizon`, tau is at most that many pulls and the discount defaults to 1. `tolerance` is absolute
    for `BetaBernoulli`; for `Normal` it is in units of the larger of the noise's sd and the belief's.
    """
    require_indexable(belief)
    pulls = math.inf if horizon is None else whole("horizon", horizon)
    outlook = outlook_of(discount, pulls, tolerance)
    if isinstance(belief, Normal):
        return belief.mean + belief.sd * normal_bonuses(strengths_of(belief), outlook, progress)
    alpha, beta, _ = Arms.of(belief, "A Gittins index")
    distinct, places = np.unique(np.column_stack([alpha, beta]), axis=0, return_inverse=True)
    cost = Cost(0, len(distinct) * _NEWTON_PASSES * pass_seconds(outlook.reach(1.0, 0.5)))
    cost.check(f"Finding {len(distinct):,} indices", ADVICE)
    bonuses = np.empty(len(distinct))
    with cost.bar("Finding indices", len(distinct), progress) as advance:
        for at, (a, b) in enumerate(distinct.tolist()):
            bonuses[at] = _remembered_bonus(a, b, outlook)
            advance(1)
    return belief.mean + bonuses[places.ravel()]


_remembered_bonus = functools.lru_cache(4096)(bernoulli_bonus)
_remembered_chain = functools.lru_cache(256)(chain)


def normal_bonuses(strengths: Floats, outlook: Outlook, progress: bool | None = None) -> Floats:
    """The bonus of a belief worth each of `strengths` results, in its own sds."""
    distinct, places = np.unique(np.append(np.maximum(strengths, DIFFUSE), DIFFUSE), return_inverse=True)
    wanted = (distinct < KNOWN) & ((distinct > DIFFUSE) | (strengths <= DIFFUSE).any())
    ratios = np.zeros(len(distinct))
    if wanted.any():
        ratios[wanted] = _bonuses_per_move(distinct[wanted], outlook, progress)
    informed = normal_index.informed_bonus(outlook.worth_after(0))
    per_move = informed + (ratios[places.ravel()[:-1]] - informed) * np.minimum(strengths / DIFFUSE, 1)
    bonuses: Floats = per_move / np.sqrt(strengths + 1)
    return bonuses


def _bonuses_per_move(strengths: Floats, outlook: Outlook, progress: bool | None) -> Floats:
    """Bonuses over the sd of the mean's next move: smooth in ln strength, so many are interpolated."""
    logs = np.log(strengths)
    knots = 6 + int((logs[-1] - logs[0]) / (2 * outlook.tolerance**0.25))
    chains = _chains(strengths, outlook)
    if len(chains) > 2 * knots:
        from scipy.interpolate import CubicSpline

        at = np.linspace(logs[0], logs[-1], knots)
        return np.asarray(CubicSpline(at, _bonuses_per_move(np.exp(at), outlook, progress))(logs))
    cost = Cost(0, len(chains) * chain_seconds(chain_depth(strengths[0], 1, outlook)))
    cost.check(f"Finding {len(strengths):,} indices", ADVICE)
    ratios = np.empty(len(strengths))
    with cost.bar("Finding indices", len(chains), progress) as advance:
        for members in chains:
            first = float(strengths[members[0]])
            steps = np.rint(strengths[members] - first).astype(int)
            bonuses = _remembered_chain(first, int(steps[-1]) + 1, outlook)[steps]
            ratios[members] = bonuses / [move_sd(first + step) for step in steps]
            advance(1)
    return ratios


def _chains(strengths: Floats, outlook: Outlook) -> list[list[int]]:
    """Groups of rising strengths that one pass serves: whole numbers apart, when the horizon is open."""
    if outlook.pulls < math.inf:
        return [[at] for at in range(len(strengths))]
    groups: dict[tuple[float, float], list[int]] = {}
    for at, strength in enumerate(strengths.tolist()):
        rounded = round(strength, 10)
        groups.setdefault((round(rounded % 1, 10), rounded // _LONGEST_CHAIN), []).append(at)
    return list(groups.values())


@kernel
def chick_gans_bonus(variance: float, noise_variance: float, discount: float) -> float:
    """Chick and Gans's approximate bonus, sqrt(lam r) b(v/(lam r)) with r = -ln gamma.

    b(s) = s/sqrt(2) up to 1/7; exp(-0.02645 (ln s)^2 + 0.89106 ln s - 0.4873) up to 100;
    and sqrt(s (2 ln s - ln ln s - ln 16 pi)) beyond.
    """
    unit = max(-noise_variance * math.log(discount), 1e-12 * variance, 1e-300)
    s = variance / unit
    if s <= 1 / 7:
        return s * math.sqrt(unit / 2)
    log_s = math.log(s)
    if s <= 100:
        return math.sqrt(unit) * math.exp((0.89106 - 0.02645 * log_s) * log_s - 0.4873)
    return math.sqrt(variance * (2 * log_s - math.log(16 * math.pi * log_s)))
