"""The chance that a track which crossed is one fish that passed, from what the track itself shows."""

import math

import numpy as np

from fish_core.tracks import Track
from fish_core.window import Window

UNLIKE = ("like_debris", "like_animal", "like_snake")

# Log odds for each sign. training/ladder/confidence.py fits them, on simulated scenes.
WEIGHTS = {
    "always": -8.18,
    "no debris": 1.92,
    "plainest views": 4.88,
    "usual view": 1.59,
    "way seen": 4.3,
    "nearer end": 0.68,
}
OWN_SUPPORT = 0.45  # a track that is never this plain may be the echo of the fish that the looks saw
LOOKS = 3.0  # the independent close looks that a track's amount to


def confidence_in(track: Track, window: Window) -> float:
    """That it is one real thing that passed, times that this is no other animal."""
    signs = signs_of(track, window)
    debris, animal, snake = unlikeness(track)
    fish, other = math.pow(1.001 - debris - animal - snake, LOOKS), math.pow(animal + snake, LOOKS)
    own = min(1.0, signs["plainest views"] / OWN_SUPPORT) ** 2
    return own * fish / (fish + other) / (1 + math.exp(-sum(WEIGHTS[name] * signs[name] for name in signs)))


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
    return {
        "always": 1.0,
        "no debris": math.log((1 - debris) / debris),
        "plainest views": plainest_support(track),
        "usual view": float(support.mean()),
        "way seen": float(abs(seen[-1] - seen[0])),
        "nearer end": math.log(min(abs(along[0]), abs(along[-1]), 0.3) + 0.03),
    }


def _while_seen(track: Track, name: str) -> float:
    """The mean of a field, weighted by support. Older records have NaN for it."""
    return float(np.average(np.nan_to_num(track.points[name]), weights=track.points["support"] + 1e-9))
