"""Links as usual, but keeps the identities that came with the boxes, and notes each fish's class."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from fish_core.detected import BOX, NO_TRACK, Boxes
from fish_core.frames import NS_PER_S
from fish_core.tracks import LABELLED_POINT, POINT, Sighting, Track
from fish_core.window import Window
from fish_tracker.linking import Linker
from fish_tracker.settings import CountSettings
from fish_tracker.skins import Skin

PACE_S = 0.3  # over which the velocity of a given track is smoothed
OWN_BOX = 0.6  # a fish's box is centred within this share of its own sides


class BoxLinker(Linker):
    def __init__(self, settings: CountSettings, window: Window) -> None:
        super().__init__(settings, window)
        self._given = Linker(settings, window, as_given=True)
        self._boxes: Boxes = np.zeros(0, BOX)
        self._latest: dict[int, tuple[int, Sighting]] = {}  # of each given id
        self._ids = defaultdict[tuple[bool, int], int](count(1).__next__)  # one series for both linkers
        self._labels = defaultdict[int, list[tuple[int, bytes, float]]](list)

    def take(self, boxes: Boxes) -> None:
        """Those of the frame that `update` hears of next."""
        self._boxes = boxes

    def pass_over(self, frame: int, time_ns: int) -> None:
        super().pass_over(frame, time_ns)
        self._given.pass_over(frame, time_ns)

    def update(
        self, frame: int, time_ns: int, live: Sequence[Sighting], skins: Sequence[Skin] = ()
    ) -> tuple[list[Sighting], list[Track]]:
        boxes, self._boxes = self._boxes, self._boxes[:0]
        loose, tracked = boxes[boxes["track_id"] == NO_TRACK], boxes[boxes["track_id"] != NO_TRACK]
        self._latest = {
            key: seen for key, seen in self._latest.items() if time_ns - seen[0] <= self._max_gap_ns
        }
        found, ended = super().update(frame, time_ns, live, skins)
        given, given_ended = self._given.update(frame, time_ns, [self._seen(box, time_ns) for box in tracked])
        in_view = [self._noted(fish, False, loose, time_ns) for fish in found]
        in_view += [self._noted(fish, True, tracked, time_ns) for fish in given]
        return in_view, self._labelled(ended, False) + self._labelled(given_ended, True)

    def finish(self) -> list[Track]:
        return self._labelled(super().finish(), False) + self._labelled(self._given.finish(), True)

    def _seen(self, box: np.void, time_ns: int) -> Sighting:
        x, y, width, height, _, key, _ = box.item()
        vx = vy = 0.0
        if key in self._latest:
            then_ns, then = self._latest[key]
            elapsed_s = (time_ns - then_ns) / NS_PER_S
            share = -math.expm1(-elapsed_s / PACE_S) if then.vx or then.vy else 1.0
            vx = then.vx + share * ((x - then.x) / elapsed_s - then.vx)
            vy = then.vy + share * ((y - then.y) / elapsed_s - then.vy)
        shape = (
            (height / 2, width / 2, math.pi / 2) if self._window.vertical else (width / 2, height / 2, 0.0)
        )
        self._latest[key] = time_ns, Sighting(key, x, y, *shape, vx, vy, 1.0)
        return self._latest[key][1]

    def _noted(self, fish: Sighting, is_given: bool, boxes: Boxes, time_ns: int) -> Sighting:
        track_id = self._ids[is_given, fish.track_id]
        gaps = np.hypot((boxes["x"] - fish.x) / boxes["width"], (boxes["y"] - fish.y) / boxes["height"])
        if gaps.min(initial=math.inf) < OWN_BOX:
            own = boxes[gaps.argmin()]
            self._labels[track_id].append((time_ns, bytes(own["label"]), float(own["score"])))
        return fish._replace(track_id=track_id)

    def _labelled(self, tracks: Sequence[Track], is_given: bool) -> list[Track]:
        labelled = []
        for track in tracks:
            track_id = self._ids[is_given, track.track_id]
            del self._ids[is_given, track.track_id]
            points = np.zeros(len(track.points), LABELLED_POINT)
            points[list(POINT.names or ())] = track.points
            places = {time_ns: place for place, time_ns in enumerate(points["time_ns"].tolist())}
            for time_ns, label, score in self._labels.pop(track_id, ()):
                if time_ns in places:
                    points["label"][places[time_ns]], points["score"][places[time_ns]] = label, score
            labelled.append(Track(track_id, points))
        return labelled
