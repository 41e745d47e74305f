"""Real underwater scenes with no fish in them, for the way that real plants sway and real light flickers."""

import csv
from pathlib import Path

import cv2
import numpy as np
from dice import COLUMNS, ROWS, Dice, Plane

PICTURE_ROWS = slice(82, 278)  # between the black bars
FRAMES = 32


def read_backdrops(deepfish: Path) -> np.ndarray:
    """For each empty sequence, its median and then some of its frames."""
    with (deepfish / "sequences.csv").open(newline="") as file:
        empty = [row["sequence"] for row in csv.DictReader(file) if row["boxes"] == "0"]
    scenes = []
    for name in empty:
        paths = sorted((deepfish / name).glob("*.jpg"))
        chosen = np.linspace(0, len(paths) - 1, FRAMES).astype(int)
        frames = [cv2.imread(str(paths[at]))[PICTURE_ROWS] for at in chosen]
        scenes.append([np.median(frames, axis=0).astype(np.uint8), *frames])
    return np.array(scenes)


def backdrop(dice: Dice, scenes: np.ndarray) -> tuple[Plane, Plane]:
    """A piece of one frame and of its median, in other colours."""
    scene = scenes[dice.rng.integers(len(scenes))]
    height = int(dice.between(0.45, 1) * scene.shape[1])
    width = min(scene.shape[2], int(height * COLUMNS / ROWS * dice.log_between(0.8, 1.4)))
    top, left = (int(dice.between(0, spare)) for spare in (scene.shape[1] - height, scene.shape[2] - width))
    tint, grey = dice.tint(0.15) * dice.between(0.5, 1.3), dice.between(0, 1)
    mix = ((1 - grey) * np.eye(3) + grey / 3) * tint[:, None]
    now, usual = (
        cv2.resize(
            each[top : top + height, left : left + width], (COLUMNS, ROWS), interpolation=cv2.INTER_AREA
        )
        for each in (scene[dice.rng.integers(1, len(scene))], scene[0])
    )
    return cv2.transform(now.astype(np.float32), mix) + 1, cv2.transform(usual.astype(np.float32), mix) + 1
