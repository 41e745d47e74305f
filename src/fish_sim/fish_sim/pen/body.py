"""Bends a fish as it swims, and places its landmarks."""

from typing import NamedTuple

import numpy as np

from fish_core import landmarks
from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_sim.pen.anatomy import RINGS, Anatomy

_STEPS = 100  # along one fork length
_REACH = 130  # the tail's tips lie beyond the fork


class Bend(NamedTuple):
    """A wave that grows as it runs toward the tail, on top of a steady turn. The spine keeps its length."""

    amplitude: float = 0.0  # radians at the tail
    phase: float = 0.0
    wavelength: float = 1.0
    turn: float = 0.0  # radians from snout to fork


def random_bend(rng: np.random.Generator) -> Bend:
    return Bend(rng.uniform(0.2, 0.7), rng.uniform(0, 2 * np.pi), rng.uniform(0.85, 1.25), rng.normal(0, 0.2))


def outline_of(anatomy: Anatomy, bend: Bend) -> Array:
    """The 26 landmarks in the fish's midplane, in metres from the middle of its spine."""
    flat = np.zeros((landmarks.COUNT, 3))
    for places, edge in ((landmarks.BACK, anatomy.back), (landmarks.BELLY, anatomy.belly)):
        flat[places, 0] = landmarks.STATIONS * anatomy.standard
        flat[places, 1] = np.interp(landmarks.STATIONS, RINGS, edge)
    flat[[landmarks.UPPER_TIP, landmarks.LOWER_TIP], :2] = anatomy.tail_tips
    flat[landmarks.FORK, 0] = 1
    return bent(flat, flat, *bend)[0] * anatomy.fork_length


def outline_seen_from(eye: Array, anatomy: Anatomy, bend: Bend) -> Array:
    """As `outline_of`, with back and belly where a sight line from `eye` grazes the body's cross-sections."""
    outline = outline_of(anatomy, bend)
    middle = (outline[landmarks.BACK] + outline[landmarks.BELLY]) / 2
    half_depth = (outline[landmarks.BACK] - middle)[:, 1:2]
    half_width = np.interp(landmarks.STATIONS, RINGS, anatomy.half_width)[:, None] * anatomy.fork_length
    on_spine = outline_of(anatomy, Bend())[landmarks.BACK] / anatomy.fork_length + (0.5, 0, 0)
    across = bent(on_spine, np.tile([0.0, 0.0, 1.0], (len(middle), 1)), *bend)[1]
    sight = eye - middle
    sideways = (sight * across).sum(1, keepdims=True)
    normal_up, normal_across = abs(sideways), -sight[:, 1:2] * np.sign(sideways)
    reach = np.hypot(half_depth * normal_up, half_width * normal_across)
    grazed = (half_depth**2 * normal_up * (0, 1, 0) + half_width**2 * normal_across * across) / reach
    outline[landmarks.BACK], outline[landmarks.BELLY] = middle + grazed, middle - grazed
    return outline


@kernel
def bent(
    points: Array, normals: Array, amplitude: float, phase: float, wavelength: float, turn: float
) -> tuple[Array, Array]:
    """Points and normals of the fish at rest, carried along by its spine, whose middle becomes the origin."""
    spine = np.zeros((_REACH + 1, 4))  # x, z, and the cosine and sine of its heading
    for step in range(_REACH + 1):
        s = step / _STEPS
        swing = (0.12 + 0.88 * min(s, 1.05) ** 2.2) * np.sin(2 * np.pi * s / wavelength - phase)
        heading = amplitude * swing + turn * (s - 0.5)
        spine[step, 2], spine[step, 3] = np.cos(heading), np.sin(heading)
        for axis in range(2 if step else 0):
            advance = (spine[step, axis + 2] + spine[step - 1, axis + 2]) / (2 * _STEPS)
            spine[step, axis] = spine[step - 1, axis] + advance
    moved, turned, here = np.empty_like(points), np.empty_like(normals), np.empty(4)
    for i in range(len(points)):
        step = min(max(int(points[i, 0] * _STEPS), 0), _REACH - 1)
        rest = points[i, 0] * _STEPS - step
        for k in range(4):
            here[k] = spine[step, k] + rest * (spine[step + 1, k] - spine[step, k])
        moved[i, 0] = here[0] - spine[_STEPS // 2, 0] - here[3] * points[i, 2]
        moved[i, 1] = points[i, 1]
        moved[i, 2] = here[1] - spine[_STEPS // 2, 1] + here[2] * points[i, 2]
        turned[i, 0] = here[2] * normals[i, 0] - here[3] * normals[i, 2]
        turned[i, 1] = normals[i, 1]
        turned[i, 2] = here[3] * normals[i, 0] + here[2] * normals[i, 2]
    return moved, turned
