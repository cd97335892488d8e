"""Factors of which some are ranges: too many candidates to list, so they are drawn.

A point is a column with a row per factor, holding a number or a category's position among its levels.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optlearn.errors import InputError
from optlearn.numerics.arrays import Bools, Floats
from optlearn.spaces.candidates import Candidates, Settings, distinct_levels
from optlearn.spaces.factors import Factor
from optlearn.spaces.ranges import Range
from optlearn.spaces.selection import Constraints, Selection

Levels = Mapping[str, Iterable[Any] | Range]

_MOST_LISTED = 20_000
_PROJECTIONS = 100


def listed_if_few(levels: Levels) -> dict[str, list[Any] | Range]:
    """Each factor's levels as a list; ranges with steps too, if that leaves few enough combinations."""
    spans = {
        name: one if isinstance(one, Range) else distinct_levels(name, one) for name, one in levels.items()
    }
    if math.prod(one.count if isinstance(one, Range) else len(one) for one in spans.values()) > _MOST_LISTED:
        return spans
    return {name: _steps(one) if isinstance(one, Range) else one for name, one in spans.items()}


def _steps(span: Range) -> list[Any]:
    steps = span.nearest(span.low + span.spacing * np.arange(span.count))
    return list(steps.astype(np.int64 if span.integer else float).tolist())


