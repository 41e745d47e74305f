"""Candidates for a grid's circles: dark ellipses."""

import cv2
import numpy as np

from fish_calibration.boards.lattice import Candidates
from fish_calibration.boards.pictures import noise_of, smoothed
from fish_core.arrays import Array
from fish_core.frames import Image

SURROUND_PX = 41  # a larger circle is found in a smaller picture
DARKER_BY = 2.0
MIN_AREA_PX, MAX_CANDIDATES, MAX_SEEDS = 4, 4000, 200


def blobs(picture: Image) -> Candidates:
    """Darkest first. A trait is the area, so that a speck is not taken for a circle."""
    plane = smoothed(picture, 0.9)
    depth = cv2.blur(plane, (SURROUND_PX, SURROUND_PX)) - plane
    outlines, _ = cv2.findContours(
        (depth > max(DARKER_BY, 3 * noise_of(plane))).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    rows = [
        [moments[name] for name in ("m00", "m10", "m01", "mu20", "mu11", "mu11", "mu02")]
        for outline in outlines
        if 6 <= len(outline) <= 4 * SURROUND_PX and (moments := cv2.moments(outline))["m00"] >= MIN_AREA_PX
    ]
    table = np.array(rows).reshape(-1, 7)
    areas, pixels = table[:, 0], table[:, 1:3] / table[:, :1]
    spreads = (table[:, 3:] / table[:, :1]).reshape(-1, 2, 2)
    darkness = depth[tuple(pixels.round().astype(int).T[::-1])]
    # No shape of a given spread has as much area as an ellipse; a square has 95.5% of it.
    is_round = areas > 0.93 * 4 * np.pi * np.sqrt(np.linalg.det(spreads))
    order = np.argsort(-darkness)
    order = order[is_round[order] & (darkness[order] > DARKER_BY)][:MAX_CANDIDATES]
    areas, pixels = areas[order], pixels[order]
    traits = np.column_stack([areas, np.zeros_like(areas)])
    return Candidates(pixels, traits, 1.0, _steps_to_neighbours(pixels, areas, spreads[order]))


def _steps_to_neighbours(pixels: Array, areas: Array, spreads: Array) -> Array:
    """An ellipse's shape undoes the board's tilt, and then its two nearest neighbours are at right angles."""
    steps, seeds = np.zeros((len(pixels), 2, 2)), np.arange(min(len(pixels), MAX_SEEDS))
    if len(pixels) < 9:
        return steps
    offsets = pixels - pixels[seeds, None]
    level = offsets @ np.linalg.cholesky(np.linalg.inv(spreads[seeds]))
    distances = np.linalg.norm(level, axis=2)
    distances[(distances < 3) | (np.abs(np.log(areas / areas[seeds, None])) > 0.7)] = 1e9
    first = distances.argmin(axis=1)
    nearest = distances[seeds, first]
    cosines = np.einsum("sni,si->sn", level, level[seeds, first]) / distances / nearest[:, None]
    distances[np.abs(cosines) > 0.45] = 1e9
    second = distances.argmin(axis=1)
    sure = distances[seeds, second] < np.minimum(1.4 * nearest, 40)
    steps[seeds[sure]] = np.stack([offsets[seeds, first], offsets[seeds, second]], axis=1)[sure]
    return steps
