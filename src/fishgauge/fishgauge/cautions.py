"""Notes on recordings that were read in full, but whose low count may not mean few fish."""

from collections.abc import Iterator, Sequence

import numpy as np

from fish_core.frames import NS_PER_S
from fish_core.window import Window
from fish_report.ladder.frame_rates import FEWEST_LOOKS_PER_S
from fish_runtime.intake import Recording
from fish_runtime.store.reader import Reader
from fish_tracker.settings import CountSettings
from fish_tracker.window import window_for


def cautions(recordings: Sequence[Recording], store: Reader, settings: CountSettings) -> Iterator[str]:
    """From the store, so that they are told again on every run."""
    sizes = set()
    for recording in recordings:
        if not recording.stored:
            continue
        path, effort = recording.source.path, store.effort(recording.stored.id)
        segments = [each for each in store.segments(recording.stored.id) if each.frames]
        sizes |= {(each.width_px, each.height_px) for each in segments}
        total_ns = sum(each.end_ns - each.start_ns for each in effort)
        unusable_ns = sum(each.end_ns - each.start_ns for each in effort if not each.usable)
        frames = sum(each.frames for each in segments)
        if unusable_ns > total_ns / 2:
            yield (
                f"{path}: {unusable_ns / total_ns:.0%} of it shows nothing that this method "
                "can count in. Treat that time as missing, not as no fish."
            )
        elif frames < FEWEST_LOOKS_PER_S * total_ns / NS_PER_S:
            yield (
                f"{path}: has only {frames * NS_PER_S / total_ns:.2g} frames a second, so all but slow fish "
                "may be missed. Record at 10 or more."
            )
    if settings.plugins.looks_per_s < FEWEST_LOOKS_PER_S:
        yield f"looks_per_s is only {settings.looks_per_s:g}, so all but slow fish may be missed. Raise it."
    hidden = max((_share_of_line_masked(window_for(settings, size)) for size in sizes), default=0)
    if hidden > 1 / 2:
        yield (
            f"Masks cover {hidden:.0%} of the counting line, so fish may be missed. "
            "Set roi so that its middle is clear, and check it with --preview."
        )


def _share_of_line_masked(window: Window) -> float:
    region, *masks = (
        (box.y, box.x, box.height, box.width) if window.vertical else box
        for box in (window.region, *window.masks)
    )
    masked = np.zeros(max(window.picture_size), bool)
    for along, across, length, breadth in masks:
        masked[across : across + breadth] |= along <= window.mid_line_px < along + length
    _, across, _, breadth = region
    return float(masked[across : across + breadth].mean())
