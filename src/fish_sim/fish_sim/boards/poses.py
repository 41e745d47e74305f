"""Where a person holds a board. A pose (4, 4) takes the board's points to the left camera's frame."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from fish_calibration.boards.spec import Board
from fish_calibration.camera import Camera, Size
from fish_calibration.rig import Rig
from fish_core.arrays import Array

NEAR_SHARE, FAR_SHARE = 0.45, 0.17  # of the picture's width that the board's points span
TRIES = 400


def pose_at(board: Board, middle: ArrayLike, turn: ArrayLike = (0, 0, 0)) -> Array:
    """With the board's middle there, turned from facing the camera by this rotation vector."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.asarray(turn, np.float64))[0]
    pose[:3, 3] = np.asarray(middle) - pose[:3, :3] @ (board.points.max(axis=0) / 2)
    return pose


def between(board: Board, start: Array, end: Array, share: float) -> Array:
    middle = np.append(board.points.max(axis=0) / 2, 1)
    turns = [cv2.Rodrigues(pose[:3, :3])[0].ravel() for pose in (start, end)]
    return pose_at(
        board, ((start + share * (end - start)) @ middle)[:3], turns[0] + share * (turns[1] - turns[0])
    )


def cameras_of(optics: Camera | Rig) -> tuple[Camera, ...]:
    return optics.cameras if isinstance(optics, Rig) else (optics,)


def size_of(camera: Camera) -> Size:
    if camera.size is None:
        raise ValueError("a camera needs a size to be simulated")
    return camera.size


def seen_from(optics: Camera | Rig, side: int, pose: Array) -> Array:
    """The pose in that camera's own frame."""
    if not (side and isinstance(optics, Rig)):
        return pose
    return np.vstack([np.column_stack([optics.rotation, optics.translation]) @ pose, pose[3]])


def project(optics: Camera | Rig, pose: Array, points: Array) -> Array:
    """(cameras, N, 2), NaN outside a picture."""
    found = []
    for side, camera in enumerate(cameras_of(optics)):
        there = seen_from(optics, side, pose)
        pixels = camera.project(points @ there[:3, :3].T + there[:3, 3])
        pixels[~((pixels >= 0) & (pixels <= np.subtract(size_of(camera), 1))).all(axis=1)] = np.nan
        found.append(pixels)
    return np.array(found)


def random_poses(
    optics: Camera | Rig,
    board: Board,
    count: int,
    seed: int = 0,
    ranges_m: tuple[float, float] | None = None,
    max_tilt: float = 0.7,
) -> list[Array]:
    """Near to far, tilted, spread over the picture and whole in every camera; further off if it must be."""
    rng, camera = np.random.default_rng(seed), cameras_of(optics)[0]
    size, span = np.array(size_of(camera)), board.points.max(axis=0)
    full_m = span.max() * camera.focal[0] * (camera.port.water_index if camera.port else 1) / size.max()
    rim = np.array([(x, y, 0) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]) * (span + 2 * board.spacing)
    rim[:, :2] -= board.spacing

    def draw(range_m: float) -> tuple[Array, Array]:
        for attempt in range(TRIES):
            place, lean, tilt = (
                rng.uniform(0, 1, 2),
                rng.uniform(0, 2 * np.pi),
                max_tilt * rng.uniform(0.3, 1),
            )
            direction = np.nan_to_num(camera.rays(place * size)[1][0])
            turn = (
                tilt * np.cos(lean) - direction[1] / 2,
                tilt * np.sin(lean) + direction[0] / 2,
                rng.normal(0, 0.2),
            )
            pose = pose_at(board, direction * range_m * (1 + 0.005 * attempt), turn)
            if np.isfinite(project(optics, pose, rim)).all():
                return place, pose
        raise ValueError(f"{board} does not fit in view at {range_m:.2f} m")

    places, poses = [np.full(2, 0.5)], []
    near_m, far_m = ranges_m or (full_m / NEAR_SHARE, full_m / FAR_SHARE)
    for range_m in np.geomspace(near_m, far_m, count):
        choices = [draw(range_m) for _ in range(4)]
        place, pose = max(choices, key=lambda each: np.linalg.norm(places - each[0], axis=1).min())
        places.append(place)
        poses.append(pose)
    return poses
