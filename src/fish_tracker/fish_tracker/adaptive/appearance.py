"""The default appearance plugin."""

import math
from collections.abc import Sequence

import numpy as np

from fish_core.frames import Frame
from fish_core.tracks import Sighting
from fish_core.window import Window
from fish_tracker.adaptive.light import relight
from fish_tracker.adaptive.nodes import BLOCK, shrink
from fish_tracker.adaptive.ratio import learn_cells, weigh_cells
from fish_tracker.binning import bin_yuv
from fish_tracker.ellipses import cover
from fish_tracker.grid import Grid
from fish_tracker.settings import CountSettings
from fish_tracker.stages import Evidence, Observation

CELLS = 16_000
FIRST_SAMPLES = 31
SHELTER_MARGIN = 2.5


class AdaptiveAppearance:
    def __init__(self, settings: CountSettings, window: Window) -> None:
        breadth_px = window.region.width * window.region.height / window.length_px
        nodes_per_px = math.sqrt(CELLS / (window.length_px * breadth_px)) / BLOCK
        nodes = max(2, round(breadth_px * nodes_per_px)), max(2, round(window.length_px * nodes_per_px))
        self.grid = Grid(window, nodes[1] * BLOCK, nodes[0] * BLOCK)
        self._unmasked = self.grid.unmasked()
        self._trust = np.empty(nodes, np.float32)
        shrink(self._unmasked, self._trust)
        self._light = np.zeros((3, *nodes), np.float32)
        self._expected = np.empty((3, self.grid.rows, self.grid.columns), np.float32)

    def observe(self, frame: Frame) -> Observation | None:
        cells = np.clip(bin_yuv(frame, self.grid) + 0.5, 0, 255).astype(np.uint8)
        return cells if np.ptp(cells[0]) > 3 else None

    def start(self, observations: Sequence[Observation], rng: np.random.Generator) -> None:
        picks = np.linspace(0, len(observations) - 1, min(len(observations), FIRST_SAMPLES)).round()
        samples = np.stack([observations[int(pick)] for pick in picks])
        self._background = np.median(samples, axis=0).astype(np.float32)
        misfits = np.empty(samples.shape, np.float32)
        for sample, misfit in zip(samples, misfits, strict=True):
            relight(sample, self._background, self._trust, np.zeros_like(self._light), self._expected)
            np.subtract(sample, self._expected, out=misfit)
        misfits.sort(axis=0)
        n = len(misfits) - 1
        low, middle, high = misfits[round(n * 0.2)], misfits[n // 2], misfits[round(n * 0.8)]
        self._background += middle
        self._variance = np.stack(
            [(high - middle)[0] ** 2, (middle - low)[0] ** 2, ((high - low)[1:] ** 2).sum(0) / 4]
        )
        self._variance = np.minimum(self._variance, 25)

    def weigh(self, observation: Observation) -> Evidence:
        relight(observation, self._background, self._trust, self._light, self._expected)
        self._ratio = np.empty_like(self._unmasked)
        weigh_cells(observation, self._expected, self._variance, self._unmasked, self._ratio)
        return Evidence(self._ratio, 1.0)

    def learn(self, observation: Observation, elapsed_s: float, except_under: Sequence[Sighting]) -> None:
        exposed = self._unmasked.copy()
        for fish in except_under:
            cover(exposed, np.array(fish[1:6]), SHELTER_MARGIN + 0.2 * fish.half_depth, -1.0)
        np.maximum(exposed, 0, out=exposed)
        shrink(exposed, self._trust)
        learn_cells(
            observation,
            self._expected,
            self._ratio,
            exposed,
            elapsed_s,
            self._background,
            self._variance,
            self._light,
        )
