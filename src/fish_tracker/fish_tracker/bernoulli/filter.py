"""One step of the multi-Bernoulli particle filter."""

import math

import numpy as np

from fish_core.compiled import kernel
from fish_tracker.bernoulli.candidates import support_of
from fish_tracker.bernoulli.matching import match
from fish_tracker.bernoulli.motion import correct_velocity, note_leaving, predict, start
from fish_tracker.bernoulli.particles import sum_unexplained, weigh_particles
from fish_tracker.bernoulli.state import ANGLE, NOBODY, A, B, Doubles, Floats, Owners, Record, Records, Y
from fish_tracker.ellipses import area_in_view, chords, sum_inside

BIRTH_SUPPORT = 0.45
SEEN_PER_S = 10.0  # log odds gained by a fish in plain view,
EVEN_SUPPORT = 0.38  # and the support at which it gains none
MISSED_PER_S = 3.2  # lost where only wall shows
HIDDEN_PER_S = 1.0  # and behind another fish
MOST_LOG_ODDS = 4.4
LEAST_LOG_ODDS = -0.3
LEAST_IN_VIEW = 0.05


@kernel
def advance(
    shoal: Records,
    log_ratio: Floats,
    full_scale: float,
    candidates: Records,
    owners: Owners,
    elapsed_s: float,
    max_gap_s: float,
    noise: Doubles,
) -> None:
    rows, columns = log_ratio.shape
    for fish in shoal:
        if fish.alive:
            predict(fish, elapsed_s, columns)
    match(shoal, candidates, columns)

    ratio = np.minimum(np.maximum(log_ratio / np.float32(full_scale), np.float32(-1)), np.float32(1))
    prefix = np.empty((rows, columns + 1), np.float32)
    for fish in shoal:
        if fish.alive:
            _follow(fish, candidates, ratio, owners, prefix, noise)
            _believe(fish, candidates, prefix, elapsed_s)
            note_leaving(fish, columns)
            fish.alive = fish.alive and fish.unseen_s <= max_gap_s

    slot = 0
    for index in range(len(candidates)):
        while slot < len(shoal) and shoal[slot].alive:
            slot += 1
        if slot < len(shoal) and not candidates[index].taken and candidates[index].support > BIRTH_SUPPORT:
            start(shoal[slot], candidates[index], columns)
            shoal[slot].candidate = index


@kernel
def _follow(
    fish: Record, candidates: Records, ratio: Floats, owners: Owners, prefix: Floats, noise: Doubles
) -> None:
    """Update one fish on the evidence that the others leave unexplained."""
    predicted, predicted_variance = fish.ellipse.copy(), fish.variance.copy()
    voted, voted_variance = predicted.copy(), np.full(5, 1e9)
    if fish.candidate != NOBODY:
        voted, voted_variance = (
            candidates[fish.candidate].ellipse.copy(),
            candidates[fish.candidate].variance.copy(),
        )
    reach = 1.5 * chords(voted[A], voted[B], voted[ANGLE])[0] + 3 * math.sqrt(fish.variance[Y]) + 2
    sum_unexplained(ratio, owners, fish.candidate, voted[Y] - reach, voted[Y] + reach, prefix)
    area = max(area_in_view(voted, *ratio.shape), 0.3 * math.pi * voted[A] * voted[B])
    weigh_particles(fish, voted, voted_variance, prefix, area, noise)
    correct_velocity(fish, predicted, predicted_variance)
    if fish.candidate == NOBODY:
        # With nothing of its own to fit, an ellipse would shrink to escape the wall.
        for axis in (A, B, ANGLE):
            fish.ellipse[axis], fish.variance[axis] = predicted[axis], predicted_variance[axis]


@kernel
def _believe(fish: Record, candidates: Records, prefix: Floats, elapsed_s: float) -> None:
    """Update the odds that the fish exists. Lying behind another fish is little news."""
    x, y, a, b, angle = fish.ellipse
    in_view = area_in_view(fish.ellipse, len(prefix), prefix.shape[1] - 1)
    if fish.candidate == NOBODY:
        wall = min(max(-sum_inside(prefix, x, y, a, b, angle) / max(in_view, 1.0), 0.0), 1.0)
        news = -HIDDEN_PER_S - wall * (MISSED_PER_S - HIDDEN_PER_S)
        fish.support, fish.unseen_s = 0.0, fish.unseen_s + elapsed_s
    else:
        found = candidates[fish.candidate]
        fish.support, fish.unseen_s = support_of(found), 0.0
        news = max(SEEN_PER_S * (found.support - EVEN_SUPPORT), -HIDDEN_PER_S)
    fish.log_odds = min(fish.log_odds + news * elapsed_s, MOST_LOG_ODDS)
    gone = fish.candidate == NOBODY and in_view < LEAST_IN_VIEW * math.pi * a * b
    if fish.log_odds < LEAST_LOG_ODDS or gone:
        fish.alive = 0
