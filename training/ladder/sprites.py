"""Draws the bank of fish and clutter from which training scenes are composed.

python training/ladder/sprites.py out/training/sprites.npz
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_sim.ladder.body import BUILDS, paint_body
from fish_sim.ladder.fish import Kind, Look
from fish_sim.textures import Plane, smooth_noise

Sprite = NDArray[np.uint8]
Rng = np.random.Generator

SIZE = (160, 100)  # a fish spans the whole width
FISH, CLUTTER_EACH = 1200, 400
KINDS: tuple[Kind, ...] = (*("salmonid",) * 6, *("deep",) * 4, *("shad",) * 4, "eel", "eel")
DRAWN = 4  # clutter is drawn this many times larger, then reduced


def fish(kind: Kind, rng: Rng) -> Sprite:
    tint = np.exp(rng.normal(0, 0.12, 3) + rng.uniform(-0.1, 0.35) * np.array([-1, 0, 0.7]) * rng.integers(2))
    back, belly = rng.uniform(20, 150), rng.uniform(70, 250)
    look = Look(
        kind,
        tuple(back * tint * np.exp(rng.normal(0, 0.1, 3))),
        tuple(belly * tint),
        ("plain", "spots", "bars")[rng.integers(3)],
    )
    body = paint_body(look, SIZE[0] / 2, rng)
    above = (SIZE[1] - len(body)) // 2
    body = np.pad(body, ((above, SIZE[1] - len(body) - above), (0, 0), (0, 0)))
    # Fins range from solid to all but clear.
    trunk = cv2.dilate((body[..., 3] > 0.9).astype(np.uint8), np.ones((3, 3), np.uint8))
    body *= np.where(trunk, 1, rng.uniform(0.25, 1.2))[..., None]
    return np.asarray(np.clip(body * (1, 1, 1, 255), 0, 255), np.uint8)


def _wander(rng: Rng, start: NDArray[np.float64], heading: float, length: float, curl: float) -> Plane:
    turns = heading + np.cumsum(curl * smooth_noise(rng, (24, 1), (int(rng.integers(3, 12)), 1))[0]) / 6
    steps = np.column_stack([np.cos(turns), np.sin(turns)]) * length / 24
    return np.asarray(start + np.cumsum(steps, axis=0), np.float32)


def _stroke(mask: Sprite, line: Plane, girth: float, taper: float) -> None:
    points = (line * mask.shape[1] + (0, len(mask) / 2)).astype(int).tolist()
    for index in range(len(points) - 1):
        width = max(1, round(girth * mask.shape[1] * (1 - taper * index / len(points))))
        cv2.line(mask, points[index], points[index + 1], (255,), width)


def leaf(mask: Sprite, rng: Rng) -> None:
    around = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    lobes = 1 + rng.uniform(0, 0.2) * rng.integers(2) * np.sin(
        rng.integers(3, 12) * around + rng.uniform(0, 6)
    )
    across = (
        np.sin(around)
        * np.abs(np.sin(around)) ** rng.uniform(0, 1)
        * (1 + rng.uniform(-0.4, 0.4) * np.cos(around))
    )
    outline = np.column_stack([0.4 * np.cos(around), rng.uniform(0.09, 0.27) * across]) * lobes[:, None]
    cv2.fillPoly(
        mask, [((outline + np.array([0.5, 0])) * mask.shape[1] + (0, len(mask) / 2)).astype(np.int32)], (255,)
    )
    if rng.random() < 0.4:
        _stroke(mask, _wander(rng, np.array([0.8, 0]), 0, 0.2, 0.3), 0.015, 0)


def stick(mask: Sprite, rng: Rng) -> None:
    line, girth = _wander(rng, np.array([0.02, 0]), 0, 0.96, rng.uniform(0.05, 0.45)), rng.uniform(0.025, 0.1)
    line[:, 1] -= np.linspace(0, line[-1, 1], len(line))
    _stroke(mask, line, girth, rng.uniform(0, 0.4))
    for _ in range(rng.integers(3)):
        twig = _wander(rng, line[rng.integers(4, 20)], rng.normal(0, 0.8), rng.uniform(0.1, 0.35), 0.3)
        _stroke(mask, twig, girth * 0.7, 0.4)


def tangle(mask: Sprite, rng: Rng) -> None:
    """Loose weed: ragged clumps on a crooked stem."""
    line = _wander(rng, np.array([0.05, 0]), 0, 0.95, rng.uniform(0.2, 1))
    line[:, 1] -= np.linspace(0, line[-1, 1], len(line))
    _stroke(mask, line, rng.uniform(0.008, 0.04), 0.5)
    clump, combed = rng.uniform(3, 21), rng.uniform(0.2, 2)
    for _ in range(rng.integers(3, 30)):
        root = line[int(np.clip(rng.normal(clump, 5), 0, 23))]
        frond = _wander(rng, root, rng.normal(0, combed), rng.uniform(0.04, 0.3), 1)
        _stroke(mask, frond, rng.uniform(0.008, 0.045), rng.uniform(0, 0.9))


def skein(mask: Sprite, rng: Rng) -> None:
    """Threadweed, rolled into loops and knots, with wisps that trail."""
    for _ in range(rng.integers(1, 5)):
        knots = int(rng.integers(4, 14))
        along, across = (smooth_noise(rng, (80, 1), (knots, 1))[0] for _ in range(2))
        drift = np.linspace(rng.uniform(0.1, 0.4), rng.uniform(0.3, 0.9), 80)
        line = np.column_stack([drift + rng.uniform(0.03, 0.14) * along, rng.uniform(0.02, 0.09) * across])
        _stroke(mask, np.asarray(line, np.float32), rng.uniform(0.008, 0.04), rng.uniform(0, 0.9))


def streamer(mask: Sprite, rng: Rng) -> None:
    """Anchored weed: long strands that part and join."""
    for _ in range(rng.integers(1, 6)):
        line = _wander(
            rng, np.array([0.0, 0]), rng.normal(0, 0.03), rng.uniform(0.6, 1), rng.uniform(0.03, 0.2)
        )
        _stroke(mask, line, rng.uniform(0.004, 0.018), rng.uniform(-0.5, 0.8))
        if rng.random() < 0.5:  # a blade, broad where it twists into view
            widest = rng.integers(8, 20)
            for half in (line[widest:], line[widest : rng.integers(widest - 3) : -1]):
                _stroke(mask, half, rng.uniform(0.015, 0.05), 0.9)


def clutter(draw: Callable[[Sprite, Rng], None], rng: Rng) -> Sprite:
    mask = np.zeros((SIZE[1] * DRAWN, SIZE[0] * DRAWN), np.uint8)
    draw(mask, rng)
    opacity = cv2.resize(mask, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    green, brown = np.array([0.55, 1.1, 0.85]), np.array([0.45, 0.85, 1.3])
    colour = (green + rng.random() ** 2 * (brown - green)) ** rng.uniform(0.2, 1.3) * rng.uniform(30, 140)
    mottle = 1 + rng.uniform(0, 0.25) * smooth_noise(rng, SIZE, (20, 12))
    painted = np.dstack([colour * (mottle * opacity / 255)[..., None], opacity])
    return np.asarray(np.clip(painted, 0, 255), np.uint8)


def main(path: Path) -> None:
    rng = np.random.default_rng(0)
    kinds = [KINDS[index % len(KINDS)] for index in range(FISH)]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(
        path,
        fish=np.stack([fish(kind, rng) for kind in kinds]),
        fish_depth=np.array([BUILDS[kind].depth for kind in kinds], np.float32),
        **{
            draw.__name__: np.stack([clutter(draw, rng) for _ in range(CLUTTER_EACH)])
            for draw in (leaf, stick, tangle, skein, streamer)
        },
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
