"""Wires sources, the counter and the store together."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fish_camera import find_sources
from fish_core.frames import NS_PER_S
from fish_core.results import Pipeline
from fish_runtime.batch import Batch, Progress
from fish_runtime.intake import Recording, looking_at, take_in
from fish_runtime.outputs import check_ours
from fish_runtime.segments import Job
from fish_runtime.settings import RunSettings
from fish_runtime.store.reader import Reader, read_results
from fish_runtime.store.writer import Run, write_results
from fish_runtime.tables import PASSAGES_NAME, TRACKS_NAME, passage_rows, write_tables
from fish_runtime.threads import thread_budget
from fish_runtime.versions import versions
from fish_tracker.settings import CountSettings
from fishgauge import __version__
from fishgauge.cautions import cautions
from fishgauge.options import AnyPath, Inputs, gather, listed
from fishgauge.pictures import write_videos
from fishgauge.result import CountResult, Summary

SETTLING_S = 10  # after the warm-up, for fish in view to be found before a segment's own time starts


def count(
    inputs: Inputs,
    *,
    out: AnyPath,
    config: AnyPath | None = None,
    video: bool = False,
    show_likelihood: bool = False,
    progress: Progress = lambda doing, done_s, total_s: None,
    **settings: Any,
) -> CountResult:
    """Count the fish in videos, bags, folders of those or folders of images, and save the results in `out`.

    `settings` are those of docs/settings.md, and override the YAML file `config`; `upstream` is required.
    An input that cannot be counted in full is named in the result's `problems`. Any other mistake raises
    `FishgaugeError`. Running again finishes what is left, and counts nothing twice.
    """
    summary = count_into(Path(out), inputs, *gather(config, settings), video, show_likelihood, progress)
    with read_results(summary.out) as store:
        return CountResult(**vars(summary), passages=list(passage_rows(store)))


def count_into(
    out: Path,
    inputs: Inputs,
    chosen: CountSettings,
    how: RunSettings,
    video: bool,
    show_likelihood: bool,
    progress: Progress,
) -> Summary:
    """As `count`, without a season's passages in memory."""
    found = find_sources(listed(inputs), how.fps, how.topic)
    with thread_budget(how.threads) as threads, looking_at(found.sources) as looked_at:
        job = _job(chosen)  # its libraries load while the recordings are looked at
        with write_results(out, Run("count", chosen.as_text(), versions(__version__), how.site)) as writer:
            for name in (PASSAGES_NAME, TRACKS_NAME):
                check_ours(writer, name)
            intake = take_in(looked_at, writer)
            fresh = [recording for recording in intake.recordings if recording.from_ns is not None]
            batch = Batch(job, writer, threads, progress)
            try:
                batch.run(fresh)
            finally:
                write_tables(writer)
            counted = [recording for recording in intake.recordings if recording.from_ns is None]
            videos, undrawn = (
                write_videos(counted, writer, chosen, job if show_likelihood else None, threads, progress)
                if video or show_likelihood
                else ([], [])
            )
            totals = writer.totals()
            return Summary(
                out=writer.folder.resolve(),
                recordings=len(writer.named_sources()),
                counted_now=sum(recording.from_ns is None for recording in fresh),
                upstream=totals.upstream,
                downstream=totals.downstream,
                set_aside=totals.set_aside,
                watched_s=totals.usable_ns / NS_PER_S,
                unusable_s=totals.unusable_ns / NS_PER_S,
                problems=[
                    *found.problems,
                    *intake.problems,
                    *batch.problems,
                    *_damage(counted, writer),
                    *undrawn,
                ],
                notes=[
                    *found.notes,
                    *intake.notes,
                    *_replacements(fresh),
                    *cautions(counted, writer, chosen),
                ],
                videos=videos,
            )


def _job(settings: CountSettings) -> Job:
    from fish_tracker.counter import Counter
    from fish_tracker.stages import APPEARANCES, RULES, TRACKERS

    # A wrong name should stop us before anything is written.
    APPEARANCES.load(settings.plugins.appearance)
    TRACKERS.load(settings.plugins.tracker)
    RULES.load(settings.plugins.rule)
    one_at_a_time = threading.Lock()  # so that a plugin can fill a cache of its own in safety

    def make_counter(picture_size: tuple[int, int], offset_ns: int) -> Pipeline:
        with one_at_a_time:
            return Counter(settings, picture_size, offset_ns)

    return Job(make_counter, overlap_ns=round((settings.warm_up_s + SETTLING_S) * NS_PER_S))


def _damage(recordings: list[Recording], store: Reader) -> Iterator[str]:
    """From the store, so that it is told again on every run."""
    for recording in recordings:
        segments = store.segments(recording.stored.id) if recording.stored else []
        if problem := next((segment.problem for segment in segments if segment.problem), None):
            yield f"{recording.source.path}: {problem}"


def _replacements(recordings: list[Recording]) -> list[str]:
    return [
        f"{recording.source.path}: has grown or been repaired, so its earlier results were replaced."
        for recording in recordings
        if recording.replaces and recording.stored
    ]
