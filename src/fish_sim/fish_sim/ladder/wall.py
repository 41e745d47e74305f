"""The back wall of the channel, under its steady light."""

import cv2
import numpy as np

from fish_core.frames import Image
from fish_sim.ladder.scenery import Scenery
from fish_sim.textures import Plane, as_plane, smooth_noise, soften


def paint_wall(scenery: Scenery, size: tuple[int, int], rng: np.random.Generator) -> Image:
    width, height = size
    x, y = np.linspace(0, 1, width)[None], np.linspace(0, 1, height)[:, None]
    lamp_x, lamp_y = rng.uniform(0.05, 0.95, 2)
    light = 0.4 * smooth_noise(rng, size, (4, 3)) + 0.8 - 4 * ((x - 0.5) ** 2 + (y - 0.45) ** 2)
    light = light + 1.2 * np.exp(-((x - lamp_x) ** 2 + (y - lamp_y) ** 2) / rng.uniform(0.005, 0.08)) - 0.3
    grain = sum(
        weight * smooth_noise(rng, size, knots)
        for weight, knots in ((0.7, (12, 9)), (0.4, (60, 5)), (0.4, (48, 36)), (0.4, (200, 150)))
    )
    brightness = np.exp(scenery.unevenness * light + scenery.texture * grain) * _fittings(size, rng)
    tint = 1 + 0.5 * scenery.texture * np.dstack([smooth_noise(rng, size, (5, 4)) for _ in range(3)])
    return np.asarray(np.clip(brightness[..., None] * tint * scenery.wall, 0, 255), np.uint8)


def _fittings(size: tuple[int, int], rng: np.random.Generator) -> Plane:
    """A floor, a frame's edge, a seam and rows of bolts, as a factor on the wall's brightness."""
    width, height = size
    shade = np.ones((height, width), np.float32)
    floor = np.array([(0, rng.uniform(0.86, 0.97)), (1, rng.uniform(0.86, 0.97)), (1, 1), (0, 1)]) * size
    cv2.fillConvexPoly(shade, floor.astype(np.int32), (rng.uniform(0.55, 0.9),))
    seam = int(rng.uniform(0.1, 0.9) * width)
    shade[:, seam : seam + max(1, width // 200)] *= rng.uniform(0.7, 1)
    shade[:, :: rng.choice((-1, 1))][:, : int(rng.uniform(0, 0.04) * width)] *= 0.35
    for y in np.linspace(0.12, 0.8, rng.integers(0, 4)):
        for x in np.arange(rng.uniform(0.04, 0.15), 1, 0.2):
            cv2.circle(shade, (int(x * width), int(y * height)), max(1, width // 140), (0.6,), -1)
    return soften(as_plane(shade), width / 500)
