"""Sets aside tracks that are no fish."""

import numpy as np

from fish_core.tracks import Track
from fish_core.window import Window
from fish_tracker.passages import best_views
from fish_tracker.settings import CountSettings

CLEAREST_SHARE = 0.5  # of a track's frames: a fish may be hidden in the rest
FISH_LIKE_SUPPORT = 0.28
# Debris passes for a small fish now and then, so less is taken on trust from those,
SMALL_WIDTHS = 0.22
SMALL_EXTRA = 0.35
TUMBLING_EXTRA = 0.3  # and less again if they tumble,
TUMBLING_RAD = 0.14  # which this spread of angles shows


def reason_to_refuse(track: Track, settings: CountSettings, window: Window) -> str | None:
    debris, animal, snake = (
        np.average(track.points[name], weights=track.points["support"] + 1e-9)
        for name in ("like_debris", "like_animal", "like_snake")
    )
    if debris + animal + snake > 0.5:
        return max((debris, "weed or debris"), (animal, "another animal"), (snake, "a snake"))[1]
    best = best_views(track, window)
    length_widths = 2 * np.median(best["half_length"]) / window.length_px
    if length_widths < settings.min_length_widths:
        return "too short"
    supports = np.sort(np.trim_zeros(track.points["support"]))  # from first seen to last seen
    support = supports[int(len(supports) * (1 - CLEAREST_SHARE)) :].mean() if len(supports) else 0
    small = np.interp(length_widths * settings.magnification, [0.6 * SMALL_WIDTHS, SMALL_WIDTHS], [1, 0])
    tumbling = np.interp(np.std(best["angle"]), [TUMBLING_RAD / 2, TUMBLING_RAD], [0, 1])
    needed = FISH_LIKE_SUPPORT + small * (SMALL_EXTRA + TUMBLING_EXTRA * tumbling)
    return "not like a fish" if support < min(needed, 0.85) else None
