"""The paper's observation model: each cell's log-likelihood ratio, from models that are learnt once."""

from collections.abc import Sequence

import numpy as np

from fish_core.frames import Frame
from fish_core.tracks import Sighting
from fish_core.window import Window
from fish_tracker.morais import training
from fish_tracker.morais.mixtures import density
from fish_tracker.morais.responses import FilterBank
from fish_tracker.settings import CountSettings
from fish_tracker.stages import Evidence, Observation

# Uniform terms. They bound the ratio, and make a colour that neither model knows lean toward fish.
BACKGROUND_FLOOR = 1e-9
FOREGROUND_FLOOR = 1e-6
FULL_SCALE = 10.0


class MoraisAppearance:
    def __init__(self, settings: CountSettings, window: Window) -> None:
        self._bank = FilterBank(window)
        self.grid = self._bank.grid
        self._given = training.learn_from_files(
            settings.morais_empty, settings.morais_fish, window, settings.seed
        )

    def observe(self, frame: Frame) -> Observation | None:
        return self._bank.responses(frame)

    def start(self, observations: Sequence[Observation], rng: np.random.Generator) -> None:
        """Whichever model the user gave no frames for is learnt from these, split by subtraction."""
        empty, background, foreground = self._given
        if background is None or foreground is None:
            frames = training.spread_evenly(observations)
            empty = empty or training.Background.of(frames)
            if background is None:
                background = training.learn_background(
                    frames, empty.fish_in(frames, self._bank, margin=True), rng
                )
            if foreground is None:
                foreground = training.learn_foreground(frames[empty.fish_in(frames, self._bank)], rng)
        self._background, self._foreground = background, foreground

    def weigh(self, observation: Observation) -> Evidence:
        as_fish = density(self._foreground, observation) + FOREGROUND_FLOOR
        as_background = density(self._background, observation) + BACKGROUND_FLOOR
        log_ratio = np.log(as_fish / as_background) * self._bank.unmasked
        return Evidence(log_ratio.reshape(self.grid.rows, self.grid.columns), FULL_SCALE)

    def learn(self, observation: Observation, elapsed_s: float, except_under: Sequence[Sighting]) -> None:
        """The paper's models do not adapt."""
