"""Everything that is solved for, the pixels that it predicts, and their derivatives."""

from dataclasses import dataclass, replace

import numpy as np

from fish_calibration.camera import rows_of
from fish_calibration.optics import layout
from fish_calibration.optics.projection import NOT_WANTED, project
from fish_calibration.optics.rotations import rotation_of
from fish_calibration.solvers.sightings import Mask, Sightings
from fish_core.arrays import Array

# The parameters that all views share are the rig's, the board's faults and a delay. Each view adds its pose.
BOW = layout.RIG_PARAMETERS  # along x, along y, and a twist
STRETCH = BOW + 3  # of x against y, and a shear
DELAY = STRETCH + 2
SHARED = DELAY + 1
LOST_PX = 1e4  # the residual of a corner that cannot be projected


@dataclass(frozen=True, eq=False)
class Estimate:
    cameras: Array  # (cameras, layout.LENGTH)
    rotations: Array  # (views, 3, 3), from the board to the left camera
    positions: Array  # (views, 3)
    rotation: Array  # from the left camera to the right
    translation: Array
    board: Array  # how far it bows and is stretched
    modes: Array | None = None  # (views, N, 3, len(board)): how each of those moves the corners
    delay: float = 0.0  # how much later than the left camera the right one exposes

    @classmethod
    def alone(cls, camera: Array, rotations: Array, positions: Array) -> "Estimate":
        return cls(camera[None], rotations, positions, np.eye(3), np.zeros(3), np.zeros(DELAY - BOW))

    @property
    def shared(self) -> Array:
        vector = np.zeros(SHARED)
        vector[: len(self.cameras) * layout.PARAMETERS] = self.cameras[:, : layout.PARAMETERS].ravel()
        vector[layout.SHIFT :] = *self.translation, *self.board, self.delay
        return vector

    def only(self, views: Mask) -> "Estimate":
        modes = None if self.modes is None else self.modes[views]
        return replace(self, rotations=self.rotations[views], positions=self.positions[views], modes=modes)

    def moved(self, shared: Array, poses: Array) -> "Estimate":
        cameras = self.cameras.copy()
        cameras[:, : layout.PARAMETERS] += shared[: layout.TURN].reshape(2, -1)[: len(cameras)]
        turns = rotation_of(np.vstack([poses[:, :3], shared[layout.TURN : layout.SHIFT]]))
        return Estimate(
            cameras,
            turns[:-1] @ self.rotations,
            self.positions + poses[:, 3:],
            turns[-1] @ self.rotation,
            self.translation + shared[layout.SHIFT : BOW],
            self.board + shared[BOW:DELAY],
            self.modes,
            self.delay + shared[DELAY],
        )

    def residuals(self, sightings: Sightings) -> Array:
        """Seen less projected (cameras, views, N, 2); 0 where not seen."""
        points = self._arms(sightings) + self.positions[:, None]
        pixels = np.empty(sightings.pixels.shape)
        for side, camera in enumerate(self.cameras):
            there = points @ self.rotation.T + self.translation if side else points
            project(camera, rows_of(there, 3), pixels[side].reshape(-1, 2), NOT_WANTED, NOT_WANTED)
        pixels[1:] += self.delay * sightings.motion
        residuals = sightings.pixels - pixels
        residuals[~np.isfinite(residuals)] = LOST_PX
        return residuals * sightings.seen[..., None]

    def distances(self, sightings: Sightings) -> Array:
        return distances_of(self.residuals(sightings))

    def products(self, sightings: Sightings, residuals: Array, weights: Array, columns: Mask) -> Array:
        """For each view, M'M. M's columns are the chosen shared derivatives, the pose's, and the residual."""
        views, count, _ = sightings.points.shape
        arms = self._arms(sightings)
        places, size = np.cumsum(columns) - 1, columns.sum() + 7
        products = np.zeros((views, size, size))
        for side, camera in enumerate(self.cameras):
            points = arms + self.positions[:, None]
            there = points @ self.rotation.T + self.translation if side else points
            by_point, by_camera = (np.zeros((views * count, 2, n)) for n in (3, layout.PARAMETERS))
            project(camera, rows_of(there, 3), np.empty((views * count, 2)), by_point, by_camera)
            by_point = by_point.reshape(views, count, 2, 3)
            own = np.flatnonzero(columns[side * layout.PARAMETERS :][: layout.PARAMETERS])
            blocks = [by_camera.reshape(views, count, 2, -1)[..., own]]
            index = [places[own + side * layout.PARAMETERS]]
            if side:
                blocks += [_cross(there - self.translation, by_point), by_point, sightings.motion[..., None]]
                index += [places[layout.TURN : BOW], places[DELAY:]]
                by_point = (by_point.reshape(-1, 3) @ self.rotation).reshape(by_point.shape)
            if self.modes is not None and columns[BOW:DELAY].any():
                on_board = (by_point.reshape(views, -1, 3) @ self.rotations).reshape(by_point.shape)
                blocks.append((on_board @ self.modes)[..., columns[BOW:DELAY]])
                index.append(places[BOW:DELAY][columns[BOW:DELAY]])
            rows = np.concatenate([*blocks, _cross(arms, by_point), by_point, residuals[side, ..., None]], -1)
            rows *= np.sqrt(weights[side])[..., None, None]
            rows = rows.reshape(views, 2 * count, -1)
            at = np.concatenate([*index, np.arange(size - 7, size)])
            products[:, at[:, None], at] += rows.swapaxes(1, 2) @ rows
        return products

    def _arms(self, sightings: Sightings) -> Array:
        """From each board's middle to its corners, in the left camera's axes."""
        points = sightings.points
        if self.modes is not None and self.board.any():
            points = points + (self.modes.reshape(-1, len(self.board)) @ self.board).reshape(points.shape)
        return points @ self.rotations.swapaxes(1, 2)


def distances_of(residuals: Array) -> Array:
    return np.sqrt(residuals[..., 0] ** 2 + residuals[..., 1] ** 2)


def _cross(arms: Array, by_point: Array) -> Array:
    """The derivatives by a small turn of the arms."""
    x, y, z = (arms[:, :, None, k] for k in range(3))
    dx, dy, dz = (by_point[..., k] for k in range(3))
    return np.stack([y * dz - z * dy, z * dx - x * dz, x * dy - y * dx], axis=-1)


def with_board_modes(estimate: Estimate, sightings: Sightings) -> Estimate:
    """A real board bows, and a printer stretches it.

    These faults look the same after a half turn, so it does not matter from which end a view counts its
    corners. They keep the board's area, which sets the scale.
    """
    if not sightings.flat.all():
        return estimate
    # Corners that are counted in mirrored order put the board's back to the camera.
    facing = np.sign((estimate.rotations[:, :, 2] * estimate.positions).sum(axis=1))[:, None]
    x, y, _ = np.moveaxis(sightings.points - sightings.frames[:, None, :3, 3], -1, 0)
    used = sightings.seen.any(axis=0)
    x, y = (each - (each[used].min() + each[used].max()) / 2 for each in (x, y))
    reach = max(x[used].max(), y[used].max())
    modes = np.zeros((*sightings.points.shape, DELAY - BOW))
    modes[:, :, 2, :3] = np.stack([facing * x * x, facing * y * y, x * y], axis=-1) / reach
    modes[:, :, :2, 3] = np.stack([x, -y], axis=-1)
    modes[:, :, :2, 4] = np.stack([facing * y, facing * x], axis=-1)
    return replace(estimate, modes=modes)
