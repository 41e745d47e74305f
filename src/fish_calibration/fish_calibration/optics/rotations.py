"""Rotations, any number at once."""

import numpy as np

from fish_core.arrays import Array


def cross_matrix(vectors: Array) -> Array:
    """(..., 3, 3), such that cross_matrix(a) @ b is a x b."""
    matrix = np.zeros((*vectors.shape, 3))
    matrix[..., (2, 0, 1), (1, 2, 0)] = vectors
    matrix[..., (1, 2, 0), (2, 0, 1)] = -vectors
    return matrix


def rotation_of(turns: Array) -> Array:
    """From rotation vectors (..., 3)."""
    cross = cross_matrix(turns)
    half_turns = np.sqrt((turns * turns).sum(-1))[..., None, None] / np.pi
    rotation: Array = (
        np.eye(3) + np.sinc(half_turns) * cross + np.sinc(half_turns / 2) ** 2 / 2 * cross @ cross
    )
    return rotation


def nearest_rotation(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    rotation: Array = left @ right
    return rotation
