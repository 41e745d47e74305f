"""Whether fits are of one fish, judged in 3D. It mends what following in one picture gets wrong."""

import math

import numpy as np

from fish_core.frames import NS_PER_S
from fish_pdm.sizer.dossier import Look
from fish_pdm.sizer.following import Followed

_HANDOVER_NS = 400_000_000  # for which an old and a new track of one fish may both be seen
_LONGEST_GAP_S = 4
_NEAR, _STRAY_PER_S = 0.06, 0.15  # in lengths, across the line of sight
_RANGE_SD, _RANGE_SD_PER_S = 0.03, 0.04
_LENGTH_SD = 0.015
_SAME, _ANOTHER = 12.0, 30.0  # squared deviations
_USUAL_SPEED = 1.0  # lengths a second


def is_another_fish(look: Look, earlier: list[Look]) -> bool:
    """As when one leaves or hides just where another appears."""
    return (
        bool(earlier)
        and look.seen.time_ns - earlier[-1].seen.time_ns > _HANDOVER_NS
        and _distance(look, earlier) > _ANOTHER
    )


def merge_doubles(tracks: list[Followed], time_ns: int) -> None:
    """Each track that has just been fitted takes over any other of the same fish, which leaves the list."""
    for track in list(tracks):
        looks = track.dossier.looks
        if track in tracks and looks and looks[-1].seen.time_ns == time_ns:
            for other in [each for each in tracks if each is not track and _same_fish(track, each)]:
                track.dossier.absorb(other.dossier)
                tracks.remove(other)


def _same_fish(one: Followed, other: Followed) -> bool:
    """`other` may be a double of it, or may have lost it."""
    now, earlier = one.dossier.looks[-1], other.dossier.looks
    if not earlier:
        return False
    gap_ns = now.seen.time_ns - earlier[-1].seen.time_ns
    took_over = one.begun_ns > other.seen_ns - _HANDOVER_NS and gap_ns < _LONGEST_GAP_S * NS_PER_S
    overlap = math.dist(one.found.middle, other.ends_at(one.seen_ns).mean(0)) < 0.3 * one.found.length_px
    if not (took_over or overlap or gap_ns < _HANDOVER_NS) or _were_apart(one.dossier.looks, earlier):
        return False
    return _distance(now, earlier) < _SAME


def _were_apart(ours: list[Look], theirs: list[Look]) -> bool:
    at = {look.seen.time_ns: look for look in theirs}
    return any(_distance(look, [at[look.seen.time_ns]]) > _SAME for look in ours if look.seen.time_ns in at)


def _distance(now: Look, earlier: list[Look]) -> float:
    """Squared deviations from where the earlier fish would be by now, and from its size and heading."""
    last, first = earlier[-1], earlier[max(len(earlier) - 6, 0)]
    surest = min((look.view.evidence for look in earlier), key=lambda evidence: evidence.sd)
    length, posture = math.exp(surest.log_length), last.view.posture
    elapsed_s = (now.seen.time_ns - last.seen.time_ns) / NS_PER_S
    span_s = (last.seen.time_ns - first.seen.time_ns) / NS_PER_S
    if span_s > 0.2:
        velocity, stray = (posture.position - first.view.posture.position) / span_s, _STRAY_PER_S
    else:
        velocity, stray = posture.axes[:, 0] * length * _USUAL_SPEED, 2 * _STRAY_PER_S
    here = now.view.posture.position
    miss, distance = here - posture.position - velocity * elapsed_s, math.hypot(*here)
    deeper = miss @ here / distance
    aside = float(np.linalg.norm(miss - deeper * here / distance))
    size_sd = math.hypot(_LENGTH_SD, now.view.evidence.sd, surest.sd)
    range_sd = math.hypot(
        _RANGE_SD + _RANGE_SD_PER_S * elapsed_s, now.view.evidence.sd, last.view.evidence.sd
    )
    turned_round = elapsed_s > 0 and now.view.posture.axes[:, 0] @ posture.axes[:, 0] < 0
    return float(
        (aside / length / (_NEAR + stray * elapsed_s)) ** 2
        + (deeper / distance / range_sd) ** 2
        + ((now.view.evidence.log_length - surest.log_length) / size_sd) ** 2
        + 2 * _SAME * turned_round
    )
