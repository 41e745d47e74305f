"""Shares the frame's candidates among the fish, likeliest pair first."""

import math

import numpy as np

from fish_core.compiled import kernel
from fish_tracker.bernoulli.state import NOBODY, A, B, Record, Records, X, Y

MATCH_TAIL = 4.0  # Student's degrees of freedom
SIZE_SLACK = 0.1
WORST_MATCH = 6.0
RETURN_HALF_LENGTHS = 0.35
NEW_FISH_SLACK = 1.5
BELIEF_WEIGHT = 0.4


@kernel
def match(shoal: Records, candidates: Records, columns: int) -> None:
    costs = np.full((len(shoal), len(candidates)), WORST_MATCH)
    for index in range(len(shoal)):
        shoal[index].candidate = NOBODY
        for other in range(len(candidates) if shoal[index].alive else 0):
            costs[index, other] = _cost(shoal[index], candidates[other], columns)
    for _ in range(len(candidates)):
        least, fish, candidate = WORST_MATCH, NOBODY, NOBODY
        for index in range(len(shoal)):
            for other in range(len(candidates) if shoal[index].candidate == NOBODY else 0):
                if costs[index, other] < least and not candidates[other].taken:
                    least, fish, candidate = costs[index, other], index, other
        if fish == NOBODY:
            break
        shoal[fish].candidate, candidates[candidate].taken = candidate, 1


@kernel
def _cost(fish: Record, candidate: Record, columns: int) -> float:
    """The negative log likelihood of the pair, up to a constant."""
    if (
        abs(candidate.ellipse[X] - (columns - 1) / 2)
        < fish.farthest_out - RETURN_HALF_LENGTHS * fish.ellipse[A]
    ):
        return WORST_MATCH
    place, vagueness, size = 0.0, 0.0, 0.0
    for axis in (X, Y):
        variance = fish.variance[axis] + candidate.variance[axis] + (0.15 * fish.ellipse[A + axis]) ** 2
        place += (candidate.ellipse[axis] - fish.ellipse[axis]) ** 2 / variance
        vagueness += math.log(variance / (0.25 * fish.ellipse[A + axis]) ** 2) / 2
    for axis in (A, B):
        variance = fish.variance[axis] + candidate.variance[axis] + SIZE_SLACK**2
        size += math.log(candidate.ellipse[axis] / fish.ellipse[axis]) ** 2 / variance
    misfit = (MATCH_TAIL + 2) / 2 * (math.log(1 + place / MATCH_TAIL) + math.log(1 + size / MATCH_TAIL))
    cost = float(misfit + vagueness - BELIEF_WEIGHT * fish.log_odds)
    # A fish seen only once has no velocity yet, so it may reach further, for what no other fish wants.
    is_new = fish.log_odds == 0
    return min(cost, WORST_MATCH - 1e-3) if is_new and cost < WORST_MATCH + NEW_FISH_SLACK else cost
