"""A bounded set of views that differ from one another."""

from dataclasses import dataclass

import cv2
import numpy as np

from fish_calibration.camera import Size
from fish_calibration.views import View
from fish_core.arrays import Array

CAPACITY = 60


@dataclass(frozen=True, eq=False)
class Entry:
    view: View
    cost: float  # of two alike, the lower stays
    pose: Array  # as `pose_of` gives it


class Pool:
    """Entries are `apart` or more. Once full, it loses the worse of its two most alike."""

    def __init__(self, apart: float) -> None:
        self.entries: list[Entry] = []
        self._apart = apart

    def has_like(self, entry: Entry) -> bool:
        return bool(self._like(entry))

    def add(self, entry: Entry) -> None:
        like = self._like(entry)
        if any(each.cost <= entry.cost for each in like):
            return
        entries = [each for each in self.entries if each not in like] + [entry]
        if len(entries) > CAPACITY:
            poses = np.array([each.pose for each in entries])
            distances = np.linalg.norm(poses[:, None] - poses, axis=2) + np.diag([np.inf] * len(poses))
            closest = divmod(int(distances.argmin()), len(poses))
            entries.remove(max((entries[n] for n in closest), key=lambda each: each.cost))
        self.entries = entries

    def _like(self, entry: Entry) -> list[Entry]:
        poses = np.reshape([each.pose for each in self.entries], (-1, len(entry.pose)))
        return [
            self.entries[n] for n in np.flatnonzero(np.linalg.norm(poses - entry.pose, axis=1) < self._apart)
        ]


def pose_of(view: View, sizes: tuple[Size, ...]) -> Array:
    """Its place in the picture, range, tilt and which cameras saw it, in units that matter about equally."""
    seen = view.seen
    seen_by = seen.any(axis=1)
    side = int(seen_by.argmax())
    points, pixels = view.points[seen[side], :2], view.pixels[side, seen[side]]
    rays = (pixels - np.divide(sizes[side], 2)) / max(sizes[side])  # as if the focal length were the width
    across, down, _ = cv2.findHomography(points - points.mean(axis=0), rays)[0].T
    normal = np.cross(across, down)
    area = np.linalg.norm(normal)
    pose = np.hstack([pixels.mean(axis=0) / sizes[side], 0.25 * np.log(area), 0.5 * normal[:2] / area])
    return np.hstack(
        [pose * (1 if seen_by.all() else 0.5), 10 * seen_by]
    )  # one camera's views count for less
