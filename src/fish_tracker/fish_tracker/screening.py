"""Sets aside tracks that are no fish."""

import numpy as np

from fish_core.tracks import Track
from fish_core.window import Window
from fish_tracker.passages import best_views
from fish_tracker.settings import CountSettings

FISH_LIKE_SUPPORT = 0.4


def reason_to_refuse(track: Track, settings: CountSettings, window: Window) -> str | None:
    best = best_views(track, window)
    if 2 * np.median(best["half_length"]) < settings.min_length_widths * window.length_px:
        return "too short"
    if np.quantile(track.points["support"], 0.75) < FISH_LIKE_SUPPORT:
        return "not like a fish"
    return None
