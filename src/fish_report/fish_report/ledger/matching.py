"""Tells which of today's tracks is the fish that an edit was about."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fish_runtime.store.spots import Spot

CLEARLY = 2.0  # times nearer
JITTER = 0.1  # a track that has moved at all may have moved this far, so being nearer than that is luck


class Match(NamedTuple):
    distance: float  # as `Spot.distance_to`
    key: tuple[int, int]  # as `Spot.judged`
    is_sure: bool


def matches(x: float, y: float, others: Sequence[Sequence[float]], spots: Sequence[Spot]) -> list[Match]:
    """The tracks that may be the fish at (x, y), nearest first. At most the first is sure.

    `others` are where its neighbours were at that moment. Each keeps the track that is clearly its own, so
    the edit of a fish that a recount has lost does not pass to the next fish in the school.
    """
    distances = {spot: spot.distance_to(x, y) for spot in spots}
    free = dict(distances)
    for other in others:
        away = {spot: spot.distance_to(*other) for spot in free}
        if away and _is_clearly_less(away[own := min(away, key=away.__getitem__)], distances[own]):
            del free[own]
    near = sorted((spot for spot in free if free[spot] <= 1), key=free.__getitem__)
    if not near:
        return []
    rivals = [*(free[spot] for spot in near[1:]), *(near[0].distance_to(*other) for other in others)]
    is_sure = _is_clearly_less(free[near[0]], min(rivals, default=math.inf))
    return [Match(free[spot], spot.judged, is_sure and spot is near[0]) for spot in near]


def _is_clearly_less(distance: float, rival: float) -> bool:
    return CLEARLY * (distance and max(distance, JITTER)) <= rival
