"""Sets aside tracks that are no fish."""

import numpy as np

from fish_core.tracks import Track
from fish_core.window import Window
from fish_tracker.passages import best_views
from fish_tracker.settings import CountSettings

CLEAREST_SHARE = 0.5  # of a track's frames: a fish may be hidden in the rest
FISH_LIKE_SUPPORT = 0.45
# Debris passes for a small fish now and then as it tumbles, so less is taken on trust from those.
SMALL_WIDTHS = 0.18
SMALL_FISH_LIKE_SUPPORT = 0.72


def reason_to_refuse(track: Track, settings: CountSettings, window: Window) -> str | None:
    length_widths = 2 * np.median(best_views(track, window)["half_length"]) / window.length_px
    if length_widths < settings.min_length_widths:
        return "too short"
    supports = np.sort(np.trim_zeros(track.points["support"]))  # from first seen to last seen
    support = supports[int(len(supports) * (1 - CLEAREST_SHARE)) :].mean() if len(supports) else 0
    needed = np.interp(
        length_widths * settings.magnification,
        [SMALL_WIDTHS / 2, SMALL_WIDTHS],
        [SMALL_FISH_LIKE_SUPPORT, FISH_LIKE_SUPPORT],
    )
    return "not like a fish" if support < needed else None
