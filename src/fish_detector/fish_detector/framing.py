"""The patch in which a fish is traced: its snout at the left and its back on top, at a fixed size."""

import numpy as np

from fish_core.arrays import Array

SIZE = (192, 96)
LENGTH_PX = 148


def framing(snout: Array, fork: Array, back: Array) -> Array:
    """From the patch's pixels to the frame's. `back` is any direction on the side of the fish's back."""
    along = (fork - snout) / LENGTH_PX
    down = np.array([-along[1], along[0]])
    if down @ back > 0:
        down = -down
    corner = snout - along * (SIZE[0] - LENGTH_PX - 6) / 2 - down * (SIZE[1] - 1) / 2
    return np.stack([along, down, corner], 1)


def outline_normals(outline: Array) -> Array:
    """Unit vectors across a closed outline (..., points, 2), from each point's two neighbours."""
    along = np.roll(outline, -1, -2) - np.roll(outline, 1, -2)
    return np.asarray(along[..., ::-1] * (1, -1) / (np.linalg.norm(along, axis=-1, keepdims=True) + 1e-9))
