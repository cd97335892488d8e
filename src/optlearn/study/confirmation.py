"""What the finalists of a search gave on fresh seeds."""

import math
from typing import Any, NamedTuple

import numpy as np

from optlearn.spaces import Settings
from optlearn.study.events import Claimed
from optlearn.study.ledger import Ledger, condition_of
from optlearn.wording import counted, rounder, written_settings


class Confirmation(NamedTuple):
    """A finalist's average over `runs` on fresh seeds, which played no part in choosing it."""

    settings: Settings
    mean: float
    stderr: float
    runs: int

    def __str__(self) -> str:
        write = rounder(self.stderr)
        estimate = write(self.mean) + f" ± {write(self.stderr)}" * (self.runs > 1)
        return f"On {counted(self.runs, 'fresh seed')}: {estimate} at {written_settings(self.settings)}."


def confirming_claims(ledger: Ledger) -> list[Claimed]:
    """Those since the latest search ended."""
    latest = []
    for claim in reversed(ledger.claims.values()):
        if not claim.confirming:
            break
        latest.append(claim)
    return latest[::-1]


def confirmations(ledger: Ledger) -> list[Confirmation]:
    """Of the finalists of the latest search, in their order before these runs."""
    values = dict[Any, list[float]]()
    for claim in confirming_claims(ledger):
        found = values.setdefault(condition_of(ledger.settings[claim.run - 1]), [])
        found += [result.number] if (result := ledger.result_of(claim.run)) else []
    return [
        Confirmation(ledger.stock.named(condition), float(np.mean(found)), _stderr(found), len(found))
        for condition, found in values.items()
        if found
    ]


def _stderr(values: list[float]) -> float:
    return float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.nan
