"""Runs the small network that weighs each cell's change from the background."""

from functools import cache
from importlib.resources import files

import numpy as np
import onnxruntime

from fish_core.frames import Image
from fish_tracker.adaptive.nodes import Floats

STRIDE = 2  # input cells along an output cell's side
TILE = 16  # the input's sides are multiples of this


@cache
def _session() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are decoding, or counting other segments
    onnxruntime.disable_telemetry_events()
    model = files("fish_tracker.adaptive").joinpath("ladder.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def weigh_change(picture: Image, expected: Floats) -> tuple[Floats, Floats]:
    """The log odds of fish in each output cell, and each cell's vote, as `Evidence` holds them."""
    cells = _session().run(None, {"picture": picture[np.newaxis], "expected": expected[np.newaxis]})[0][0]
    return cells[0].copy(), cells[1:]  # a copy, so that keeping the odds does not keep the votes
