"""Finds fish that never moved while the first background was learnt, and so are part of it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_core.tracks import Sighting
from fish_tracker.adaptive.network import in_fine_cells, look_closely, weigh_change
from fish_tracker.adaptive.nodes import Floats
from fish_tracker.ellipses import cover

UNKNOWN_WALL = (35, 35)  # the network has learnt to take the picture, so blurred, for a background
PLAIN_LOG_ODDS = 2.5
SURE = 0.05  # the most chance of its being no fish
MOST_LOOKS = 4
MARGIN_CELLS, MARGIN_SHARE = 2.0, 0.6


def still_fish(usual: Floats, unmasked: Floats) -> NDArray[np.bool_]:
    """The cells that they cover."""
    picture = np.clip(usual + 0.5, 0, 255).astype(np.uint8)
    wall = np.array([cv2.blur(cv2.blur(plane, UNKNOWN_WALL), UNKNOWN_WALL) for plane in usual])
    log_odds, votes = weigh_change(picture, wall)
    log_odds *= unmasked[::2, ::2]
    covered = np.zeros_like(unmasked)
    for _ in range(MOST_LOOKS):
        row, column = np.unravel_index(log_odds.argmax(), log_odds.shape)
        if log_odds[row, column] < PLAIN_LOG_ODDS:
            break
        ellipse = votes[:5, row, column].astype(np.float64)
        cover(log_odds, ellipse, MARGIN_CELLS, -99.0)
        x, y, half_length, half_depth, angle = ellipse
        look = look_closely(picture, wall, Sighting(0, x, y, half_length, half_depth, angle, 0, 0, 1))
        if look.like_debris + look.like_animal + look.like_snake < SURE:
            fine = np.array(in_fine_cells(ellipse.tolist()))
            cover(covered, fine, MARGIN_CELLS + MARGIN_SHARE * fine[3], 1.0)
    return covered > 0
