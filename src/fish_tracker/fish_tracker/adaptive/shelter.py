"""Keeps the background from learning a fish, however long it holds still."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fish_core.compiled import kernel
from fish_core.tracks import Sighting
from fish_tracker.adaptive.network import in_fine_cells
from fish_tracker.adaptive.nodes import Floats
from fish_tracker.ellipses import cover

MARGIN_CELLS = 2.0
MARGIN_SHARE = 0.6  # of the half depth: room for fins and shadow
# What has never moved may be a flaw in the background, which a full shelter would keep for ever.
UNMOVED_EXPOSURE = 0.25
PLAIN_HEADING, SURE_DEBRIS = 0.8, 0.02  # unless a close look showed a head and a tail
REMEMBERED_FISH = 512


class Shelter:
    def __init__(self, unmasked: Floats) -> None:
        self._unmasked = unmasked
        self._origins: dict[int, tuple[float, float]] = {}

    def exposed(self, fish_in_view: Sequence[Sighting]) -> Floats:
        """How freely each fine cell may be learnt from, from 0 to 1."""
        exposed = self._unmasked.copy()
        for fish in fish_in_view:
            origin = self._origins.pop(fish.track_id, (fish.x, fish.y))
            moved = math.dist(origin, (fish.x, fish.y)) > fish.half_length / 2
            self._origins[fish.track_id] = (math.inf, math.inf) if moved else origin
            is_fish = moved or (abs(fish.heading) > PLAIN_HEADING and fish.like_debris < SURE_DEBRIS)
            shade = 1.0 if is_fish else fish.support * (1 - UNMOVED_EXPOSURE)
            _shade(exposed, np.array(in_fine_cells(fish[1:6])), shade)
        while len(self._origins) > REMEMBERED_FISH:
            del self._origins[next(iter(self._origins))]
        return np.maximum(exposed, 0, out=exposed)


@kernel
def _shade(exposed: Floats, ellipse: NDArray[np.float64], amount: float) -> None:
    cover(exposed, ellipse, MARGIN_CELLS + MARGIN_SHARE * ellipse[3], -amount)
