"""The chance that a track which crossed is one fish that passed, from what the track itself shows."""

import math

import numpy as np

from fish_core.frames import NS_PER_S
from fish_core.tracks import Track
from fish_core.window import Window

UNLIKE = ("like_debris", "like_animal", "like_snake")

# Log odds for each sign. training/ladder/confidence.py fits them, on simulated scenes.
WEIGHTS = {
    "always": -6.0,
    "no debris": 1.4,
    "plainest views": 5.0,
    "time in plain view": 0.3,
    "way seen": 1.0,
    "nearer end": 1.2,
    "seen on both sides": 2.0,
    "has a head": 2.0,
}
LOOKS = 3.0  # the independent close looks that a track's amount to


def confidence_in(track: Track, window: Window) -> float:
    """That it is one real thing that passed, times that this is no other animal."""
    signs = signs_of(track, window)
    debris, animal, snake = unlikeness(track)
    fish, other = (1.001 - debris - animal - snake) ** LOOKS, (animal + snake) ** LOOKS
    return fish / (fish + other) / (1 + math.exp(-sum(WEIGHTS[name] * sign for name, sign in signs.items())))


def unlikeness(track: Track) -> list[float]:
    """The chances of debris, another animal and a snake."""
    return [_while_seen(track, name) for name in UNLIKE]


def plainest_support(track: Track) -> float:
    """That of its best quarter: a fish may be hidden for the rest."""
    supports = np.sort(np.trim_zeros(track.points["support"]))
    return float(supports[len(supports) * 3 // 4 :].mean()) if len(supports) else 0.0


def signs_of(track: Track, window: Window) -> dict[str, float]:
    points = track.points
    along, support = window.along(points["x"], points["y"]), points["support"]
    seen = along[support > 0] if support.any() else along
    debris = min(_while_seen(track, "like_debris") + 0.02, 0.98)
    duration_s = (points["time_ns"][-1] - points["time_ns"][0]) / NS_PER_S
    return {
        "always": 1.0,
        "no debris": math.log((1 - debris) / debris),
        "plainest views": plainest_support(track),
        "time in plain view": math.log(min(support.mean() * duration_s, 3) + 0.1),
        "way seen": float(abs(seen[-1] - seen[0])),
        "nearer end": math.log(min(abs(along[0]), abs(along[-1]), 0.3) + 0.03),
        "seen on both sides": float(seen[0] * seen[-1] < 0),
        "has a head": _while_seen(track, "heading"),
    }


def _while_seen(track: Track, name: str) -> float:
    """The mean size of a field, weighted by support. Older records have NaN for it."""
    return float(
        np.average(np.abs(np.nan_to_num(track.points[name])), weights=track.points["support"] + 1e-9)
    )
