"""Keeps one detection of each fish."""

import numpy as np

from fish_detector.detections import Detection

_SAME_ENDS, _SHARED_END = 0.2, 0.13  # in lengths
_ABREAST = 1.7  # fish swim side by side far closer than nose to tail, so a step across counts for more


def distinct(found: list[Detection]) -> list[Detection]:
    """Best first."""
    found = sorted(found, key=lambda each: -each.score)
    repeats = _repeats(found).tolist() if found else []
    kept: list[int] = []
    for index, row in enumerate(repeats):
        if not any(row[better] for better in kept):
            kept.append(index)
    return [found[index] for index in kept]


def _repeats(found: list[Detection]) -> np.typing.NDArray[np.bool_]:
    """Whether each row's detection adds nothing to each column's."""
    snouts, forks = (np.array([each[:2] for each in found]) @ [1, 1j]).T
    axes = forks - snouts
    # The rows' ends, where the column's fish runs from 0 to 1.
    snout, fork = (snouts[:, None] - snouts) / axes, (forks[:, None] - snouts) / axes
    chord, middle = fork - snout, (snout + fork - 1) / 2

    turned = chord.real < 0
    misses = np.array([np.where(turned, fork, snout), np.where(turned, snout, fork) - 1])
    same = (np.hypot(misses.real / _ABREAST, misses.imag * _ABREAST) < _SAME_ENDS).all(0)
    # A fin or a streak of glare. A fish that really was in front would seldom look so much smaller.
    depths = np.array([each.depth_px for each in found]) / abs(axes)
    within = (abs(middle.real) < 0.58) & (abs(middle.imag) < 0.4 * depths)
    part = within & (abs(chord) < 0.75 - 0.6 * abs(middle.real))
    # A fish and another that shows beyond it, taken for one.
    joined = (np.minimum(abs(snout), abs(fork - 1)) < _SHARED_END) & (abs(chord.imag) < 0.2 * chord.real)
    return np.asarray(same | part | joined)
