"""The default tracker plugin."""

import numpy as np

from fish_core.tracks import Sighting
from fish_tracker.bernoulli.candidates import as_candidates, gather, votes_of_blobs
from fish_tracker.bernoulli.filter import advance
from fish_tracker.bernoulli.particles import PARTICLES
from fish_tracker.bernoulli.state import FISH, NOBODY, Owners, Records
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
        shoal = self._shoal
        if evidence.log_ratio.max() <= 0 and not shoal["alive"].any():
            return []
        noise = self._rng.standard_normal((PARTICLES // 2, 5))
        found = self._candidates(evidence)
        advance(shoal, evidence.log_ratio, evidence.full_scale, *found, elapsed_s, self._max_gap_s, noise)

        seen = np.flatnonzero(shoal["alive"] * (shoal["candidate"] != NOBODY))
        for index in seen[shoal["track_id"][seen] == 0]:
            shoal["track_id"][index] = self._last_id = self._last_id + 1
        fish = shoal[seen]
        values = np.column_stack([fish["ellipse"], fish["velocity"], fish["support"]]).tolist()
        return [Sighting(key, *row) for key, row in zip(fish["track_id"].tolist(), values, strict=True)]

    def _candidates(self, evidence: Evidence) -> tuple[Records, Owners]:
        if evidence.parted is not None:
            return as_candidates(evidence.parted.fish), evidence.parted.owners
        votes, owners = evidence.votes, np.empty(evidence.log_ratio.shape, np.int16)
        if votes is None:
            votes = votes_of_blobs(evidence.log_ratio) if evidence.log_ratio.max() > 0 else self._abstentions
        return gather(evidence.log_ratio, votes, owners), owners
