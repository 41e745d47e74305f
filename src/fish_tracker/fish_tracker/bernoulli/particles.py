"""Weighs one fish's particles. Each is an ellipse, scored on the evidence inside it."""

import math

import numpy as np

from fish_core.compiled import kernel
from fish_tracker.bernoulli.state import NOBODY, A, B, Doubles, Floats, Owners, Record, Y
from fish_tracker.ellipses import sum_inside

PARTICLES = 128
TEMPER = 9.0  # the independent looks that a fish's cells amount to
TAIL = 6.0  # Student's degrees of freedom: fish dart, and votes go astray
UNSEEN = -0.1  # no ellipse scores worse than this, since a fish may fade from view
LEAST_VARIANCE_SHARE = 0.1


@kernel
def sum_unexplained(
    ratio: Floats, owners: Owners, own: int, top: float, bottom: float, prefix: Floats
) -> None:
    """Row prefix sums of the evidence, less what other fish own. Rows outside the band read as wall."""
    for row in range(len(ratio)):
        near, total = top <= row <= bottom, np.float32(0)
        prefix[row, 0] = 0
        for x in range(ratio.shape[1]):
            if not near:
                total -= np.float32(1)
            elif owners[row, x] == own or owners[row, x] == NOBODY:
                total += ratio[row, x]
            prefix[row, x + 1] = total


@kernel
def weigh_particles(
    fish: Record, voted: Doubles, voted_variance: Doubles, prefix: Floats, area: float, noise: Doubles
) -> None:
    """Turn the fish's predicted ellipse and variance into the posterior's.

    Particles are drawn where motion and the vote agree, or by motion alone if the vote's variance is
    vast. `noise` holds PARTICLES / 2 rows of standard normal draws, each used with both signs.
    """
    prior, vote, centre, spread = np.empty(5), np.empty(5), np.empty(5), np.empty(5)
    for axis in range(5):
        logarithmic = A <= axis <= B
        prior[axis] = math.log(fish.ellipse[axis]) if logarithmic else fish.ellipse[axis]
        vote[axis] = math.log(voted[axis]) if logarithmic else voted[axis]
        # A heavy tail acts as a wider normal the further the vote lies from the prediction.
        surprise = (vote[axis] - prior[axis]) ** 2 / (fish.variance[axis] + voted_variance[axis])
        if axis <= Y:
            fish.variance[axis] *= max(1.0, (TAIL + surprise) / (TAIL + 1))
        trust = fish.variance[axis] / (fish.variance[axis] + voted_variance[axis])
        centre[axis] = prior[axis] + trust * (vote[axis] - prior[axis])
        spread[axis] = math.sqrt(fish.variance[axis] * (1 - trust))

    particles, log_weights, best = np.empty((PARTICLES, 5)), np.empty(PARTICLES), -1e9
    for index in range(PARTICLES):
        for axis in range(5):
            particles[index, axis] = (
                centre[axis] + (1 - 2 * (index % 2)) * spread[axis] * noise[index // 2, axis]
            )
        x, y, log_a, log_b, angle = particles[index]
        score = sum_inside(prefix, x, y, math.exp(log_a), math.exp(log_b), angle) / area
        log_weights[index] = TEMPER * max(score, UNSEEN)
        best = max(best, log_weights[index])

    mean, square, total = np.zeros(5), np.zeros(5), 0.0
    for index in range(PARTICLES):
        weight = math.exp(log_weights[index] - best)
        total += weight
        for axis in range(5):
            mean[axis] += weight * particles[index, axis]
            square[axis] += weight * particles[index, axis] ** 2
    for axis in range(5):
        value, drawn = mean[axis] / total, spread[axis] ** 2
        fish.variance[axis] = min(max(square[axis] / total - value**2, LEAST_VARIANCE_SHARE * drawn), drawn)
        fish.ellipse[axis] = math.exp(value) if A <= axis <= B else value
