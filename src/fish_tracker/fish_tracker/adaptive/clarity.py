"""Whether a fish would show. Murk, a fouled window and failing light all drain the picture of contrast."""

import math
from collections import deque
from statistics import median

import cv2
import numpy as np

from fish_core.frames import Image
from fish_tracker.adaptive.nodes import Floats

EVERY_S, AMPLY_CLEAR_EVERY_S = 0.4, 2.0
DIM = 2.4  # times the least contrast: between the two, other signs decide
FADED = 0.3  # of the contrast that this window has had,
REMEMBERED_S = 3600.0  # which is forgotten over this long
FISH_LOG_ODDS, FISH_CELLS = 1.5, 6
FISH_VIEWS, FEWEST_VIEWS, VIEWS_KEPT_S = 15, 3, 120.0
PLAIN_FISH, FAINT_FISH = 9.5, 6.0  # grey levels from the wall
# In a dim picture, the change from the background is stretched toward what the network knows best.
MOST_GAIN, USUAL_FISH, MOST_NOISE = 3.0, 25.0, 2.0


class Clarity:
    def __init__(self, least_contrast: float, inner: Image) -> None:
        """`inner` marks the cells to judge by: a frame or a clock stays sharp in any water."""
        self.is_clear, self._gain = True, 1.0
        self._least, self._inner = least_contrast, cv2.erode(inner, np.ones((13, 13), np.uint8)) > 0
        self._now_s, self._judged_s, self._best = 0.0, -EVERY_S, 0.0
        self._every_s = EVERY_S
        self._fish: deque[tuple[float, float]] = deque(maxlen=FISH_VIEWS)

    def wait(self, elapsed_s: float) -> None:
        self._now_s += elapsed_s

    def stretched(self, picture: Image, wall: Floats) -> tuple[Image, Floats]:
        if self._gain == 1:
            return picture, wall
        return np.clip(wall + self._gain * (picture - wall) + 0.5, 0, 255).astype(np.uint8), wall

    def judge(self, luma: Image, wall: Floats, log_odds: Floats) -> None:
        elapsed_s = self._now_s - self._judged_s
        if elapsed_s < self._every_s or not self._inner.any():
            return
        self._judged_s = self._now_s
        detail = cv2.absdiff(cv2.blur(wall, (3, 3)), cv2.blur(wall, (13, 13)))[self._inner]
        contrast = float(np.partition(detail, len(detail) * 9 // 10)[len(detail) * 9 // 10])
        self._best = max(contrast, self._best * math.exp(-elapsed_s / REMEMBERED_S))
        self.is_clear, self._gain = True, 1.0
        if contrast >= DIM * self._least:
            self._every_s = AMPLY_CLEAR_EVERY_S
            return
        self._every_s = EVERY_S
        change = np.abs(luma - wall)
        fish = self._fish_contrast(change[::2, ::2][log_odds > FISH_LOG_ODDS])
        has_faded = contrast < max(self._least, FADED * self._best)
        self.is_clear = fish >= PLAIN_FISH or not (has_faded or fish < FAINT_FISH)
        wanted = DIM * self._least / (contrast + 1e-3) if math.isnan(fish) else USUAL_FISH / fish
        self._gain = max(
            1.0, min(MOST_GAIN, wanted, MOST_NOISE / (float(np.median(change[::3, ::3])) + 1e-3))
        )

    def _fish_contrast(self, in_view: Floats) -> float:
        """That of the fish seen of late, or NaN if there were too few."""
        if len(in_view) >= FISH_CELLS:
            self._fish.append((self._now_s, float(in_view.mean()) + 1e-3))
        recent = [levels for seen_s, levels in self._fish if self._now_s - seen_s < VIEWS_KEPT_S]
        return median(recent) if len(recent) >= FEWEST_VIEWS else math.nan
