"""Predicts the empty window under this frame's exposure, light and haze."""

import numpy as np

from fish_core.compiled import kernel
from fish_core.frames import Image
from fish_tracker.adaptive.nodes import Floats, enlarge, shrink, spread

LIGHT_REACH_NODES = 2.0
CHROMA_WEIGHT = 4.0  # a level of U or V is rarer than a level of Y
MIN_MISFIT = 2.0  # squared levels
MISFIT_TOLERANCE = 3.0
ROUNDS = 2


@kernel
def relight(picture: Image, background: Floats, trust: Floats, light: Floats, expected: Floats) -> None:
    """Fit `picture` as a gain on `background` plus a smooth field, ignoring whatever fits neither.

    `trust` (0 to 1, by node) hides known fish. `light` holds the last frame's change from the
    background at each node, and is updated. The fit is written to `expected`.
    """
    seen, learnt = np.empty_like(light), np.empty_like(light)
    for channel in range(3):
        shrink(picture[channel], seen[channel])
        shrink(background[channel], learnt[channel])
    count = trust.size
    change, base, fit = (seen - learnt).reshape(3, count), learnt.reshape(3, count), light.reshape(3, count)
    prior, weights = trust.reshape(count), np.empty(count, np.float32)
    sums = np.empty((4, *trust.shape), np.float32)
    flat_sums, gains = sums.reshape(4, count), np.zeros(3, np.float32)

    # An exposure step moves every node at once, and must not make them all look like fish.
    for channel in range(3):
        left = change[channel] - fit[channel]
        gain, offset = _regress(left, base[channel], prior)
        for node in range(count):
            fit[channel, node] += gain * base[channel, node] + offset
    for _ in range(ROUNDS):
        _weigh_nodes(change, fit, prior, weights)
        for channel in range(3):
            gains[channel] = _regress(change[channel], base[channel], weights)[0]
            for node in range(count):
                rest = change[channel, node] - gains[channel] * base[channel, node]
                flat_sums[channel, node] = weights[node] * rest
        for node in range(count):
            flat_sums[3, node] = weights[node]
        spread(sums, LIGHT_REACH_NODES)
        for channel in range(3):
            for node in range(count):
                flat_sums[channel, node] /= flat_sums[3, node]
                fit[channel, node] = flat_sums[channel, node] + gains[channel] * base[channel, node]

    for channel in range(3):
        enlarge(sums[channel], expected[channel])
        out, source, scale = expected[channel].ravel(), background[channel].ravel(), 1 + gains[channel]
        for cell in range(len(out)):
            out[cell] = min(max(out[cell] + np.float32(scale) * source[cell], np.float32(0)), np.float32(255))


@kernel
def _weigh_nodes(change: Floats, fit: Floats, prior: Floats, weights: Floats) -> None:
    """Down-weight each node by its misfit, against the misfit that is typical of this frame."""
    for node in range(len(weights)):
        y, u, v = (
            change[0, node] - fit[0, node],
            change[1, node] - fit[1, node],
            change[2, node] - fit[2, node],
        )
        weights[node] = y * y + np.float32(CHROMA_WEIGHT) * (u * u + v * v)
    typical = np.float32(1e4)
    for _ in range(5):
        total, weight = np.float32(0), np.float32(1e-9)
        for node in range(len(weights)):
            share = prior[node] / (typical + weights[node])
            total += share * weights[node]
            weight += share
        typical = total / weight + np.float32(0.01)
    tolerance = np.float32(MISFIT_TOLERANCE) * (typical + np.float32(MIN_MISFIT))
    for node in range(len(weights)):
        share = tolerance / (tolerance + weights[node])
        weights[node] = prior[node] * share * share + np.float32(1e-6)


@kernel
def _regress(values: Floats, on: Floats, weights: Floats) -> tuple[np.float32, np.float32]:
    """Slope and offset. The slope shrinks to 0 on a featureless wall."""
    total, mean_on, mean = np.float32(1e-9), np.float32(0), np.float32(0)
    for node in range(len(values)):
        total += weights[node]
        mean_on += weights[node] * on[node]
        mean += weights[node] * values[node]
    mean_on, mean = mean_on / total, mean / total
    variance, covariance = total * np.float32(4), np.float32(0)
    for node in range(len(values)):
        away = on[node] - mean_on
        variance += weights[node] * away * away
        covariance += weights[node] * away * (values[node] - mean)
    return covariance / variance, mean - covariance / variance * mean_on
