"""A study's candidates as they stand, with their costs and what was known of them. They only ever grow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from optlearn.beliefs.process import Knowledge
from optlearn.errors import MAX_CANDIDATES, InputError
from optlearn.spaces import Candidates, Range, Settings
from optlearn.spaces.costs import Costs
from optlearn.spaces.domain import Domain
from optlearn.study.definition import Definition


@dataclass(frozen=True, eq=False)
class Stock:
    """With a `domain`, `candidates` is only a sample of it."""

    definition: Definition
    candidates: Candidates
    domain: Domain | None
    costs: Costs | None
    knowledge: Knowledge | None
    _resolved: dict[object, tuple[Settings, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, definition: Definition) -> Self:
        return cls(definition, definition.listed, definition.domain, definition.costs, definition.knowledge)

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.candidates.factors]

    def named(self, values: Sequence[Any]) -> Settings:
        return dict(zip(self.names, values, strict=True))

    def resolve(self, settings: Mapping[str, Any]) -> tuple[Settings, int]:
        """`Candidates.resolve`, remembered, since a long log repeats few conditions."""
        try:
            return self._resolved[tuple(settings.items())]
        except (KeyError, TypeError):
            found = self.candidates.resolve(settings)
            return self._resolved.setdefault(tuple(settings.items()), found)

    def others(self, table: pd.DataFrame) -> Candidates:
        """Any settings of these factors, on the list or off it."""
        if not isinstance(table, pd.DataFrame) or not set(self.names) <= set(table.columns):
            raise InputError(f"The settings must be a DataFrame with the columns {self.names}.")
        others = Candidates(table[self.names])
        for own, other in zip(self.candidates.factors, others.factors, strict=True):
            for level in other.values if "categorical" in (own.kind, other.kind) else []:
                own.code(level)
        return others

    def extended(self, levels: Mapping[str, Sequence[Any]], rows: Sequence[Settings], cost: Any) -> "Stock":
        """With more levels, each combined with the other factors' present combinations, or with more rows."""
        for name, added in levels.items():
            factor = self.candidates.factor(name)
            if factor.span or not added:
                raise InputError(
                    f"{name!r} is a range, which has no levels."
                    if added
                    else f"No level of {name!r} is given."
                )
        if self.domain is None:
            domain, candidates = None, self._with(levels, rows)
        elif rows:
            raise InputError("A study of ranges has no rows. Add levels instead, or just record the result.")
        else:
            merged = {
                name: old if isinstance(old, Range) else list(dict.fromkeys([*old, *levels.get(name, [])]))
                for name, old in self.domain.levels.items()
            }
            domain = Domain(merged, self.definition.constraints, self.definition.exclude)
            candidates = self.definition.sample(domain)
        for old, new in zip(self.candidates.factors, candidates.factors, strict=True):
            if old.kind != new.kind:
                raise InputError(f"{old.name!r} is {old.kind}, so what is added to it must be too.")
        if cost is not None and self.costs is None:
            raise InputError("This study was made without costs, so what is added can have none.")
        costs = self.costs and self.costs.extended(cost, self.candidates, candidates)
        knowledge = self.knowledge and self.knowledge.extended(self.candidates, candidates)
        return Stock(self.definition, candidates, domain, costs, knowledge)

    def _with(self, levels: Mapping[str, Sequence[Any]], rows: Sequence[Settings]) -> Candidates:
        table = self.candidates.table
        for number, row in enumerate(rows, start=1):
            if row.keys() != set(self.names):
                raise InputError(
                    f"New candidate {number} must have the factors {self.names}, not {list(row)}."
                )
        table = pd.concat([table, pd.DataFrame(rows)], ignore_index=True) if rows else table
        for name, added in levels.items():
            others = (
                table.drop(columns=name).drop_duplicates() if len(self.names) > 1 else pd.DataFrame(index=[0])
            )
            if len(table) + len(others) * len(added) > MAX_CANDIDATES:
                raise InputError(
                    f"Those levels of {name!r} would pass the limit of {MAX_CANDIDATES:,} candidates."
                )
            table = pd.concat(
                [table, *(others.assign(**{name: level}) for level in added)], ignore_index=True
            )
        for name in self.names:  # a typed 90.0 should not turn every 80 into 80.0
            if (
                self.candidates.table[name].dtype.kind == "i"
                and table[name].dtype.kind == "f"
                and not (table[name] % 1).any()
            ):
                table[name] = table[name].astype(np.int64)
        names = [factor.name for factor in self.candidates.factors if factor.kind == "categorical"]
        return Candidates(
            table.astype({n: "category" for n in names if self.candidates.table[n].dtype == "category"})
        )
