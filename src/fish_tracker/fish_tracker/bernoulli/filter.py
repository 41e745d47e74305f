"""One step of the multi-Bernoulli particle filter."""

import math

import numpy as np

from fish_tracker.bernoulli.blobs import find_blobs
from fish_tracker.bernoulli.motion import at_an_end, correct_velocity, predict, start
from fish_tracker.bernoulli.particles import LAYERS, PARTICLES, unexplained_sums, weigh_particles
from fish_tracker.bernoulli.regroup import best_split, gain_from_two, gather, separation
from fish_tracker.bernoulli.state import ANGLE, A, B, Doubles, Fish, Floats, Shoal, X, Y
from fish_tracker.compiled import kernel
from fish_tracker.ellipses import area_in_view, chords, cover

MIN_BLOB_CELLS = 8.0
BIRTH_MARGIN = 1.5
BELIEF_PER_S = 12.0
BELIEF_MOST = 4.0
BELIEF_LEAST = -0.3
HIDDEN_COST = 0.12
SPLIT_GAIN = 0.13
SPLIT_CASE = 0.02
SPLIT_SETTLED = 0.02
MERGE_GAIN = 0.07
MERGE_CASE = 0.01
MERGE_SETTLED = 0.2
TOUCHING = 1.15


@kernel
def advance(shoal: Shoal, ratio: Floats, elapsed_s: float, noise: Doubles, cursor: int) -> None:
    rows, columns = ratio.shape
    claims = np.zeros((rows, columns), np.float32)
    living = [index for index in range(len(shoal)) if shoal[index].alive]
    if living:
        for index in living:
            predict(shoal[index], elapsed_s, columns)
        proposals = find_blobs(ratio, claims, MIN_BLOB_CELLS)
        for index in living:
            cover(claims, shoal[index].ellipse, 0.0, 1.0)
        prefix = np.empty((rows, columns + 1), np.float32)
        for index in living:
            draws = LAYERS * PARTICLES // 2
            cursor = (cursor + draws) % (len(noise) - draws)
            _follow(shoal[index], ratio, claims, proposals, prefix, noise[cursor : cursor + draws])
        for index in living:
            _believe(shoal[index], ratio, claims, elapsed_s)
        for index in living:
            if shoal[index].alive:
                _regroup(shoal, index, ratio, claims, elapsed_s)
        claims[:] = 0
        for fish in shoal:
            if fish.alive:
                cover(claims, fish.ellipse, BIRTH_MARGIN, 1.0)
    for blob in find_blobs(ratio, claims, MIN_BLOB_CELLS):
        slot = _free_slot(shoal)
        if slot >= 0:
            start(shoal[slot], blob, columns)


@kernel
def _free_slot(shoal: Shoal) -> int:
    for index in range(len(shoal)):
        if not shoal[index].alive:
            return index
    return -1


@kernel
def _follow(
    fish: Fish, ratio: Floats, claims: Floats, blobs: Doubles, prefix: Floats, noise: Doubles
) -> None:
    """Update one fish on the evidence that the others leave unexplained."""
    shape, (rows, columns) = fish.ellipse, ratio.shape
    cover(claims, shape, 0.0, -1.0)
    reach = 1.4 * chords(shape[A], shape[B], shape[ANGLE])[0] + 3 * math.sqrt(fish.variance[Y]) + 3
    unexplained_sums(ratio, claims, shape[Y] - reach, shape[Y] + reach, prefix)
    near = (np.abs(blobs[:, X] - shape[X]) < 1.5 * shape[A] + 3 * math.sqrt(fish.variance[X])) & (
        np.abs(blobs[:, Y] - shape[Y]) < reach
    )
    area = max(area_in_view(shape, rows, columns), 0.3 * math.pi * shape[A] * shape[B], 20.0)
    predicted, predicted_variance = shape.copy(), fish.variance.copy()
    weigh_particles(prefix, shape, fish.variance, area, blobs[near], noise)
    correct_velocity(fish, predicted, predicted_variance)
    cover(claims, shape, 0.0, 1.0)


