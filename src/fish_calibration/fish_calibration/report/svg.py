"""The little of SVG that the page's charts need."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from fish_core.arrays import Array

WIDTH = 440
LEFT, TOP, RIGHT, BOTTOM = 52, 8, 14, 38
SHADES = ("#1a759f", "#52b69a", "#b5d86a", "#f4a940", "#d1362f")  # good to bad


class Chart:
    """Axes from `x` and `y`, each (at the left or bottom, at the right or top)."""

    def __init__(
        self, x: tuple[float, float], y: tuple[float, float], labels: tuple[str, str], aspect: float = 0.55
    ) -> None:
        self._x, self._y, self._labels = x, y, labels
        self._box = np.array([WIDTH - LEFT - RIGHT, (WIDTH - LEFT - RIGHT) * aspect])
        self._marks: list[str] = []

    def dots(self, points: ArrayLike, colour: str, width: float = 2.6) -> None:
        self._path("".join(f"M{x:.1f} {y:.1f}h0" for x, y in self._placed(points)), colour, width)

    def line(self, points: ArrayLike, colour: str, width: float = 2, dashed: bool = False) -> None:
        path = "".join(f"{'L' if n else 'M'}{x:.1f} {y:.1f}" for n, (x, y) in enumerate(self._placed(points)))
        self._path(path, colour, width, ' stroke-dasharray="4 5"' * dashed)

    def box(self, corner: ArrayLike, opposite: ArrayLike, colour: str, tip: str = "") -> None:
        (left, top), (right, bottom) = np.sort(self._placed(np.array([corner, opposite])), axis=0)
        title = f"<title>{escape(tip)}</title>" if tip else ""
        self._marks.append(
            f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}" '
            f'fill="{colour}" shape-rendering="crispEdges">{title}</rect>'
        )

    def figure(self, title: str, key: Iterable[tuple[str, str]] = ()) -> str:
        """`key` is (colour, meaning)."""
        width, height = self._box
        frame = f'x="{LEFT}" y="{TOP}" width="{width:.0f}" height="{height:.0f}"'
        parts = [
            f'<svg {frame}>{"".join(self._marks)}</svg><rect {frame} fill="none" stroke="#89a"/>',
            _text(LEFT + width / 2, TOP + height + 33, self._labels[0]),
            f'<g transform="rotate(-90)">{_text(-TOP - height / 2, 12, self._labels[1])}</g>',
        ]
        for tick in _ticks(*self._x):
            parts.append(_text(LEFT + self._placed([tick, 0])[0, 0], TOP + height + 15, f"{tick:g}"))
        for tick in _ticks(*self._y):
            parts.append(_text(LEFT - 5, TOP + self._placed([0, tick])[0, 1] + 4, f"{tick:g}", "end"))
        legend = "".join(
            f'<span><i style="background:{colour}"></i>{escape(text)}</span>' for colour, text in key
        )
        return (
            f'<figure><figcaption>{escape(title)}</figcaption><svg viewBox="0 0 {WIDTH} '
            f'{TOP + height + BOTTOM:.0f}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
            f'<p class="key">{legend}</p></figure>'
        )

    def _placed(self, points: ArrayLike) -> Array:
        points = np.reshape(points, (-1, 2))
        start, end = np.array([(self._x[0], self._y[1]), (self._x[1], self._y[0])])
        placed: Array = (points[np.isfinite(points).all(axis=1)] - start) / (end - start) * self._box
        return placed

    def _path(self, path: str, colour: str, width: float, more: str = "") -> None:
        style = f'fill="none" stroke="{colour}" stroke-width="{width}" stroke-linecap="round"'
        self._marks.append(f'<path d="{path}" {style}{more}/>')


def shade_key(limits: Sequence[float], unit: str) -> list[tuple[str, str]]:
    """For values binned by `np.digitize` at these four limits."""
    names = [f"under {limit:g}" for limit in limits] + [f"over {limits[-1]:g}{unit}"]
    return list(zip(SHADES, names, strict=True))


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _ticks(start: float, end: float) -> Array:
    low, high = sorted((start, end))
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= (high - low) / 6][0]
    ticks: Array = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0  # no -0
    return ticks
