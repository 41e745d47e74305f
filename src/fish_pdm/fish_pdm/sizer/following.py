"""Links detections into tracks, from a rig that may be moving."""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S, Frame
from fish_detector.detections import Detection
from fish_pdm.sizer.dossier import Dossier
from fish_pdm.sizer.followed import PLACE_SD, SURE, Followed

_FIRST_SPEED, _FIRST_SPEED_SD = 0.7, 1.0  # lengths a second
_LENGTH_SD, _SLANT_SD = 0.11, 0.2
_WORST_LINK = 14.0
_PROMISING = 0.4  # the score that begins a track
_LONGEST_UNSEEN_S, _LONGEST_GONE_S = 3.0, 0.45
_FEWEST_WITNESSES = 3
_QUICKENING = 0.6  # the share of a common surprise that is put down to a change of speed
_SWINGING, _SWING_MEMORY_S = 0.15, 3.0  # picture widths a second, and how long that is remembered


class Follower:
    def __init__(self) -> None:
        self.tracks: list[Followed] = []
        self.frames = 0
        self._ids = count(1)
        self._last_ns = 0
        self._current = np.zeros(2)  # the motion that fish share beyond their swimming
        self._swing, self._swung_ns = np.zeros(2), -math.inf

    def update(self, found: list[Detection], frame: Frame) -> tuple[list[Followed], list[Followed]]:
        """The tracks seen in this frame, and those that have ended."""
        self._allow_for_the_rig(found, frame)
        links = self._links(found, frame.time_ns)
        for index, track in links.items():
            track.update(found[index], frame)
        if drifts := [each.velocity - _swimming(each.found) for each in links.values() if each.established]:
            self._current += (np.median(drifts, axis=0) - self._current) * min(len(drifts) / 5, 1)
        seen = [
            links.get(index) or self._begin(each, frame)
            for index, each in enumerate(found)
            if index in links or each.score > _PROMISING
        ]
        ended = [track for track in self.tracks if self._is_gone(track, frame)]
        self.tracks = [track for track in dict.fromkeys(self.tracks + seen) if track not in ended]
        self.frames, self._last_ns = self.frames + 1, frame.time_ns
        return seen, ended

    @property
    def swinging(self) -> bool:
        return self._last_ns - self._swung_ns < _SWING_MEMORY_S * NS_PER_S

    def restart(self, track: Followed) -> None:
        """Its latest detection is of another fish, with which it goes on under a new number."""
        self.tracks.append(replace(track, seen_ns=track.seen_ns - 1, retired=True))
        track.track_id, track.begun_ns, track.dossier = next(self._ids), track.seen_ns, Dossier()

    def _allow_for_the_rig(self, found: list[Detection], frame: Frame) -> None:
        """What surprises all fish alike is the rig's doing, and moves the unseen ones too."""
        surprises = [
            found[index].middle - track.predicted(frame.time_ns)[0]
            for index, track in self._links(found, frame.time_ns).items()
            if track.seen_ns == self._last_ns > track.begun_ns
        ]
        if len(surprises) < _FEWEST_WITNESSES:
            return
        shift, elapsed_s = np.median(surprises, axis=0), (frame.time_ns - self._last_ns) / NS_PER_S
        quickening = _QUICKENING * shift / elapsed_s
        for track in self.tracks:
            track.carry(shift, quickening, frame.time_ns)
        self._current += quickening
        self._swing = self._swing * math.exp(-elapsed_s / _SWING_MEMORY_S) + quickening
        if math.hypot(*self._swing) > _SWINGING * frame.size[0]:
            self._swung_ns = frame.time_ns

    def _links(self, found: list[Detection], time_ns: int) -> dict[int, Followed]:
        tracks = [track for track in self.tracks if not track.retired]
        costs = np.empty((len(tracks), len(found)))
        middles = np.array([complex(*each.middle) for each in found])
        axes = np.array([complex(*(each.snout - each.fork)) for each in found])
        for row, track in zip(costs, tracks, strict=True):
            misplaced, variance = track.misplacement(middles, time_ns)
            change = axes / complex(*(track.found.snout - track.found.fork))
            unlike = (np.log(abs(change)) / _LENGTH_SD) ** 2 + (np.angle(change**2) / 2 / _SLANT_SD) ** 2
            unseen_s = (time_ns - track.seen_ns) / NS_PER_S
            row[:] = misplaced + math.log(variance / PLACE_SD**2) + unlike / (1 + unseen_s)
            row += (
                unseen_s + (7 if track.established else 3) * (change.real < 0) + 2 * (not track.established)
            )
        return {index: tracks[row] for index, row in cheapest_pairs(costs.T, _WORST_LINK)}

    def _begin(self, found: Detection, frame: Frame) -> Followed:
        velocity, covariance = _swimming(found) + self._current, np.diag([PLACE_SD**2, _FIRST_SPEED_SD**2])
        when = frame.time_ns, frame.time_ns, frame.index
        return Followed(next(self._ids), found, *when, found.middle, velocity, covariance, found.score > SURE)

    def _is_gone(self, track: Followed, frame: Frame) -> bool:
        """A rig that swings may come back to a fish that has left the picture."""
        place, margin = track.predicted(frame.time_ns)[0], track.found.length_px / 2
        outside = (place < -margin).any() or (place > np.add(frame.size, margin)).any()
        may_return = (track.is_fish and not outside) or (bool(track.dossier.looks) and self.swinging)
        return (
            frame.time_ns - track.seen_ns > (_LONGEST_UNSEEN_S if may_return else _LONGEST_GONE_S) * NS_PER_S
        )


def _swimming(found: Detection) -> Array:
    return _FIRST_SPEED * (found.snout - found.fork)


def cheapest_pairs(costs: Array, worst: float) -> list[tuple[int, int]]:
    """Rows and columns, each used once, taken cheapest first."""
    allowed = np.argwhere(costs < worst)
    pairs: dict[int, int] = {}
    for row, column in allowed[costs[tuple(allowed.T)].argsort(kind="stable")].tolist():
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return list(pairs.items())