class Domain:
    """Draws, moves and repairs points within the factors' ranges and the constraints."""

    def __init__(
        self, levels: Levels, limits: str | Sequence[str], exclude: Sequence[Mapping[str, Any]]
    ) -> None:
        self.levels = levels
        self.factors = [
            Factor.from_range(name, one)
            if isinstance(one, Range)
            else Factor.from_column(name, pd.Series(one))[0]
            for name, one in levels.items()
        ]
        self.numeric = np.array([factor.kind == "numeric" for factor in self.factors])
        self.ranged = np.array([factor.span is not None for factor in self.factors])
        self.smooth = np.array([bool(factor.span and not factor.span.spacing) for factor in self.factors])
        ends = [f.levels[[0, -1]] if f.kind == "numeric" else [0, len(f.levels) - 1] for f in self.factors]
        self._low, self._high = np.array(ends, dtype=float).T[:, :, None]
        self.constraints = Constraints(limits, exclude, self.candidates(self._low))

    def candidates(self, points: Floats) -> Candidates:
        """These points as a table."""
        columns = {
            factor.name: (row.astype(np.int64) if factor.span.integer else row)
            if factor.span
            else factor.levels[np.searchsorted(factor.levels, row) if numeric else row.astype(int)]
            for factor, numeric, row in zip(self.factors, self.numeric, points, strict=True)
        }
        return Candidates(pd.DataFrame(columns), self.factors)

    def points(self, settings: Iterable[Settings]) -> Floats:
        rows = [
            [s[f.name] if f.kind == "numeric" else f.code(s[f.name]) for f in self.factors] for s in settings
        ]
        return np.array(rows, dtype=float).reshape(-1, len(self.factors)).T

    def holds(self, points: Floats) -> Bools:
        """Whether each point is one that could be suggested."""
        on_offer = np.isclose(self._nearest(points), points, rtol=1e-12, atol=0).all(axis=0)
        return np.asarray(on_offer & self.constraints.hold(points[self.numeric]))

    def draw(
        self, count: int, rng: np.random.Generator, fixed: Selection | None = None, edges: float = 0.0
    ) -> Floats:
        """About `count` points that keep the limits, from a Latin hypercube. `fixed` narrows some factors.

        About a share `edges` of a range's values are at its ends.
        """
        size = count * (8 if self.constraints.limits else 1)
        shape = len(self.factors), size
        evenly = (rng.permuted(np.broadcast_to(np.arange(size), shape), axis=1) + rng.random(shape)) / size
        evenly = np.where(
            self.free(fixed)[:, None], np.clip((evenly - edges / 2) / (1 - edges), 0, 1), evenly
        )
        points = np.array(
            [self._spread(f, row, fixed or {}) for f, row in zip(self.factors, evenly, strict=True)]
        )
        inside = self.holds(points)
        # Repairs land on the boundary, which an optimum often does too, but it should not get every point.
        kept = points[:, inside][:, : count * 3 // 4 if not inside.all() else count]
        repaired = self.repair(np.hstack([kept, points[:, ~inside][:, : 2 * count]]), fixed)
        if not repaired.size:
            limits = " and ".join(dict.fromkeys(repr(limit.text) for limit in self.constraints.limits))
            raise InputError(f"No settings within the factors' ranges were found that keep {limits}.")
        return repaired[:, :count]

    def _spread(self, factor: Factor, evenly: Floats, fixed: Selection) -> Floats:
        if factor.span and factor.name not in fixed:
            return factor.span.nearest(factor.span.at(evenly))
        levels = fixed.get(factor.name, factor.values)
        values = levels if factor.kind == "numeric" else [factor.code(level) for level in levels]
        return np.asarray(np.take(np.array(values, dtype=float), (evenly * len(values)).astype(int)))

    def positions(self, points: Floats) -> Floats:
        """The points with each range on the unit interval."""
        return np.array(
            [f.position(row) if f.span else row for f, row in zip(self.factors, points, strict=True)]
        )

    def at(self, positions: Floats) -> Floats:
        """The inverse of `positions`, before any `repair`."""
        rows = zip(self.factors, positions, strict=True)
        return np.array([f.span.at(np.clip(row, 0, 1)) if f.span else row for f, row in rows])

    def free(self, fixed: Selection | None) -> Bools:
        """The factors that are ranges, and not among those `fixed`."""
        return np.asarray(self.ranged & [factor.name not in (fixed or {}) for factor in self.factors])

    def repair(self, points: Floats, fixed: Selection | None = None) -> Floats:
        """The points moved onto steps and within the limits, less those for which that failed."""
        free = self.free(fixed)
        exact = self.project(self._nearest(self.project(points, free)), free & self.smooth)
        tidy = self._tidy(exact, free)
        # Rounding can break a limit, as when a mixture no longer sums to 1; one factor then makes up the difference.
        for alone in np.eye(len(free), dtype=bool)[free & self.smooth]:
            if (broken := ~self.holds(tidy)).any():
                tidy[:, broken] = self._tidy(self.project(tidy[:, broken], alone), alone)
        points = np.where(self.holds(tidy), tidy, exact)
        return points[:, self.holds(points)]

    def _tidy(self, points: Floats, which: Bools) -> Floats:
        rows = zip(self.factors, points, which, strict=True)
        return np.array([factor.span.tidy(row) if factor.span and on else row for factor, row, on in rows])

    def project(self, points: Floats, moving: Bools) -> Floats:
        """Alternating projections onto the limits, by the `moving` factors that have room to move."""
        widths = self._high - self._low
        for _ in range(_PROJECTIONS if self.constraints.limits else 0):
            before = points
            for limit in self.constraints.limits:
                weights = np.zeros_like(widths)
                weights[self.numeric, 0] = limit.weights
                excess = (
                    (weights * points).sum(axis=0)
                    - limit.bound
                    + limit.strict * 1e-6 * (abs(weights) * widths).sum()
                )
                excess = excess if limit.equal else np.maximum(excess, 0)
                room = np.where(weights * excess > 0, points > self._low, points < self._high)
                way = weights * widths**2 * (room & moving[:, None])
                points = points - way * excess / np.maximum((weights * way).sum(axis=0), 1e-300)
                points = np.clip(points, self._low, self._high)
            if (np.abs(points - before) <= 1e-13 * widths).all():
                break
        return points

    def _nearest(self, points: Floats) -> Floats:
        rows = []
        for factor, row in zip(self.factors, points, strict=True):
            if factor.kind == "numeric" and not factor.span:
                levels = factor.levels.to_numpy(float)
                rows.append(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, row)])
            else:
                rows.append(factor.span.nearest(row) if factor.span else row)
        return np.array(rows)
