"""A tree as an outline, as SVG and in Graphviz's language."""

import html
import itertools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_ROW, _MARGIN, _RADIUS, _LETTER, _ELBOW = 28, 16, 6, 7.3, 14
_SQUARE = f'width="{2 * _RADIUS}" height="{2 * _RADIUS}"'
_INK, _FAINT, _BEST = "#222222", "#8a8a8a", "#0b62a4"


class Sketch(NamedTuple):
    """A node, with the label of the branch that leads to it."""

    label: str
    value: float
    decides: bool
    best: bool
    children: list["Sketch"]

    @property
    def caption(self) -> str:
        """One printable line, since a label is whatever the user typed."""
        label = "".join(letter if letter.isprintable() else " " for letter in self.label)
        return f"{label}: {self.value:#.5g}"


def _walk(node: Sketch, depth: int = 0) -> Iterator[tuple[int, Sketch]]:
    yield depth, node
    for child in node.children:
        yield from _walk(child, depth + 1)


def as_text(root: Sketch) -> str:
    """`[ ]` marks a decision, `( )` a choice and `(*)` an optimal one."""
    return "\n".join(
        f"{'    ' * depth}{'[ ]' if node.decides else '(*)' if node.best else '( )'} {node.caption}"
        for depth, node in _walk(root)
    )


def as_dot(root: Sketch) -> str:
    lines = ["digraph tree {", "  rankdir=LR;", '  node [label="", width=0.15, height=0.15];']
    numbers = {id(node): number for number, (_, node) in enumerate(_walk(root))}

    def quoted(node: Sketch) -> str:
        return '"' + node.caption.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    lines.append(f"  n0 [xlabel={quoted(root)}];")
    for _, node in _walk(root):
        lines.append(f"  n{numbers[id(node)]} [shape={'box' if node.decides else 'circle'}];")
        for child in node.children:
            style = f', color="{_BEST}", penwidth=2.5' if child.best else ""
            lines.append(f"  n{numbers[id(node)]} -> n{numbers[id(child)]} [label={quoted(child)}{style}];")
    return "\n".join([*lines, "}"])


def _width(text: str) -> float:
    return _LETTER * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def as_svg(root: Sketch) -> str:
    """Leaves take a row each, a node sits between its children, and a column fits its longest caption."""
    widths: dict[int, float] = {}
    for depth, node in _walk(root):
        widths[depth] = max(widths.get(depth, 0), _width(node.caption) + 2 * _ELBOW + 2 * _RADIUS)
    columns = list(itertools.accumulate(widths.values(), initial=float(_MARGIN)))
    rows, lines, marks = itertools.count(1), list[str](), list[str]()

    def draw(node: Sketch, depth: int) -> float:
        heights = [draw(child, depth + 1) for child in node.children]
        x, y = columns[depth + 1], (heights[0] + heights[-1]) / 2 if heights else _ROW * next(rows)
        for child, height in sorted(zip(node.children, heights, strict=True), key=lambda pair: pair[0].best):
            lines.append(
                f'<path d="M{x:.0f} {y:.0f}h{_ELBOW}V{height:.0f}H{columns[depth + 2]:.0f}" fill="none" '
                f'stroke="{_BEST if child.best else _FAINT}" stroke-width="{2.5 if child.best else 1}"/>'
            )
        paint = f'fill="{_BEST if node.best else "white"}" stroke="{_INK}"'
        marks.append(
            f'<rect x="{x - _RADIUS:.0f}" y="{y - _RADIUS:.0f}" {_SQUARE} {paint}/>'
            if node.decides
            else f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{_RADIUS}" {paint}/>'
        )
        marks.append(
            f'<text x="{columns[depth] + _ELBOW + _RADIUS:.0f}" y="{y - 5:.0f}" '
            f'fill="{_BEST if node.best else _INK}">{html.escape(node.caption)}</text>'
        )
        return y

    draw(root, 0)
    width, height = round(columns[-1] + _MARGIN), _ROW * next(rows)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="12" role="img">'
    )
    backdrop = f'<title>Decision tree</title><rect width="{width}" height="{height}" fill="white"/>'
    return "\n".join([head, backdrop, *lines, *marks, "</svg>"])
