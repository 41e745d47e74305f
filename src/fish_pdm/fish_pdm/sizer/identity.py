"""Whether fits are of one fish, by size, range and heading. It mends what following in 2D gets wrong."""

import math

from fish_core.frames import NS_PER_S
from fish_pdm.sizer.dossier import Look
from fish_pdm.sizer.followed import Followed

_HANDOVER_NS = 400_000_000  # for which an old and a new track of one fish may both be seen
_TOGETHER = 0.25  # in lengths: how near two fits of one fish at one moment are
_RANGE_SD, _RANGE_SD_PER_S = 0.02, 0.06
_LENGTH_SD = 0.012
_NEAR, _STRAY_PER_S, _STRAY_IF_SWINGING = 0.07, 0.14, 0.3  # in lengths, from where it was heading
_SAME, _ANOTHER = 11.0, 20.0  # squared deviations


def is_another_fish(look: Look, earlier: list[Look]) -> bool:
    """As when one leaves or hides just where another appears."""
    after_a_gap = bool(earlier) and look.seen.time_ns - earlier[-1].seen.time_ns > _HANDOVER_NS
    return after_a_gap and _unlikeness(look, earlier) > _ANOTHER


def merge_doubles(tracks: list[Followed], time_ns: int, swinging: bool) -> None:
    """Each track that has just been fitted takes over the likeliest other of the same fish."""
    stray = _STRAY_IF_SWINGING if swinging else _STRAY_PER_S
    for track in list(tracks):
        looks = track.dossier.looks
        if track in tracks and looks and looks[-1].seen.time_ns == time_ns:
            costs = {
                other: _cost(track, other, stray)
                for other in tracks
                if other is not track and other.dossier.looks
            }
            if costs and costs[other := min(costs, key=lambda each: costs[each])] < _SAME:
                if len(other.dossier.looks) > len(looks):  # it has had longer to learn the fish's speed
                    track.velocity = other.velocity
                track.dossier.absorb(other.dossier)
                tracks.remove(other)


def _cost(one: Followed, other: Followed, stray: float) -> float:
    """`other` may be a double of it, or may have lost it."""
    now, earlier = one.dossier.looks[-1], other.dossier.looks
    at = {look.seen.time_ns: look for look in earlier}
    if both := [(look, at[look.seen.time_ns]) for look in one.dossier.looks if look.seen.time_ns in at]:
        return 0.0 if all(_coincide(*each) for each in both) else math.inf
    if one.begun_ns < other.seen_ns - _HANDOVER_NS and other.seen_ns < one.seen_ns - _HANDOVER_NS:
        return math.inf  # they were seen side by side
    aside = math.dist(one.place, other.predicted(one.seen_ns)[0]) / one.found.length_px
    spread = _NEAR + stray * (one.seen_ns - other.seen_ns) / NS_PER_S
    # The longer it has been lost, the more other fish could have come to its place.
    return (aside / spread) ** 2 + 2 * math.log(spread / _NEAR) + _unlikeness(now, earlier)


def _coincide(one: Look, other: Look) -> bool:
    apart = math.dist(one.view.posture.position, other.view.posture.position)
    return apart < _TOGETHER * math.exp(one.view.evidence.log_length)


def _unlikeness(now: Look, earlier: list[Look]) -> float:
    """Squared deviations from the earlier fish's range, size and heading."""
    last, ours = earlier[-1], now.view.evidence
    surest = min((look.view.evidence for look in earlier), key=lambda evidence: evidence.sd)
    elapsed_s = (now.seen.time_ns - last.seen.time_ns) / NS_PER_S
    farther = math.log(math.hypot(*now.view.posture.position) / math.hypot(*last.view.posture.position))
    range_sd = math.hypot(_RANGE_SD + _RANGE_SD_PER_S * elapsed_s, ours.sd, last.view.evidence.sd)
    longer = (ours.log_length - surest.log_length) / math.hypot(_LENGTH_SD, ours.sd, surest.sd)
    turned_round = now.view.posture.axes[:, 0] @ last.view.posture.axes[:, 0] < 0
    return float((farther / range_sd) ** 2 + longer**2 + _ANOTHER * turned_round)
