"""The empty window, cell by cell: its usual look, and a second one for what flaps or blinks."""

from collections.abc import Sequence

import numpy as np

from fish_core.frames import Image
from fish_tracker.adaptive.light import relight
from fish_tracker.adaptive.nodes import BLOCK, Floats, shrink
from fish_tracker.compiled import kernel

FIRST_SAMPLES = 15
SETTLING_S = 3.0
ODD_LEVELS = 10.0  # a cell this far from the background may be a fish that was missed,
ODD_SHARE = 0.3  # so it is learnt this much more slowly
SECOND_LOOK_S = 10.0
SECOND_LOOK_LEVELS = 6.0
SECOND_LOOK_SHARE = 0.2  # of the time, before it counts as background


class Background:
    def __init__(self, pictures: Sequence[Image], unmasked: Floats) -> None:
        """Start from the median of the pictures, each brought to the same light."""
        picks = np.linspace(0, len(pictures) - 1, min(len(pictures), FIRST_SAMPLES)).round().astype(int)
        samples = np.stack([pictures[pick] for pick in picks]).astype(np.float32)
        self._trust = np.empty((len(unmasked) // BLOCK, unmasked.shape[1] // BLOCK), np.float32)
        shrink(unmasked, self._trust)
        self._light = np.zeros((3, *self._trust.shape), np.float32)
        self._usual = _median(samples.copy())
        self._second = np.zeros((4, *unmasked.shape), np.float32)  # change in Y, U and V, and its share
        self._expected = np.empty_like(self._usual)
        for pick, sample in zip(picks, samples, strict=True):
            relight(pictures[pick], self._usual, self._trust, np.zeros_like(self._light), self._expected)
            sample -= self._expected
        self._usual += _median(samples)

    def expected(self, picture: Image) -> Floats:
        """How this picture would look with no fish in it."""
        relight(picture, self._usual, self._trust, self._light, self._expected)
        return _with_second_look(picture, self._expected, self._second)

    def learn(self, picture: Image, exposed: Floats, elapsed_s: float) -> None:
        """Follow the picture last passed to `expected` where `exposed` is 1, and only its light where 0."""
        rate = -np.expm1(-elapsed_s / SETTLING_S)
        shrink(exposed, self._trust)
        _learn_usual(picture, self._expected, exposed, rate, self._usual)
        _learn_second(picture, self._expected, exposed, -np.expm1(-elapsed_s / SECOND_LOOK_S), self._second)
        self._light *= 1 - rate


@kernel
def _median(samples: Floats) -> Floats:
    """Along the first axis, which it sorts. Whole pictures at a time: ten times NumPy's speed here."""
    flat = samples.reshape(len(samples), -1)
    for sweep in range(len(flat)):
        for index in range(sweep % 2, len(flat) - 1, 2):
            low, high = flat[index], flat[index + 1]
            for cell in range(len(low)):
                low[cell], high[cell] = min(low[cell], high[cell]), max(low[cell], high[cell])
    middle: Floats = samples[len(samples) // 2].copy()
    return middle


@kernel
def _learn_usual(picture: Image, expected: Floats, exposed: Floats, rate: float, usual: Floats) -> None:
    open_to, luma, wall_luma = exposed.ravel(), picture[0].ravel(), expected[0].ravel()
    shares = np.empty_like(open_to)
    for cell in range(len(shares)):
        odd = abs(np.float32(luma[cell]) - wall_luma[cell]) > np.float32(ODD_LEVELS)
        shares[cell] = open_to[cell] * (np.float32(ODD_SHARE) if odd else np.float32(1))
    for channel in range(3):
        seen, wall, learnt = picture[channel].ravel(), expected[channel].ravel(), usual[channel].ravel()
        for cell in range(len(shares)):
            aim = wall[cell] + shares[cell] * (np.float32(seen[cell]) - wall[cell])
            learnt[cell] += np.float32(rate) * (aim - learnt[cell])


@kernel
def _learn_second(picture: Image, expected: Floats, exposed: Floats, rate: float, second: Floats) -> None:
    """Keep the commonest odd look of each cell, and the share of the time for which it shows."""
    open_to, luma, wall_luma = exposed.ravel(), picture[0].ravel(), expected[0].ravel()
    change, share, pull = second[0].ravel(), second[3].ravel(), np.empty(exposed.size, np.float32)
    for cell in range(len(pull)):
        step, away = np.float32(rate) * open_to[cell], np.float32(luma[cell]) - wall_luma[cell]
        odd = np.float32(abs(away) > np.float32(ODD_LEVELS))
        again = odd * np.float32(abs(away - change[cell]) < np.float32(SECOND_LOOK_LEVELS))
        share[cell] += step * (again - share[cell])
        pull[cell] = odd * step / (step + share[cell] + np.float32(1e-9))
    for channel in range(3):
        seen, wall, learnt = picture[channel].ravel(), expected[channel].ravel(), second[channel].ravel()
        for cell in range(len(pull)):
            learnt[cell] += pull[cell] * (np.float32(seen[cell]) - wall[cell] - learnt[cell])


@kernel
def _with_second_look(picture: Image, expected: Floats, second: Floats) -> Floats:
    luma, wall_luma, change, share = (
        picture[0].ravel(),
        expected[0].ravel(),
        second[0].ravel(),
        second[3].ravel(),
    )
    showing, result = np.empty(len(luma), np.float32), np.empty_like(expected)
    for cell in range(len(luma)):
        near = abs(np.float32(luma[cell]) - wall_luma[cell] - change[cell]) < np.float32(SECOND_LOOK_LEVELS)
        showing[cell] = np.float32(near) * np.float32(share[cell] > np.float32(SECOND_LOOK_SHARE))
    for channel in range(3):
        out, wall, other = result[channel].ravel(), expected[channel].ravel(), second[channel].ravel()
        for cell in range(len(luma)):
            out[cell] = wall[cell] + showing[cell] * other[cell]
    return result
