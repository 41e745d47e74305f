"""Follows detections through the left picture."""

import math
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S, Frame
from fish_core.sized import Glimpse
from fish_detector.detections import Detection
from fish_pdm.sizer.dossier import Dossier

_PLACE_SD = 0.05  # in lengths, as are the speeds
_FIRST_SPEED, _FIRST_SPEED_SD, _SWERVE = 0.7, 0.8, 0.45
_ACROSS = 0.6  # a fish strays less across its body than along it
_LENGTH_SD, _SLANT_SD = 0.11, 0.2
_WORST_LINK = 14.0
_LONGEST_UNSEEN_S, _LONGEST_UNSEEN_NEW_S = 2.5, 0.45
_PROMISING, _SURE = 0.4, 0.7  # scores: to begin a track, and to count toward establishing it
_ESTABLISHED = 3


@dataclass(eq=False)
class Followed:
    """A Kalman filter of constant velocity, with one covariance for both axes."""

    track_id: int
    found: Detection
    begun_ns: int
    seen_ns: int
    frame: int
    place: Array
    velocity: Array
    covariance: Array
    sure_sightings: int
    dossier: Dossier = field(default_factory=Dossier)
    retired: bool = False  # it takes no more detections, and only waits to be merged or to end

    @property
    def established(self) -> bool:
        return self.sure_sightings >= _ESTABLISHED

    @property
    def is_fish(self) -> bool:
        return self.established or bool(self.dossier.looks)

    @property
    def glimpse(self) -> Glimpse:
        return Glimpse(self.track_id, self.frame, self.seen_ns, *self.found.middle.tolist())

    def ends_at(self, time_ns: int) -> Array:
        return np.asarray(np.array(self.found[:2]) + self.velocity * (time_ns - self.seen_ns) / NS_PER_S)

    def predicted(self, time_ns: int) -> tuple[Array, Array]:
        elapsed = (time_ns - self.seen_ns) / NS_PER_S
        motion = np.array([[1, elapsed], [0, 1]])
        swerve = _SWERVE**2 * np.array([[elapsed**3 / 3, elapsed**2 / 2], [elapsed**2 / 2, elapsed]])
        return self.place + self.velocity * elapsed, motion @ self.covariance @ motion.T + swerve

    def update(self, found: Detection, frame: Frame) -> None:
        place, covariance = self.predicted(frame.time_ns)
        gain = covariance[0] / (covariance[0, 0] + _PLACE_SD**2)
        surprise = found.middle - place
        self.place, self.velocity = place + gain[0] * surprise, self.velocity + gain[1] * surprise
        self.covariance = covariance - np.outer(gain, covariance[0])
        self.found, self.seen_ns, self.frame = found, frame.time_ns, frame.index
        self.sure_sightings += found.score > _SURE


class Follower:
    def __init__(self) -> None:
        self.tracks: list[Followed] = []
        self.frames = 0
        self._ids = count(1)

    def update(self, found: list[Detection], frame: Frame) -> tuple[list[Followed], list[Followed]]:
        """The tracks seen in this frame, and those that have ended."""
        self.frames += 1
        links = dict(cheapest_pairs(self._costs(found, frame.time_ns).T, _WORST_LINK))
        for index, track in links.items():
            self.tracks[track].update(found[index], frame)
        current = self._current([self.tracks[track] for track in links.values()])
        seen = [
            self.tracks[links[index]] if index in links else self._begin(each, frame, current)
            for index, each in enumerate(found)
            if index in links or each.score > _PROMISING
        ]
        ended = [track for track in self.tracks if _is_gone(track, frame)]
        self.tracks = [track for track in dict.fromkeys(self.tracks + seen) if track not in ended]
        return seen, ended

    def restart(self, track: Followed) -> None:
        """Its latest detection is of another fish, with which it goes on under a new number."""
        self.tracks.append(replace(track, seen_ns=track.seen_ns - 1, retired=True))
        track.track_id, track.begun_ns, track.dossier = next(self._ids), track.seen_ns, Dossier()

    def _costs(self, found: list[Detection], time_ns: int) -> Array:
        costs = np.empty((len(self.tracks), len(found)))
        middles = np.array([complex(*each.middle) for each in found])
        axes = np.array([complex(*(each.snout - each.fork)) for each in found])
        for row, track in zip(costs, self.tracks, strict=True):
            place, covariance = track.predicted(time_ns)
            variance, axis = covariance[0, 0] + _PLACE_SD**2, complex(*(track.found.snout - track.found.fork))
            miss, change = (middles - complex(*place)) / axis, axes / axis
            unseen_s = (time_ns - track.seen_ns) / NS_PER_S
            misplaced = (miss.real**2 + (miss.imag / _ACROSS) ** 2) / variance
            unlike = (np.log(abs(change)) / _LENGTH_SD) ** 2 + (np.angle(change**2) / 2 / _SLANT_SD) ** 2
            row[:] = misplaced + math.log(variance / _PLACE_SD**2) + unlike / (1 + unseen_s)
            row += (7 if track.established else 3) * (change.real < 0) + 2 * (not track.established)
            row += _WORST_LINK * track.retired
        return costs

    @staticmethod
    def _current(seen: list[Followed]) -> Array:
        """The motion that fish share beyond their swimming: the rig's own, or the water's."""
        drifts = [each.velocity - _swimming(each.found) for each in seen if each.established]
        return np.median(drifts, axis=0) if len(drifts) >= 3 else np.zeros(2)

    def _begin(self, found: Detection, frame: Frame, current: Array) -> Followed:
        covariance = np.diag([_PLACE_SD**2, _FIRST_SPEED_SD**2])
        return Followed(
            next(self._ids),
            found,
            frame.time_ns,
            frame.time_ns,
            frame.index,
            found.middle,
            _swimming(found) + current,
            covariance,
            int(found.score > _SURE),
        )


def _swimming(found: Detection) -> Array:
    return _FIRST_SPEED * (found.snout - found.fork)


def _is_gone(track: Followed, frame: Frame) -> bool:
    unseen_s = (frame.time_ns - track.seen_ns) / NS_PER_S
    place, margin = track.predicted(frame.time_ns)[0], track.found.length_px / 2
    outside = (place < -margin).any() or (place > np.add(frame.size, margin)).any()
    return unseen_s > (_LONGEST_UNSEEN_S if track.established and not outside else _LONGEST_UNSEEN_NEW_S)


def cheapest_pairs(costs: Array, worst: float) -> list[tuple[int, int]]:
    """Rows and columns, each used once, taken cheapest first."""
    allowed = np.argwhere(costs < worst)
    pairs: dict[int, int] = {}
    for row, column in allowed[costs[tuple(allowed.T)].argsort(kind="stable")].tolist():
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return list(pairs.items())
