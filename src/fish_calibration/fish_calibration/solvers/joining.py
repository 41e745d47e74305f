"""Joins two cameras that were fitted apart, putting right the views whose corners they count differently."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fish_calibration.optics.rotations import nearest_rotation
from fish_calibration.solvers.estimate import Estimate
from fish_calibration.solvers.sightings import Log, Mask, Sightings
from fish_calibration.views import listed
from fish_core.arrays import Array

# The rotations that take a square board onto itself. Those that turn it over count it in mirrored order.
_SYMMETRIES = np.array(
    [
        np.diag([x, y, x * y]) @ swap
        for swap in (np.eye(3), np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]))
        for x, y in ((1, 1), (-1, -1), (1, -1), (-1, 1))
    ]
)
_AGREEMENT = 0.3  # radians, plus shift over range
_PROPOSERS = 24


def joined(sightings: Sightings, apart: Sequence[Estimate], log: Log) -> tuple[Sightings, Estimate]:
    """`apart` holds a pose for each view that its camera saw."""
    if len(apart) == 1:
        return sightings, apart[0]
    shown = sightings.shown
    both = np.asarray(shown.all(axis=0))
    if not both.any():
        raise sightings.refusal("No view shows the board to both cameras")
    left, right = (each.only(both[seen]) for each, seen in zip(apart, shown, strict=True))
    rotation, translation, orders = _consensus(left, right, sightings.flat[both])
    rotations, positions = np.empty((len(both), 3, 3)), np.empty((len(both), 3))
    rotations[shown[1]] = rotation.T @ apart[1].rotations
    positions[shown[1]] = (apart[1].positions - translation) @ rotation
    rotations[shown[0]], positions[shown[0]] = apart[0].rotations, apart[0].positions
    cameras = np.concatenate([each.cameras for each in apart])
    estimate = Estimate(cameras, rotations, positions, rotation, translation, apart[0].board)
    return _reordered(sightings, dict(zip(np.flatnonzero(both).tolist(), orders, strict=True)), log), estimate


def _consensus(left: Estimate, right: Estimate, flat: Mask) -> tuple[Array, Array, list[int]]:
    """Each view proposes a rig for each symmetry. Only the true rig is proposed by all of them."""
    rotations = right.rotations[:, None] @ _SYMMETRIES @ left.rotations.swapaxes(1, 2)[:, None]
    translations = right.positions[:, None] - (rotations @ left.positions[:, None, :, None])[..., 0]
    some = slice(None, None, -(-len(flat) // _PROPOSERS))
    turns, shifts = rotations[some].reshape(-1, 3, 3), translations[some].reshape(-1, 3)
    cosines = (np.einsum("pij,vsij->pvs", turns, rotations) - 1) / 2
    missed = left.positions @ turns.swapaxes(1, 2) + shifts[:, None] - right.positions
    costs = np.arccos(np.clip(cosines, -1, 1))
    costs += (np.linalg.norm(missed, axis=2) / np.linalg.norm(right.positions, axis=1))[..., None]
    costs[:, :, 1:] += np.where(flat, 0.02, np.inf)[:, None]  # in a tie, the order given stands
    best = costs[np.minimum(costs.min(axis=2), _AGREEMENT).sum(axis=1).argmin()]
    orders, least = best.argmin(axis=1), best.min(axis=1)
    core = np.flatnonzero(least <= np.median(least))
    rotation = nearest_rotation(rotations[core, orders[core]].mean(axis=0))
    translation = np.median(right.positions[core] - left.positions[core] @ rotation.T, axis=0)
    return rotation, translation, np.where(least < 3 * _AGREEMENT, orders, 0).tolist()


def _reordered(sightings: Sightings, orders: dict[int, int], log: Log) -> Sightings:
    pixels, seen, motion = sightings.pixels.copy(), sightings.seen.copy(), sightings.motion.copy()
    names = []
    for v, order in orders.items():
        if not order:
            continue
        points = sightings.points[v, : len(sightings.views[v].points)]
        apart = np.linalg.norm((points @ _SYMMETRIES[order].T)[:, None] - points, axis=2)
        source, matched = apart.argmin(axis=1), apart.min(axis=1) < 1e-3 * np.abs(points).max()
        if matched.mean() > 0.8:
            pixels[1, v, : len(points)] = pixels[1, v, source]
            seen[1, v, : len(points)] = seen[1, v, source] & matched
            motion[v, : len(points)] = motion[v, source]
            names.append(sightings.views[v].name)
    if names:
        log.notes.append(
            f"The cameras counted the corners in different orders in {listed(names)}: reordered."
        )
    return replace(sightings, pixels=pixels, seen=seen, motion=motion)
