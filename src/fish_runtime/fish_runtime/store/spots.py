"""Where each stored track was at one moment, which is how a review finds its fish."""

import math
import sqlite3
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.frames import NS_PER_S
from fish_runtime.store.judged_legs import JudgedLeg, joined_tracks, judged_leg
from fish_runtime.store.reader import unpacked_points

LONGEST_TRACK_NS = 3600 * NS_PER_S  # bounds the search in a live source, which may hold a season
COAST_NS = NS_PER_S // 2  # a recount may pick a ladder's fish up a little later, or lose it sooner
UNKNOWN_HALF_LENGTH_PX = 20.0


class Spot(NamedTuple):
    track_id: int
    x: float
    y: float
    half_length: float
    half_depth: float
    angle: float
    is_result: bool  # a passage, or a measured fish
    judged: tuple[int, int]  # the source and track that hold its verdict, which may be in the next file

    def distance_to(self, x: float, y: float) -> float:
        """1 at a little beyond the fish's outline. A neighbour is much nearer across it than along it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        along, across = (x - self.x) * cos + (y - self.y) * sin, (y - self.y) * cos - (x - self.x) * sin
        width = max(1.5 * self.half_depth, 0.4 * self.half_length)
        return math.hypot(along / (1.25 * self.half_length), across / width)


def spots_at(db: sqlite3.Connection, source_id: int, time_ns: int) -> list[Spot]:
    """A pen's tracks do not coast: its pairs may be stills, each of other fish."""
    query = """
        SELECT track_id, points, point_format, passages.track_id IS NOT NULL OR fish.track_id IS NOT NULL
        FROM tracks JOIN runs ON runs.id = run_id
        LEFT JOIN passages USING (source_id, track_id) LEFT JOIN fish USING (source_id, track_id)
        WHERE source_id = :id AND start_ns BETWEEN :at - :longest AND :at + :coast AND end_ns >= :at - :coast
            AND (job = 'count' OR :at BETWEEN start_ns AND end_ns)"""
    rows = db.execute(query, {"id": source_id, "at": time_ns, "longest": LONGEST_TRACK_NS, "coast": COAST_NS})
    spots, joined = [], joined_tracks(db, source_id)
    for track_id, points, point_format, is_result in rows:
        ellipse, leg = (
            _ellipse_at(unpacked_points(points, point_format), time_ns),
            JudgedLeg((source_id, track_id)),
        )
        leg = judged_leg(db, *leg.key) if track_id in joined else leg
        spots.append(Spot(track_id, *ellipse, bool(is_result) or leg.is_passage, leg.key))
    return [spot for spot in spots if math.isfinite(spot.x + spot.y)]


def _ellipse_at(points: NDArray[np.void], time_ns: int) -> tuple[float, float, float, float, float]:
    seconds = (points["time_ns"] - time_ns) / NS_PER_S
    nearest = points[np.abs(seconds).argmin()]
    coasted_s = -float(np.clip(0, seconds[0], seconds[-1]))
    x, y = (
        float(np.interp(0, seconds, points[axis]) + coasted_s * np.nan_to_num(nearest[f"v{axis}"]))
        for axis in "xy"
    )
    half_length, half_depth, angle = (float(nearest[name]) for name in ("half_length", "half_depth", "angle"))
    if not half_length > 0:
        return x, y, UNKNOWN_HALF_LENGTH_PX, UNKNOWN_HALF_LENGTH_PX, 0.0
    return x, y, half_length, half_depth if half_depth > 0 else 0.0, angle
