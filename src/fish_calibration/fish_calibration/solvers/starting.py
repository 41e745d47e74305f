"""First guesses, by linear algebra alone: where each board was, and how long the lens is."""

from dataclasses import replace

import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.optics.rotations import nearest_rotation
from fish_calibration.solve_settings import SolveSettings
from fish_calibration.solvers.estimate import Estimate
from fish_calibration.solvers.models import middle_of, plain_camera
from fish_calibration.solvers.sightings import Log, Mask, Sightings, medians
from fish_core.arrays import Array

_FOCAL_WIDTHS = (0.28, 0.4, 0.6, 0.9, 1.4, 2.5, 5.0)


def first_guess(alone: Sightings, settings: SolveSettings) -> Estimate:
    """The best of a few lenses. They are fisheyes, since that model stays tame from narrow to very wide."""
    size = alone.sizes[0]
    sound = replace(alone, seen=_sound_corners(alone)[None])
    guesses = [
        located(sound, plain_camera("fisheye", share * size[0], middle_of(size), settings))
        for share in _FOCAL_WIDTHS
    ]
    return min(guesses, key=lambda each: np.log1p(medians(each.distances(alone), alone.seen)).sum())


def located(alone: Sightings, camera: Array) -> Estimate:
    """Each board's pose before one known camera."""
    rays = Camera.from_vector(None, camera).rays(alone.pixels[0])[1].reshape(alone.points.shape)
    usable = alone.seen[0] & np.isfinite(rays[..., 2])
    maps = _linear_maps(alone, np.nan_to_num(rays), usable)
    axes = maps[:, :, :3]
    scales = np.sqrt((axes**2).sum(axis=(1, 2)) / np.where(alone.flat, 2, 3)) + 1e-12
    return Estimate.alone(camera, nearest_rotation(axes), maps[:, :, 3] / scales[:, None])


def right_handed(sightings: Sightings, log: Log) -> Sightings:
    """No rotation fits a solid target whose axes are left-handed."""
    votes = 0.0
    for side in range(len(sightings.sizes)):
        alone = sightings.of_camera(side)
        if not alone.flat.all():
            maps = _linear_maps(alone, _rough_rays(alone), _sound_corners(alone))
            votes += np.sign(np.linalg.det(maps[~alone.flat, :, :3])).sum()
    if votes >= 0:
        return sightings
    log.notes.append("The target's axes are left-handed, so its Z was negated. Lengths are not affected.")
    mirror = np.array([1, 1, -1, 1.0])
    return replace(
        sightings,
        views=[replace(view, points=view.points * mirror[:3]) for view in sightings.views],
        frames=sightings.frames * np.outer(mirror, mirror),
        points=sightings.points * mirror[:3],
    )


def _rough_rays(alone: Sightings) -> Array:
    slopes = (alone.pixels[0] - middle_of(alone.sizes[0])) / alone.sizes[0][0]
    return np.concatenate([slopes, np.ones_like(slopes[..., :1])], axis=-1)


def _sound_corners(alone: Sightings) -> Mask:
    """Those that are near where the rest of their view puts them, whatever the lens."""
    rays, seen = _rough_rays(alone), alone.seen[0]
    middles = np.stack([medians(rays[..., k], seen) for k in range(3)], axis=-1)
    off = np.linalg.norm(rays - middles[:, None], axis=-1)
    sound = seen & (off <= 3 * medians(off, seen)[:, None])
    for _ in range(3):
        maps = _linear_maps(alone, rays, sound)
        mapped = alone.points @ maps[:, :, :3].swapaxes(1, 2) + maps[:, None, :, 3]
        off = np.linalg.norm(np.cross(mapped, rays), axis=-1) / (np.linalg.norm(mapped, axis=-1) + 1e-12)
        sound = seen & (off <= 4 * medians(off, seen)[:, None] + 1e-3)
    return np.asarray(sound)


def _linear_maps(alone: Sightings, rays: Array, used: Mask) -> Array:
    """(views, 3, 4) that take each point (x, y, z, 1) onto its ray, ahead of the camera."""
    count = len(rays)
    reach = np.abs(alone.points).max(axis=(1, 2))[:, None, None]
    points = np.concatenate([alone.points / reach, np.ones_like(rays[..., :1])], axis=-1)
    points[alone.flat, :, 2] = 0
    rays = rays / (np.linalg.norm(rays, axis=-1, keepdims=True) + 1e-12)
    along = (rays[..., None] * points[:, :, None]).reshape(count, -1, 12) * used[..., None]
    moments = (points * used[..., None]).swapaxes(1, 2) @ points
    # The squared distance of a mapped point from its ray is its whole square less that along the ray.
    aside = (
        np.einsum("ij,vkl->vikjl", np.eye(3), moments).reshape(count, 12, 12) - along.swapaxes(1, 2) @ along
    )
    aside[alone.flat] += np.diag(np.arange(12) % 4 == 2)
    maps = np.linalg.solve(aside + 1e-12 * np.eye(12), along.sum(axis=1)[..., None]).reshape(count, 3, 4)
    maps /= np.abs(maps).max(axis=(1, 2), keepdims=True) + 1e-300
    maps[:, :, :3] /= reach
    return maps
