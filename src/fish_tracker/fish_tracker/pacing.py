"""While every fish in view is known and slow, fewer looks tell as much."""

import math
from collections.abc import Sequence

from fish_core.tracks import Sighting

KNOWN_S = 0.3  # a fish's speed is known once it has been followed for this long
MOST_SHIFT = 0.5  # half lengths between looks
LONGEST_WAIT_S = 0.17
DEBRIS = 0.7  # what looks so much like debris is not hurried for


class Pacing:
    def __init__(self, look_s: float) -> None:
        self._longest_s = min(LONGEST_WAIT_S, 3 * look_s)  # one who asks for more looks expects faster fish
        self.wait_s = 0.0  # the next look may be put off until this long after the last
        self._followed_s: dict[int, float] = {}

    def note(self, in_view: Sequence[Sighting], elapsed_s: float) -> None:
        self._followed_s = {
            fish.track_id: self._followed_s.get(fish.track_id, -elapsed_s) + elapsed_s for fish in in_view
        }
        self.wait_s = min(map(self._wait_for, in_view), default=0.0)

    def _wait_for(self, fish: Sighting) -> float:
        if fish.like_debris > DEBRIS:
            return self._longest_s
        if self._followed_s[fish.track_id] < KNOWN_S:
            return 0.0
        return min(self._longest_s, MOST_SHIFT * fish.half_length / (math.hypot(fish.vx, fish.vy) + 1e-9))
