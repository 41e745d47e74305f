"""Finds how far apart two cameras started, from the path that the board takes in each."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from fish_calibration.boards.finder import Sighting
from fish_core.arrays import Array

_MAX_GAP_S = 0.8  # the board's path is guessed between sightings that are no further apart
_COARSE_S = 0.2
_MIN_SHARED = 24  # sightings that an offset must match
_CLEARLY = 0.6  # an offset has to bring the misfit down to this share
_MAX_MISFIT = 0.25
_NOISE_PX = 0.5  # so that a board that never moves matches nothing


class BoardPath:
    """Where one camera saw the board's middle, and how large. The corners' order does not matter."""

    def __init__(self, points: Array) -> None:
        flat = points[:, :2] - points[:, :2].mean(axis=0)
        self._points = flat / np.abs(flat).max()
        self.times_s: list[float] = []
        self.places: list[Array] = []

    def add(self, time_s: float, sighting: Sighting) -> None:
        if sighting.pixels is None or (self.times_s and time_s <= self.times_s[-1]):
            return
        seen = np.isfinite(sighting.pixels[:, 0])
        mapping = cv2.findHomography(self._points[seen], sighting.pixels[seen])[0]
        if mapping is None:
            return
        middle = mapping[:2, 2]
        # A tilt shortens the board one way only, so its size the other way goes with its range alone.
        size = np.linalg.norm(mapping[:2, :2] - np.outer(middle, mapping[2, :2]), 2)
        self.times_s.append(time_s)
        self.places.append(np.append(middle, size))


class _Match(NamedTuple):
    misfit: float  # the share of one camera's path that the other's does not explain
    shared: int  # sightings

    @property
    def evidence(self) -> float:
        """A short stretch can match by chance."""
        return -self.shared * math.log(self.misfit)


def start_offset_s(left: BoardPath, right: BoardPath, frame_s: float) -> float:
    """Whole frames to add to the right camera's times. 0 unless the paths clearly agree better with them."""
    if min(len(left.times_s), len(right.times_s)) < _MIN_SHARED:
        return 0.0
    paths = [np.column_stack([each.times_s, each.places]) for each in (left, right)]

    def match(frames: int) -> _Match:
        return _match(paths[0], paths[1], frames * frame_s)

    stride = max(1, int(_COARSE_S / frame_s))
    earliest, latest = left.times_s[0] - right.times_s[-1], left.times_s[-1] - right.times_s[0]
    offsets = range(round(earliest / frame_s), round(latest / frame_s) + 1, stride)
    rough = max(offsets, key=lambda frames: match(frames).evidence)
    best = min(range(rough - stride, rough + stride + 1), key=lambda frames: match(frames).misfit)
    return best * frame_s if match(best).misfit < min(_CLEARLY * match(0).misfit, _MAX_MISFIT) else 0.0


def _match(left: Array, right: Array, offset_s: float) -> _Match:
    """On any rig, one camera's places are nearly linear in the other's. Rows are a time and a place."""
    times, known = left[:, 0] - offset_s, right[:, 0]
    after = np.searchsorted(known, times).clip(1, len(known) - 1)
    shared = (times >= known[0]) & (times <= known[-1]) & (known[after] - known[after - 1] <= _MAX_GAP_S)
    if shared.sum() < _MIN_SHARED:
        return _Match(1.0, 0)
    theirs = np.column_stack([np.interp(times[shared], known, each) for each in right.T[1:]])
    ours, theirs = (each - each.mean(axis=0) for each in (left[shared, 1:], theirs))
    unexplained = theirs - ours @ np.linalg.lstsq(ours, theirs, rcond=None)[0]
    off, moved = (np.linalg.norm(each, axis=1).mean() + _NOISE_PX for each in (unexplained, theirs))
    return _Match(float(off / moved), int(shared.sum()))
