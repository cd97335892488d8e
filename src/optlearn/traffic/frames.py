"""A traffic test as tables, for plots and spreadsheets."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optlearn.storage.journal import Entry
from optlearn.traffic.analysis import Analysis
from optlearn.traffic.events import Changed, Counted, Day, Event, Planned, Row, Switched
from optlearn.traffic.status import Estimate
from optlearn.traffic.wording import counted, restatement


def daily(analysis: Analysis) -> pd.DataFrame:
    counts, variants = analysis.counts, analysis.variants
    by_revenue = analysis.rules.outcome == "revenue"
    visitors = np.where(counts.visitors > 0, counts.visitors, np.nan)
    columns = {
        "visitors": counts.visitors.astype(np.int64),
        "conversions": counts.conversions.astype(np.int64),
        **({"revenue": counts.revenue} if by_revenue or counts.revenue.any() else {}),
        "share": counts.visitors / counts.visitors.sum(axis=1, keepdims=True),
        "planned": analysis.planned,
        "rate": (counts.revenue if by_revenue else counts.conversions) / visitors,
        "arrived": np.where(counts.visitors > 0, analysis.maturity.arrived, np.nan),
    }
    labels = {"date": _dates(counts.days).repeat(len(variants)), "variant": variants * len(counts.days)}
    return pd.DataFrame(labels | {name: values.ravel() for name, values in columns.items()})


def progress(analysis: Analysis) -> pd.DataFrame:
    days = analysis.counts.days
    rows = [dataclasses.asdict(one) for n in range(len(days)) for one in analysis.first(n + 1).estimates]
    frame = pd.DataFrame(rows, columns=[field.name for field in dataclasses.fields(Estimate)])
    frame.insert(0, "date", _dates(days).repeat(len(analysis.variants)))
    return frame.drop(columns=["active", "share"]).astype(dict.fromkeys(frame.columns[6:], float))


def history(entries: Sequence[Entry[Event]]) -> pd.DataFrame:
    latest: dict[tuple[Day, str], Row] = {}
    rows = [(time, event.kind, line) for time, event in entries for line in _described(event, latest)]
    return pd.DataFrame(rows, columns=["time", "event", "detail"])


def _described(event: Event, latest: dict[tuple[Day, str], Row]) -> Iterator[str]:
    """A line for the event, and one for each row that it restates."""
    match event:
        case Counted():
            new = sum(row[:2] not in latest for row in event.rows)
            yield f"{counted(new, 'new row')} as of {event.as_of}" + f" from {event.source}" * bool(
                event.source
            )
            for row in event.rows:
                if (old := latest.get(row[:2], row)) != row:
                    yield restatement(old, row)
                latest[row[:2]] = row
        case Planned():
            shares = ", ".join(f"{name} {share:.1%}" for name, share in event.shares.items())
            yield f"from {'the start' if event.day is None else event.day}: {shares}"
        case Switched():
            yield f"{event.variant} is {'in the test' if event.active else 'stopped'}"
        case Changed():
            yield ", ".join(
                f"{rule} = {'default' if one is None else one}" for rule, one in event.rules.items()
            )


def _dates(days: Sequence[Day]) -> "pd.Index[Any]":
    return pd.Index(days) if days and isinstance(days[0], int) else pd.DatetimeIndex(list(days))
