"""The default tracker plugin."""

import numpy as np

from fish_core.tracks import Sighting
from fish_tracker.bernoulli.filter import advance
from fish_tracker.bernoulli.state import FISH
from fish_tracker.grid import Grid
from fish_tracker.settings import CountSettings
from fish_tracker.stages import Evidence

MOST_FISH = 96
NOISE_ROWS = 4096
CONFIRMED_LOG_ODDS = 0.5
SEEN_FILL = 0.4


class BernoulliTracker:
    def __init__(self, settings: CountSettings, grid: Grid, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = rng.standard_normal((NOISE_ROWS, 5))
        self._shoal = np.zeros(MOST_FISH, FISH)
        self._last_id = 0

    def update(self, evidence: Evidence, elapsed_s: float) -> list[Sighting]:
        ratio = np.clip(evidence.log_ratio / np.float32(evidence.full_scale), -1, 1)
        advance(self._shoal, ratio, elapsed_s, self._noise, int(self._rng.random() * NOISE_ROWS))
        sightings = []
        for index in np.flatnonzero(self._shoal["alive"]):
            fish = self._shoal[index]
            if not fish["track_id"] and fish["log_odds"] > CONFIRMED_LOG_ODDS:
                fish["track_id"] = self._last_id = self._last_id + 1
            if fish["track_id"] and fish["fill"] > SEEN_FILL:
                sightings.append(
                    Sighting(
                        int(fish["track_id"]),
                        *fish["ellipse"].tolist(),
                        *fish["velocity"].tolist(),
                        float(fish["support"]),
                    )
                )
        return sightings
