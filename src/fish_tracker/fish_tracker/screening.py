"""Sets aside tracks that are no fish."""

from fish_core.results import Passage
from fish_core.tracks import Track
from fish_core.window import Window
from fish_tracker.confidence import plainest_support, unlikeness
from fish_tracker.passages import length_of
from fish_tracker.settings import CountSettings

REASONS = ("weed or debris", "another animal", "a snake")
# For a track that did not cross, and so has no confidence:
FISH_LIKE_SUPPORT = 0.7
UNLIKE_A_FISH = 0.28


def reason_to_refuse(
    track: Track, passage: Passage | None, settings: CountSettings, window: Window
) -> str | None:
    """`passage` is what it would count as."""
    if length_of(track, window) < settings.min_length_widths * window.length_px:
        return "too short"
    unlike = unlikeness(track)
    if passage and passage.confidence is not None:
        is_fish = passage.confidence >= 0.5
    else:
        is_fish = sum(unlike) < UNLIKE_A_FISH and plainest_support(track) > FISH_LIKE_SUPPORT
    if is_fish:
        return None
    return REASONS[unlike.index(max(unlike))] if sum(unlike) >= UNLIKE_A_FISH else "not like a fish"
