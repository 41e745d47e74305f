"""Inflates a flat drawing into a body, then bends it, turns it and lights it."""

from typing import NamedTuple

import cv2
import numpy as np

from fish_sim.textures import Plane, as_plane

SIDE = 112  # of a posed sprite, whose width the body spans
LAYERS = (-1, -0.7, -0.3, 0.3, 0.7, 1)


class Posed(NamedTuple):
    sprite: np.ndarray
    depth: float  # of the ellipse with its moments, as a share of its length
    heading: float  # 1 if the head is plainly to the right, -1 to the left, 0 if it is seen end on


def posed(drawing: Plane, roundness: float, yaw: Plane, pitch: Plane, roll: float, gloss: float) -> Posed:
    """`yaw` and `pitch` give the spine's direction at each column. `roundness` is 1 for a round section."""
    trunk = np.pad(drawing[..., 3] > 0.9 * drawing[..., 3].max(), 1).astype(np.uint8)
    inward = cv2.distanceTransform(trunk, cv2.DIST_L2, 3)[1:-1, 1:-1]
    bulge = roundness * np.sqrt(inward * (2 * cv2.dilate(inward, np.ones((41, 3), np.uint8)) - inward))
    rows, columns = np.nonzero(drawing[..., 3] > 0.05)
    ahead = np.column_stack([np.cos(pitch) * np.cos(yaw), np.sin(pitch), np.cos(pitch) * np.sin(yaw)])
    aside = np.column_stack([-np.sin(yaw), 0 * yaw, np.cos(yaw)])
    spine, down = ahead.cumsum(axis=0), np.cross(aside, ahead)
    flat = spine[columns] + (rows - len(drawing) / 2)[:, None] * down[columns]
    points = np.concatenate([flat + aside[columns] * (bulge[rows, columns] * at)[:, None] for at in LAYERS])
    x = points[:, 0]
    y, z = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]) @ points[:, 1:].T

    tilt = np.arctan2(2 * np.cov(x, y)[0, 1], x.var() - y.var()) / 2 * (x.std() > 1.2 * y.std())
    x, y = x * np.cos(tilt) + y * np.sin(tilt), y * np.cos(tilt) - x * np.sin(tilt)
    x, y = x - (x.max() + x.min()) / 2, y - y.mean()
    scale = (SIDE - 1) / 2 / max(x.max(), np.abs(y).max())
    order = np.argsort(z + 1e3 * np.tile(inward[rows, columns] > 0, len(LAYERS)))  # fins never thin the trunk
    cells = tuple(np.rint(each[order] * scale + (SIDE - 1) / 2).astype(int) for each in (y, x))
    sprite, height = np.zeros((SIDE, SIDE, 4), np.float32), np.full((SIDE, SIDE), z.min() * scale, np.float32)
    sprite[cells], height[cells] = np.tile(drawing[rows, columns], (len(LAYERS), 1))[order], z[order] * scale
    sprite = np.where(sprite[..., 3:] > 0, sprite, cv2.medianBlur(sprite, 3))  # pinholes

    slope = np.gradient(cv2.GaussianBlur(cv2.dilate(height, np.ones((3, 3), np.uint8)), (0, 0), 1.5), axis=0)
    sprite[..., :3] *= np.exp(gloss * np.tanh(slope / 2))[..., None]
    sprite = cv2.GaussianBlur(sprite, (0, 0), 0.5) * (1, 1, 1, 255)
    onward = float(np.tanh(3 * ahead[:, 0].mean() ** 3))
    depth = float(np.clip(4 * y.std() * scale / SIDE, 0.06, 0.95))
    return Posed(np.clip(sprite, 0, 255).astype(np.uint8), depth, onward)


def curve(rng: np.random.Generator, columns: int, arc: float, wave: float, waves: float) -> Plane:
    """A direction along the spine: one bend, and a wave that grows toward the tail."""
    along = np.linspace(-0.5, 0.5, columns)
    ripple = np.sin(2 * np.pi * waves * along + rng.uniform(0, 2 * np.pi)) * (0.75 - 0.5 * along)
    return as_plane(rng.normal(0, arc) * along + rng.uniform(0.2, 1) * wave * ripple)
