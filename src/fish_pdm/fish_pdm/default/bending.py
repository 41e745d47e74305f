"""The ways in which a swimming spine bends: a few modes of its heading, which keep its length."""

import numpy as np

from fish_core.arrays import Array

STEPS_PER_LENGTH = 20
NODES = 25  # the last few carry the tail's tips, beyond the fork
MIDDLE = STEPS_PER_LENGTH // 2
MODES = 4


def _modes() -> Array:
    """The principal components of a steady turn plus a wave about a body long that grows toward the tail."""
    along = (np.arange(NODES) / STEPS_PER_LENGTH).clip(max=1)
    apart = along[:, None] - along
    swing = 0.07 + 0.3 * along**2
    covariance = np.outer(swing, swing) * np.cos(2 * np.pi * apart) * np.exp(-((apart / 0.9) ** 2))
    covariance += 0.22**2 * np.outer(along, along)
    # The mean heading belongs to the pose.
    on_body = np.arange(NODES) <= STEPS_PER_LENGTH
    centring = np.eye(NODES) - on_body / on_body.sum()
    variances, vectors = np.linalg.eigh(centring @ covariance @ centring.T)
    return np.ascontiguousarray((vectors * np.sqrt(variances.clip(0)))[:, : -MODES - 1 : -1].T)


HEADINGS = _modes()  # (MODES, NODES) radians, each one standard deviation
