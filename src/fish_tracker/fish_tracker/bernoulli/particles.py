"""Weighs ellipse particles against the evidence, in layers that close in on the fish."""

import math

import numpy as np

from fish_tracker.bernoulli.state import ANGLE, A, B, Doubles, Floats, X, Y
from fish_tracker.compiled import kernel
from fish_tracker.ellipses import sum_inside

PARTICLES = 40  # in a layer
LAYERS = 4
TEMPER = 30.0  # the independent looks that a fish's cells amount to
FEWEST_EFFECTIVE = 5.0
PRIOR_TAIL = 6.0  # Student's degrees of freedom: fish dart
UNSEEN = -0.1  # no ellipse scores worse than this, since a fish may fade from view
MIN_HALF_DEPTH = 1.0
WALL_WEIGHT = 0.8  # parts of a fish match the wall, so a cell of wall says less than a cell of fish
SHARED_WEIGHT = 0.1


@kernel
def unexplained_sums(ratio: Floats, claims: Floats, top: float, bottom: float, prefix: Floats) -> None:
    """Row prefix sums of the evidence that no other fish claims. Rows outside the band read as wall."""
    rows, columns = ratio.shape
    values = np.empty(columns, np.float32)
    for row in range(rows):
        out = prefix[row]
        if top <= row <= bottom:
            evidence, claimed = ratio[row], claims[row]
            for x in range(columns):
                share = np.float32(SHARED_WEIGHT) if claimed[x] > 0.5 else np.float32(1)
                values[x] = evidence[x] * (share if evidence[x] > 0 else np.float32(WALL_WEIGHT))
            total = out[0] = np.float32(0)
            for x in range(columns):
                total += values[x]
                out[x + 1] = total
        else:
            for x in range(columns + 1):
                out[x] = np.float32(-WALL_WEIGHT) * np.float32(x)


@kernel
def weigh_particles(
    prefix: Floats, shape: Doubles, variance: Doubles, area: float, proposals: Doubles, noise: Doubles
) -> None:
    """Turn the prior `shape` and `variance` into the posterior's, in place.

    The first layer draws from the prior and from `proposals`; each later one from the layer before.
    `noise` holds LAYERS * PARTICLES / 2 rows of standard normal draws, each used with both signs.
    """
    prior = shape.copy()
    prior[A], prior[B] = math.log(shape[A]), math.log(shape[B])
    mean, spread, scatter = prior.copy(), np.sqrt(variance), np.empty(5)
    particles = np.empty((PARTICLES, 5))
    log_weights, weights = np.empty(PARTICLES), np.empty(PARTICLES)
    for layer in range(LAYERS):
        for index in range(PARTICLES):
            particle, draw = particles[index], noise[(layer * PARTICLES + index) // 2]
            sign, log_weight = 1.0 - 2 * (index % 2), 0.0
            for axis in range(5):
                particle[axis] = mean[axis] + sign * spread[axis] * draw[axis]
                log_weight += draw[axis] ** 2 / 2 * (layer > 0)
            if layer == 0 and index < len(proposals):
                particle[:] = prior
                particle[X], particle[Y] = proposals[index, X], proposals[index, Y]
            particle[B] = max(particle[B], math.log(MIN_HALF_DEPTH))
            particle[A] = max(particle[A], particle[B])
            surprise = 0.0
            for axis in range(5):
                away = (particle[axis] - prior[axis]) ** 2 / variance[axis]
                if axis <= Y:
                    surprise += away
                else:
                    log_weight -= away / 2
            log_weight -= (PRIOR_TAIL + 2) / 2 * math.log(1 + surprise / PRIOR_TAIL)
            a, b = math.exp(particle[A]), math.exp(particle[B])
            score = sum_inside(prefix, particle[X], particle[Y], a, b, particle[ANGLE]) / area
            log_weights[index] = log_weight + TEMPER * max(score, UNSEEN)
        _normalise(log_weights, weights, 1.0 if layer == 0 else FEWEST_EFFECTIVE)
        for axis in range(5):
            mean[axis], scatter[axis] = 0.0, 0.0
            for index in range(PARTICLES):
                mean[axis] += weights[index] * particles[index, axis]
            for index in range(PARTICLES):
                scatter[axis] += weights[index] * (particles[index, axis] - mean[axis]) ** 2
            # Some of the old spread stays, or a few lucky particles would end the search.
            spread[axis] = math.sqrt(scatter[axis] + spread[axis] ** 2 / 4)
    for axis in range(5):
        shape[axis], variance[axis] = mean[axis], min(spread[axis] ** 2 * 0.8, variance[axis])
    shape[A], shape[B] = math.exp(mean[A]), math.exp(mean[B])
    shape[ANGLE] = (shape[ANGLE] + math.pi / 2) % math.pi - math.pi / 2


@kernel
def _normalise(log_weights: Doubles, weights: Doubles, fewest: float) -> None:
    """Weights that sum to 1, flattened until at least `fewest` particles share them."""
    best = log_weights.max()
    for index in range(len(weights)):
        weights[index] = math.exp(max(log_weights[index] - best, -60.0))
    while True:
        total, squares = 0.0, 0.0
        for weight in weights:
            total += weight
            squares += weight * weight
        if total * total >= fewest * squares * 0.999:
            break
        for index in range(len(weights)):
            weights[index] = math.sqrt(weights[index])
    weights /= total
