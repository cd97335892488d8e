"""Plotly figures of tables that the rest of the package produces."""

import html
import itertools
from typing import TYPE_CHECKING, Any

from optlearn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes take over when they run out.
_COLOURS = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (0, 0, 0),
]
_DASHES = ["solid", "dash", "dot", "dashdot"]


def graph_objects() -> Any:
    """Plotly's figure classes, or an error that says how to get them."""
    try:
        import plotly.graph_objects
    except ImportError:
        raise InputError('Plots need Plotly. Install it, or optlearn with the "plots" extra.') from None
    return plotly.graph_objects


def regret_curves(curves: "pd.DataFrame", y_title: str, x_title: str) -> Any:
    """A line per `policy` of `regret` against `step`, in a band of two `stderr`."""
    figure = graph_objects().Figure()
    styles = itertools.cycle(itertools.product(_DASHES, _COLOURS))
    for (name, rows), (dash, (red, green, blue)) in zip(
        curves.groupby("policy", sort=False), styles, strict=False
    ):
        label, steps, margin = html.escape(str(name)), rows["step"].tolist(), 2 * rows["stderr"].fillna(0)
        figure.add_scatter(
            x=steps + steps[::-1],
            y=(rows["regret"] + margin).tolist() + (rows["regret"] - margin).clip(lower=0).tolist()[::-1],
            mode="none",
            fill="toself",
            fillcolor=f"rgba({red},{green},{blue},0.15)",
            legendgroup=label,
            showlegend=False,
            hoverinfo="skip",
        )
        line = {"color": f"rgb({red},{green},{blue})", "dash": dash, "width": 2.5}
        figure.add_scatter(
            x=steps, y=rows["regret"].tolist(), mode="lines", line=line, name=label, legendgroup=label
        )
    figure.update_layout(
        template="plotly_white",
        font={"size": 14},
        hovermode="x unified",
        xaxis={"title": html.escape(x_title)},
        yaxis={"title": html.escape(y_title), "rangemode": "tozero", "hoverformat": ".3g"},
        margin={"t": 30},
    )
    return figure
