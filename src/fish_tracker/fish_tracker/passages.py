"""Turns a track that crossed into a passage, with its time, length and speed."""

import numpy as np
from numpy.typing import NDArray

from fish_core.results import Passage
from fish_core.tracks import Track, class_of
from fish_core.window import Window


def describe_passage(track: Track, crossing: int, window: Window) -> Passage:
    points = track.points
    before_line = np.flatnonzero(window.along(points["x"], points["y"]) * crossing <= 0)
    crossed = points[min(before_line[-1] + 1, len(points) - 1) if len(before_line) else 0]
    best = best_views(track, window)
    return Passage(
        track_id=track.track_id,
        direction="upstream" if crossing == window.upstream_sign else "downstream",
        frame=int(crossed["frame"]),
        time_ns=int(crossed["time_ns"]),
        x_px=float(crossed["x"]),
        y_px=float(crossed["y"]),
        length_px=length_of(track, window),
        speed_px_s=float(np.mean(np.hypot(best["vx"], best["vy"]))),
        metres_per_px=window.metres_per_px,
        species=class_of(points),
    )


def length_of(track: Track, window: Window) -> float:
    return 2 * float(np.median(best_views(track, window)["half_length"]))


def best_views(track: Track, window: Window) -> NDArray[np.void]:
    """The points at which the fish is clear of both ends of the window, or else its most central ones."""
    points = track.points
    offset = np.abs(window.along(points["x"], points["y"]))
    whole = offset + points["half_length"] / window.length_px < 0.5
    return np.compress(whole if whole.sum() >= 3 else offset <= np.quantile(offset, 0.25), points)