@kernel
def _believe(fish: Fish, ratio: Floats, claims: Floats, elapsed_s: float) -> None:
    """Update the odds that the fish exists. Lying behind another fish is nearly no news."""
    shape, (rows, columns) = fish.ellipse, ratio.shape
    height, slant, widest = chords(shape[A], shape[B], shape[ANGLE])
    cells, filled, own = 0, 0, 0
    for row in range(max(0, math.ceil(shape[Y] - height)), min(rows, math.floor(shape[Y] + height) + 1)):
        dy = row - shape[Y]
        middle, half = shape[X] + slant * dy, widest * math.sqrt(max(0.0, 1 - (dy / height) ** 2))
        for column in range(max(0, math.ceil(middle - half)), min(columns, math.floor(middle + half) + 1)):
            cells += 1
            filled += ratio[row, column] > 0
            own += ratio[row, column] > 0 and claims[row, column] < 1.5
    fish.support, fish.fill = own / max(cells, 1), filled / max(cells, 1)
    news = (own - (cells - filled)) / (cells + 6) - HIDDEN_COST
    fish.log_odds = min(fish.log_odds + BELIEF_PER_S * elapsed_s * news, BELIEF_MOST)
    if fish.log_odds < BELIEF_LEAST or cells < 0.1 * math.pi * shape[A] * shape[B]:
        fish.alive = 0
        cover(claims, shape, 0.0, -1.0)


@kernel
def _regroup(shoal: Shoal, index: int, ratio: Floats, claims: Floats, elapsed_s: float) -> None:
    fish = shoal[index]
    host, nearest, crowded = index, TOUCHING, False
    for other in range(len(shoal)):
        if other != index and shoal[other].alive:
            theirs = shoal[other].ellipse
            gap = separation(theirs, fish.ellipse)
            size = theirs[A] * theirs[B] / (fish.ellipse[A] * fish.ellipse[B])
            crowded = crowded or (gap < TOUCHING and size > 0.3)
            if gap < nearest and size > 1:
                host, nearest = other, gap
    if not crowded and fish.support > 0.7 and not at_an_end(fish.ellipse, ratio.shape[1]):
        fish.settled_s += elapsed_s
    cover(claims, fish.ellipse, 0.0, -1.0)
    if host != index:
        _try_merge(fish, shoal[host], ratio, claims, elapsed_s)
    else:
        fish.merge_case = 0.0
    if fish.alive:
        _try_split(shoal, index, ratio, claims, elapsed_s)
        cover(claims, fish.ellipse, 0.0, 1.0)


@kernel
def _try_merge(fish: Fish, host: Fish, ratio: Floats, claims: Floats, elapsed_s: float) -> None:
    pair, whole = np.empty((2, 5)), np.empty(5)
    pair[0] = host.ellipse
    pair[1] = fish.ellipse
    cover(claims, host.ellipse, 0.0, -1.0)
    gain = gain_from_two(gather(ratio, claims, pair), pair, whole)
    fish.merge_case = max(0.0, fish.merge_case + (MERGE_GAIN - gain) * elapsed_s)
    if fish.merge_case > MERGE_CASE + MERGE_SETTLED * min(fish.settled_s, host.settled_s, 2.0):
        fish.alive = 0
        host.ellipse[:] = whole
    cover(claims, host.ellipse, 0.0, 1.0)


@kernel
def _try_split(shoal: Shoal, index: int, ratio: Floats, claims: Floats, elapsed_s: float) -> None:
    fish, slot = shoal[index], _free_slot(shoal)
    if not fish.track_id or fish.fill < 0.5 or fish.ellipse[A] < 6 or slot < 0:
        return
    pair = np.empty((2, 5))
    pair[0] = fish.ellipse
    gain = best_split(gather(ratio, claims, pair[:1]), fish.ellipse, pair)
    fish.split_case = max(0.0, fish.split_case + (gain - SPLIT_GAIN) * elapsed_s)
    if fish.split_case > SPLIT_CASE + SPLIT_SETTLED * min(fish.settled_s, 1.0):
        larger = 1 if pair[1, A] * pair[1, B] > pair[0, A] * pair[0, B] else 0
        fish.split_case = fish.settled_s = 0.0
        shoal[slot] = fish
        twin = shoal[slot]
        twin.track_id = 0
        fish.ellipse[:] = pair[larger]
        twin.ellipse[:] = pair[1 - larger]
        cover(claims, twin.ellipse, 0.0, 1.0)
