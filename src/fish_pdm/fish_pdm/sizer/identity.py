"""Whether two tracks are of one fish, judged in three dimensions once both have been fitted."""

import math

import numpy as np

from fish_core.frames import NS_PER_S
from fish_pdm.sizer.dossier import Look
from fish_pdm.sizer.following import Followed

_TOGETHER_NS = 300_000_000
_NEAR, _STRAY_PER_S = 0.12, 0.2  # in lengths, across the line of sight
_RANGE_SD, _RANGE_SD_PER_S = 0.03, 0.04
_LENGTH_SD = 0.015
_LIMIT = 12.0
_USUAL_SPEED = 1.0  # lengths a second


def merge_doubles(tracks: list[Followed], time_ns: int) -> None:
    """Each track that has just been fitted takes over any other of the same fish, which leaves the list."""
    for track in list(tracks):
        looks = track.dossier.looks
        if track in tracks and looks and looks[-1].seen.time_ns == time_ns:
            for other in [each for each in tracks if each is not track and _same_fish(track, each)]:
                track.dossier.absorb(other.dossier)
                tracks.remove(other)


def _same_fish(one: Followed, other: Followed) -> bool:
    """`other` may be a double of it, or may have lost it behind another fish."""
    if not other.dossier.looks:
        return False
    now, then = one.dossier.looks[-1], other.dossier.looks[-1]
    elapsed_s = (now.seen.time_ns - then.seen.time_ns) / NS_PER_S
    if other.seen_ns == one.seen_ns and elapsed_s * NS_PER_S > _TOGETHER_NS and not _overlap(one, other):
        return False
    if _were_apart(one.dossier.looks, other.dossier.looks):
        return False
    return _distance(now, other.dossier.looks, elapsed_s) < _LIMIT


def _overlap(one: Followed, other: Followed) -> bool:
    return math.dist(one.found.middle, other.found.middle) < 0.3 * one.found.length_px


def _were_apart(ours: list[Look], theirs: list[Look]) -> bool:
    at = {look.seen.time_ns: look for look in theirs}
    return any(
        _distance(look, [at[look.seen.time_ns]], 0) > _LIMIT for look in ours if look.seen.time_ns in at
    )


def _distance(now: Look, earlier: list[Look], elapsed_s: float) -> float:
    """Squared deviations from where the earlier fish would be by now, and from its size."""
    last, first = earlier[-1], earlier[max(len(earlier) - 6, 0)]
    length, posture = math.exp(last.view.evidence.log_length), last.view.posture
    span_s = (last.seen.time_ns - first.seen.time_ns) / NS_PER_S
    if span_s > 0.2:
        velocity, stray = (posture.position - first.view.posture.position) / span_s, _STRAY_PER_S
    else:
        velocity, stray = posture.axes[:, 0] * length * _USUAL_SPEED, 1.5 * _STRAY_PER_S
    here = now.view.posture.position
    miss, distance = here - posture.position - velocity * elapsed_s, math.hypot(*here)
    deeper = miss @ here / distance
    aside = float(np.linalg.norm(miss - deeper * here / distance))
    size_sd = math.hypot(_LENGTH_SD, now.view.evidence.sd, last.view.evidence.sd)
    return float(
        (aside / length / (_NEAR / 2 + stray * elapsed_s)) ** 2
        + (deeper / distance / math.hypot(_RANGE_SD + _RANGE_SD_PER_S * elapsed_s, size_sd)) ** 2
        + ((now.view.evidence.log_length - last.view.evidence.log_length) / size_sd) ** 2
        + 100 * (now.view.posture.axes[:, 0] @ posture.axes[:, 0] < 0) * (elapsed_s > 0)
    )
