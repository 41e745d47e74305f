"""Equally weighted mixtures of diagonal Gaussians, learnt by k-means: the paper's equations 1 and 2."""

import math

import numpy as np
from numpy.typing import NDArray

from fish_core.compiled import kernel
from fish_tracker.morais.responses import Responses

# Axes: cell (one alone if all cells share the mixture), component, and then the four means,
# the four values of 1 / (2 variance), and the weighted density at the mean.
Mixtures = NDArray[np.float32]

ADDED_VARIANCE = 1.0  # levels squared; without it a cluster of equal samples is infinitely sharp
MAX_ROUNDS = 12
NEGLIGIBLE_EXPONENT = 30.0


@kernel
def fit_mixtures(
    samples: Responses, chosen: NDArray[np.bool_], components: int, rng: np.random.Generator
) -> Mixtures:
    """One mixture for each cell of `samples` (cell, sample, response), from its chosen samples."""
    mixtures = np.zeros((len(samples), components, 9), np.float32)
    for cell in range(len(samples)):
        own = samples[cell][chosen[cell]]
        if len(own):
            _k_means(own, mixtures[cell], rng)
    return mixtures


@kernel
def _k_means(samples: Responses, mixture: Mixtures, rng: np.random.Generator) -> None:
    components = len(mixture)
    for component in range(components):  # one seed from each stretch of the samples
        seed = int((component + rng.random()) * len(samples) / components)
        for axis in range(4):
            mixture[component, axis] = samples[seed, axis]
    nearest = np.full(len(samples), -1)
    members, sums, squares = np.zeros(components), np.zeros((components, 4)), np.zeros((components, 4))
    for _ in range(MAX_ROUNDS):
        members[:], sums[:], squares[:], moved = 0, 0, 0, False
        for sample in range(len(samples)):
            best, least = 0, 1e30
            for component in range(components):
                distance = 0.0
                for axis in range(4):
                    distance += (samples[sample, axis] - mixture[component, axis]) ** 2
                if distance < least:
                    best, least = component, distance
            moved |= nearest[sample] != best
            nearest[sample] = best
            members[best] += 1
            for axis in range(4):
                sums[best, axis] += samples[sample, axis]
                squares[best, axis] += samples[sample, axis] ** 2
        for component in range(components):
            for axis in range(4 if members[component] else 0):
                mixture[component, axis] = sums[component, axis] / members[component]
        if not moved:
            break
    for component in range(components):
        if not members[component]:
            continue
        mixture[component, 8] = 1 / np.count_nonzero(members)
        for axis in range(4):
            spread = squares[component, axis] / members[component] - mixture[component, axis] ** 2
            mixture[component, 4 + axis] = 0.5 / (spread + ADDED_VARIANCE)
            mixture[component, 8] /= math.sqrt(2 * math.pi * (spread + ADDED_VARIANCE))


@kernel
def density(mixtures: Mixtures, responses: Responses) -> NDArray[np.float32]:
    """Of each cell's response."""
    result = np.zeros(len(responses), np.float32)
    for cell in range(len(responses)):
        own = min(cell, len(mixtures) - 1)
        for component in range(mixtures.shape[1]):
            exponent = np.float32(0)
            for axis in range(4):
                gap = responses[cell, axis] - mixtures[own, component, axis]
                exponent += gap * gap * mixtures[own, component, 4 + axis]
            if exponent < NEGLIGIBLE_EXPONENT:
                result[cell] += mixtures[own, component, 8] * math.exp(-exponent)
    return result
