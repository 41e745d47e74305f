"""Draws stored tracks on their footage, in a second pass."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fish_core.frames import Frame, Image
from fish_core.results import Step
from fish_core.sources import Source
from fish_core.tracks import Sighting
from fish_core.window import Window
from fish_runtime.media import overlay
from fish_runtime.segments import Job, Segment, SegmentRun
from fish_runtime.store.reader import Reader, StoredTrack


def counted_pictures(
    source: Source, store: Reader, source_id: int, window: Window, likelihood_from: Job | None = None
) -> Iterator[tuple[int, Image]]:
    """Each frame's time and picture. Likelihood maps are not stored, so `likelihood_from` is run again."""
    tracks, passages = store.tracks(source_id), store.passages(source_id)
    next_track, next_passage = next(tracks, None), next(passages, None)
    steps = _steps(likelihood_from, source, store, source_id) if likelihood_from else None
    step = next(steps, None) if steps else None
    in_view: list[StoredTrack] = []
    counts = Counter[str]()
    for frame in source.events():
        if not isinstance(frame, Frame):
            continue
        now_ns = frame.time_ns
        while next_track and next_track.track.points["time_ns"][0] <= now_ns:
            in_view.append(next_track)
            next_track = next(tracks, None)
        in_view = [each for each in in_view if each.track.points["time_ns"][-1] >= now_ns]
        while next_passage and next_passage.time_ns <= now_ns:
            counts[next_passage.direction] += 1
            next_passage = next(passages, None)
        while steps and step and step.time_ns < now_ns:
            step = next(steps, None)

        panels = [frame.bgr()]
        if steps:
            likelihood = step.likelihood if step and step.time_ns == now_ns else None
            panels.append(overlay.likelihood_picture(likelihood, window))
        overlay.draw_window(panels[0], window)
        for track, outcome, _ in in_view:
            point = track.points[np.searchsorted(track.points["time_ns"], now_ns)]
            shape = [float(point[name]) for name in Sighting._fields[1:]]
            for panel in panels if point["time_ns"] == now_ns else ():
                colour = overlay.OUTCOME_COLOURS.get(outcome, overlay.WHITE)
                overlay.draw_fish(panel, Sighting(track.track_id, *shape), colour)
        overlay.draw_counts(panels[0], counts["upstream"], counts["downstream"])
        yield now_ns, np.hstack(panels)


def _steps(job: Job, source: Source, store: Reader, source_id: int) -> Iterator[Step]:
    """Segment by segment as it was counted, so the maps are those that the tracker saw."""
    for stored in store.segments(source_id):
        segment = Segment(stored.start_ns, stored.end_ns, job.overlap_ns)
        yield from (step for step in SegmentRun(job, source, segment).steps() if segment.holds(step.time_ns))
