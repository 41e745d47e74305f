"""Takes the fins off a back or a belly."""

import numpy as np

from fish_core.arrays import Array

STALK_AFTER = 0.8  # fins lie ahead of the narrowest place behind this
POWERS = np.array([0.5, 1, 2, 3])  # the first rounds the snout
FIN_WEIGHT = 0.01  # of a point outside the curve, against one inside
SLACK = 0.012  # standard lengths: what stands no further out than this is body


def shaved(along: Array, heights: Array) -> Array:
    """Heights above the line from snout to tail base, at shares of it, in standard lengths.

    Fins only ever add to a body, so the body is a smooth curve that hugs the outline from inside. A long fin
    with no notch at either end cannot be told from the body, and part of it stays.
    """
    stalk = np.where(along > STALK_AFTER, heights, np.inf).argmin()
    along, outline = along[: stalk + 1], heights[: stalk + 1]
    basis = along[:, None] ** POWERS
    weights = np.ones_like(outline)
    for _ in range(20):
        curve = basis @ np.linalg.solve(basis.T * weights @ basis, basis.T * weights @ outline)
        curve = np.maximum(curve, heights[stalk])
        weights = np.where(outline > curve + SLACK / 2, FIN_WEIGHT, 1)
    return np.append(np.where(outline > curve + SLACK, curve, outline), heights[stalk + 1 :])
