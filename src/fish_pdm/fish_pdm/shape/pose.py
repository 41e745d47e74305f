"""The paper's direct normalisation: a shape's centre, principal axes and r.m.s. radius are its pose."""

from typing import NamedTuple

import numpy as np

from fish_core.arrays import Array
from fish_core.landmarks import BACK, BELLY, FORK, SNOUT

# A fish's forward, left and back axes as it swims to the right, upright and side-on to a camera.
SIDE_ON = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
ABOUT_TURN = np.diag([-1.0, -1, 1])


class Placed(NamedTuple):
    """`landmarks = scale * shape @ axes.T + centre`."""

    shape: Array
    centre: Array
    axes: Array
    scale: float


def normalise(landmarks: Array) -> Placed:
    centre = landmarks.mean(axis=0)
    centred = landmarks - centre
    principal = np.linalg.svd(centred, full_matrices=False)[2]
    # Named by anatomy and not by rank: a fish can be deeper than it is long, or more bent than it is deep.
    forward = _nearest(principal, landmarks[SNOUT] - landmarks[FORK])
    others = principal[np.abs(principal @ forward) < 0.5]
    back = _nearest(others, (landmarks[BACK] - landmarks[BELLY]).sum(axis=0))
    axes = np.column_stack([forward, np.cross(back, forward), back])
    scale = float(np.sqrt((centred**2).sum(axis=1).mean()))
    return Placed(centred @ axes / scale, centre, axes, scale)


def pose_of(placed: Placed) -> Array:
    """The seven parameters in a camera's frame. Angles are from side-on, whichever way the fish swims."""
    level = SIDE_ON if placed.axes[0, 0] >= 0 else SIDE_ON @ ABOUT_TURN
    turn = level.T @ placed.axes
    roll, yaw = np.arctan2(turn[2, 1], turn[2, 2]), np.arctan2(turn[1, 0], turn[0, 0])
    return np.array([*placed.centre, roll, -np.arcsin(np.clip(turn[2, 0], -1, 1)), yaw, placed.scale])


def _nearest(axes: Array, direction: Array) -> Array:
    along = axes @ direction
    best = np.abs(along).argmax()
    return np.asarray(np.copysign(1, along[best]) * axes[best])
