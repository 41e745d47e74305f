"""Stores one segment's result, all or nothing."""

from collections.abc import Callable

from fish_core.results import Pipeline
from fish_runtime.intake import Recording
from fish_runtime.seams import settle
from fish_runtime.segments import SegmentResult
from fish_runtime.store.reader import StoredSegment
from fish_runtime.store.writer import Writer


def commit_segment(
    writer: Writer, recording: Recording, result: SegmentResult, judges: Callable[[tuple[int, int]], Pipeline]
) -> None:
    """A recording's segments must come in order. `judges` gives a pipeline for a picture size."""
    start_ns, end_ns = result.segment.start_ns, result.segment.end_ns
    with writer.transaction():
        stored = recording.stored
        if stored is None:
            if recording.replaces:
                writer.remove_source(recording.replaces.id)
            stored = writer.add_recording(recording.fingerprint, recording.stored_path, recording.survey)
        # A segment with no whole frame has no size, but must still judge the tracks left open for it.
        size = result.picture_size or max(
            ((s.width_px, s.height_px) for s in writer.segments(stored.id)), default=(0, 0)
        )
        carried = [each.track for each in writer.tracks(stored.id, only_open=True)]
        free_id = writer.next_track_id(stored.id)
        settled = settle(result, carried, free_id, lambda track: judges(size).judge(track))

        writer.remove_open_tracks(stored.id)
        for track, verdict in settled.closed:
            writer.add_track(stored.id, track, verdict)
        for track in settled.open:
            writer.add_track(stored.id, track, None, is_open=True)
        writer.add_effort(stored.id, result.effort)
        writer.add_segment(stored.id, StoredSegment(start_ns, end_ns, result.frames, *size, result.problem))
    recording.stored, recording.from_ns = stored, end_ns
