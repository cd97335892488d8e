"""Names short enough for an axis, and whole in the text that shows on hovering."""

from collections.abc import Sequence
from typing import Any

from optlearn.plots import shortened
from optlearn.spaces import Settings

_MOST_FACTORS_NAMED, _MOST_FACTORS_HOVERED = 5, 20


def level_text(level: object) -> str:
    return (
        f"{level:.4g}"
        if isinstance(level, float) and abs(level) < 1e4
        else f"{level:.0f}"
        if isinstance(level, float) and abs(level) < 1e9
        else str(level)
    )


def labels_for(settings: Sequence[Settings], width: int = 44) -> list[str]:
    """Each one's levels of the factors in which they differ."""
    names = [name for name in settings[0] if any(one[name] != settings[0][name] for one in settings)]
    names = names or list(settings[0])
    shown = names[:_MOST_FACTORS_NAMED]
    longest = {name: max(len(level_text(one[name])) for one in settings) for name in shown}
    each = next(
        (n for n in range(width, 8, -1) if sum(min(size, n) for size in longest.values()) <= width), 8
    )
    return [
        " · ".join([shortened(level_text(one[name]), each) for name in shown] + ["…"] * (names != shown))
        for one in settings
    ]


def hover(settings: Settings, *lines: str) -> str:
    levels = [f"{name}: {level_text(level)}" for name, level in settings.items()][:_MOST_FACTORS_HOVERED]
    return "<br>".join(shortened(line, 100) for line in (*levels, *lines))


def ticks(labels: Sequence[str], most: int = 24) -> dict[str, Any]:
    """An axis of these labels at 0, 1, 2 and so on, so that two which read the same stay apart."""
    places = range(0, len(labels), -(-len(labels) // most))
    return {"tickmode": "array", "tickvals": list(places), "ticktext": [labels[place] for place in places]}
