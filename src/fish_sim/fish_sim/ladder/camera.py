"""What changing light and the camera do to the painted scene."""

import math

import cv2
import numpy as np

from fish_core.frames import Image
from fish_sim.ladder.scenery import Scenery
from fish_sim.textures import smooth_noise

RIPPLE_SIZE = (64, 48)
STEP_EVERY_S = 9.0
SETTLING_S = 0.4
NOISE_SLACK = 1 << 16


class Camera:
    def __init__(self, scenery: Scenery, size: tuple[int, int], rng: np.random.Generator) -> None:
        self._scenery, self._rng = scenery, rng
        self._ripples = np.array([smooth_noise(rng, RIPPLE_SIZE, (10, 6)) for _ in range(6)])
        self._ripple_rates = rng.uniform(1, 6, len(self._ripples))
        self._steps = rng.uniform(-1, 1, 101)
        self._gain, self._last_s = 1.0, -math.inf
        # Each frame's noise is a random stretch of one long run: far cheaper than drawing it afresh.
        run = rng.standard_normal(size[0] * size[1] * 3 + NOISE_SLACK, np.float32) * scenery.noise
        self._noise = np.clip(np.rint(run), -127, 127).astype(np.int8)

    def expose(self, canvas: Image, time_s: float, covered: float) -> Image:
        """`covered` is the share of the picture that fish fill, which automatic exposure answers."""
        scenery = self._scenery
        if scenery.infrared:
            canvas = np.asarray(cv2.cvtColor(canvas, cv2.COLOR_BGR2GRAY), np.uint8)
        if scenery.ripple or scenery.exposure_shifts:
            light = self._light(time_s, covered, canvas)
            canvas = np.asarray(cv2.multiply(canvas, light, scale=1 / 128), np.uint8)
        start = self._rng.integers(NOISE_SLACK)
        noise = self._noise[start : start + canvas.size].reshape(canvas.shape)
        return np.asarray(cv2.add(canvas, noise, dtype=cv2.CV_8U), np.uint8)

    def _light(self, time_s: float, covered: float, canvas: Image) -> Image:
        """A factor for each value of the canvas, in which 128 is 1."""
        step = self._steps[int(time_s / STEP_EVERY_S + 0.5) % len(self._steps)]
        wanted = math.exp(self._scenery.exposure_shifts * (step + 0.5 * math.sin(time_s / 3.7) + 6 * covered))
        self._gain += (wanted - self._gain) * (1 - math.exp((self._last_s - time_s) / SETTLING_S))
        self._last_s = time_s
        swell = np.sin(self._ripple_rates * (time_s + 10)) / math.sqrt(len(self._ripples) / 2)
        ripple = np.exp(self._scenery.ripple * np.tensordot(swell, self._ripples, 1))
        coarse = np.clip(np.rint(128 * self._gain * ripple), 0, 255).astype(np.uint8)
        light = cv2.resize(coarse, (canvas.shape[1], canvas.shape[0]))
        return np.asarray(light if canvas.ndim == 2 else cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), np.uint8)


def burn_clock(picture: Image, time_s: float) -> None:
    """In the top left corner, within a quarter of the width and 0.04 widths of the top."""
    minutes, seconds = divmod(int(time_s), 60)
    text, width = f"CAM1 {minutes // 60 % 24:02d}:{minutes % 60:02d}:{seconds:02d}", picture.shape[1]
    picture[: round(0.04 * width), : width // 4] //= 3
    origin, thickness = (width // 200, round(0.03 * width)), max(1, width // 500)
    cv2.putText(
        picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, width / 1100, (255,) * 3, thickness, cv2.LINE_AA
    )
