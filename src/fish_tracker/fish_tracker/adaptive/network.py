"""Runs the small network that weighs each cell's change from the background, and the inspector."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from onnxruntime import InferenceSession

from fish_core.frames import Image
from fish_core.tracks import Sighting
from fish_detector.inspector import Inspection, inspect
from fish_detector.network import open_network
from fish_tracker.adaptive.nodes import Floats

STRIDE = 2  # input cells along an output cell's side
TILE = 16  # the input's sides are multiples of this


@cache
def _session() -> InferenceSession:
    return open_network(files("fish_tracker.adaptive").joinpath("ladder.onnx").read_bytes())


def weigh_change(picture: Image, expected: Floats) -> tuple[Floats, Floats]:
    """The log odds of fish in each output cell, and each cell's vote, as `Evidence` holds them."""
    cells = _session().run(None, {"picture": picture[np.newaxis], "expected": expected[np.newaxis]})[0][0]
    return cells[0].copy(), cells[1:]  # a copy, so that keeping the odds does not keep the votes


def look_closely(picture: Image, expected: Floats, fish: Sighting) -> Inspection:
    return inspect(picture, expected, in_fine_cells(fish[1:6]))


def in_fine_cells(ellipse: Sequence[float]) -> tuple[float, ...]:
    """From output cells to input cells."""
    x, y, half_length, half_depth, angle = ellipse
    middle = (STRIDE - 1) / 2
    return STRIDE * x + middle, STRIDE * y + middle, STRIDE * half_length, STRIDE * half_depth, angle
