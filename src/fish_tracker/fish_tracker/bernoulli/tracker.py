"""The default tracker plugin."""

import numpy as np

from fish_core.tracks import Sighting
from fish_tracker.bernoulli.candidates import votes_of_blobs
from fish_tracker.bernoulli.filter import advance
from fish_tracker.bernoulli.particles import PARTICLES
from fish_tracker.bernoulli.state import FISH, NOBODY
from fish_tracker.grid import Grid
from fish_tracker.settings import CountSettings
from fish_tracker.stages import Evidence

MOST_FISH = 128


class BernoulliTracker:
    def __init__(self, settings: CountSettings, grid: Grid, rng: np.random.Generator) -> None:
        self._rng, self._max_gap_s = rng, settings.max_gap_s
        self._shoal = np.zeros(MOST_FISH, FISH)
        self._abstentions = np.zeros((6, grid.rows, grid.columns), np.float32)
        self._last_id = 0

    def update(self, evidence: Evidence, elapsed_s: float) -> list[Sighting]:
        shoal, votes = self._shoal, evidence.votes
        if evidence.log_ratio.max() <= 0 and not shoal["alive"].any():
            return []
        if votes is None:
            votes = votes_of_blobs(evidence.log_ratio) if evidence.log_ratio.max() > 0 else self._abstentions
        noise = self._rng.standard_normal((PARTICLES // 2, 5))
        advance(shoal, evidence.log_ratio, evidence.full_scale, votes, elapsed_s, self._max_gap_s, noise)

        seen = np.flatnonzero(shoal["alive"] * (shoal["candidate"] != NOBODY))
        for index in seen[shoal["track_id"][seen] == 0]:
            shoal["track_id"][index] = self._last_id = self._last_id + 1
        fish = shoal[seen]
        values = np.column_stack([fish["ellipse"], fish["velocity"], fish["support"]]).tolist()
        return [Sighting(key, *row) for key, row in zip(fish["track_id"].tolist(), values, strict=True)]
