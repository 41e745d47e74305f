"""Axes and marks in SVG. The marks stretch with the page, while the text keeps its size on a phone."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from fish_core.arrays import Array

Ticks = Sequence[tuple[float, str]]
Span = tuple[float, float]

_GRID = 2000  # marks are placed on whole numbers up to this, which keeps a season's page small
MOST_TICKS = 8


class Plot:
    """`x` is (left, right) and `y` is (bottom, top). A mark with a NaN in it is left out."""

    def __init__(self, x: Span, y: Span) -> None:
        self._x, self._y = x, y
        self._marks: list[str] = []

    def boxes(self, left: ArrayLike, right: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
        corners = _whole(self._across(left), self._across(right), self._down(low), self._down(high))
        path = "".join(f"M{a} {c}H{b}V{d}H{a}z" for a, b, c, d in corners if c != d)
        self._add(path, f'class="fill" style="fill:{escape(colour)}"')

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, kind: str = "line") -> None:
        """It breaks at a NaN. `kind` is a class of the style sheet."""
        across, down = self._across(x), self._down(y)
        self._stroke("".join(_through(across[run], down[run]) for run in _runs(across + down)), colour, kind)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, kind: str = "dots") -> None:
        self._stroke("".join(f"M{a} {b}h0" for a, b in _whole(self._across(x), self._down(y))), colour, kind)

    def whiskers(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
        ends = _whole(self._across(x), self._down(low), self._down(high))
        self._stroke("".join(f"M{a} {b}V{c}" for a, b, c in ends if b != c), colour, "whisker")

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
        across, under, over = self._across(x), self._down(low), self._down(high)
        path = "".join(
            _through(np.r_[across[run], across[run][::-1]], np.r_[under[run], over[run][::-1]]) + "z"
            for run in _runs(across + under + over)
        )
        self._add(path, f'class="band" style="fill:{escape(colour)}"')

    def drawn(
        self,
        x_ticks: Ticks,
        y_ticks: Ticks,
        x_label: str = "",
        y_label: str = "",
        key: Iterable[tuple[str, str]] = (),
        height: int = 220,
        aspect: float | None = None,
        rules: bool = True,
    ) -> str:
        """`key` is (colour, meaning). With `aspect`, width over height, the plot keeps its shape."""
        grid, words = [], []
        for value, text in y_ticks:
            at = f"{self._down(value) / _GRID:.2%}"
            grid.append(f'<line class="{"rule" if value else "zero"}" x2="100%" y1="{at}" y2="{at}"/>')
            words.append(f'<text class="y" x="-7" y="{at}" dy="4">{escape(text)}</text>')
        for number, (value, text) in enumerate(x_ticks):
            at = f"{self._across(value) / _GRID:.2%}"
            spare = " spare" * (number % 2 == 1 and len(x_ticks) * len(text) > 24)
            words.append(f'<text class="x{spare}" x="{at}" y="100%" dy="17">{escape(text)}</text>')
        margin = max(
            (max(52, 10 + 7 * len(text)) for _, text in y_ticks), default=0
        )  # so that charts line up
        size = f"aspect-ratio:{aspect:.3f}" if aspect else f"height:{height}px"
        legend = "".join(
            f'<span><i style="background:{escape(colour)}"></i>{escape(text)}</span>' for colour, text in key
        )
        parts = (
            f'<div class="key"><b>{escape(y_label)}</b>{legend}</div>'
            f'<div class="plot{" framed" * (not rules)}" style="margin-left:{margin:.0f}px;{size}">'
            f'<svg role="img" aria-label="{escape(", ".join(filter(None, [y_label, x_label])))}">'
            f'{"".join(grid) * rules}<svg viewBox="0 0 {_GRID} {_GRID}" preserveAspectRatio="none">'
            f"{''.join(self._marks)}</svg>{''.join(words)}</svg></div>"
            + (f'<div class="axis">{escape(x_label)}</div>' if x_label else "")
        )
        return f'<div style="max-width:{max(height * aspect, 260):.0f}px">{parts}</div>' if aspect else parts

    def _across(self, x: ArrayLike) -> Array:
        return _placed(x, *self._x)

    def _down(self, y: ArrayLike) -> Array:
        return _placed(y, self._y[1], self._y[0])

    def _stroke(self, path: str, colour: str, kind: str) -> None:
        self._add(path, f'class="{kind}" style="stroke:{escape(colour)}"')

    def _add(self, path: str, look: str) -> None:
        if path:
            self._marks.append(f'<path {look} d="{path}"/>')


def number_ticks(low: float, high: float, whole: bool = False) -> Ticks:
    """Round numbers within the span."""
    rough = max((high - low) / 6, float(whole))
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough * (1 - 1e-9)][0]
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    values = np.arange(np.ceil(low / step), np.floor(high / step + 1e-9) + 1) * step + 0.0  # no -0
    return [(value, f"{value:,.{decimals}f}") for value in values.tolist()]


def label_ticks(labels: Sequence[str], most: int = MOST_TICKS) -> Ticks:
    """Evenly spaced ones of the labels, each at its index."""
    return list(enumerate(labels))[:: max(1, -(-len(labels) // most))]


def span_of(*values: ArrayLike, from_zero: bool = False, margin: float = 0.05) -> Span:
    """Holds every finite value with some room, and is never empty."""
    found = np.concatenate([[0.0] * from_zero, *(np.ravel(np.asarray(each, float)) for each in values)])
    found = found[np.isfinite(found)]
    low, high = (float(found.min()), float(found.max())) if len(found) else (0.0, 0.0)
    room = margin * (high - low) if high > low else abs(high) / 20 or 1
    return low if from_zero and low == 0 else low - room, high + room


def _placed(values: ArrayLike, start: float, end: float) -> Array:
    placed: Array = (np.asarray(values, float) - start) / (end - start) * _GRID
    return placed


def _whole(*columns: Array) -> list[list[int]]:
    rows = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns)))
    whole: list[list[int]] = np.rint(rows[np.isfinite(rows).all(axis=1)]).astype(int).tolist()
    return whole


def _runs(values: Array) -> list[slice]:
    changes = np.flatnonzero(np.diff(np.r_[False, np.isfinite(values), False])).tolist()
    return list(map(slice, changes[::2], changes[1::2]))


def _through(across: Array, down: Array) -> str:
    return "M" + " ".join(f"{x} {y}" for x, y in _whole(across, down)) + "h0"
