"""Works recordings' segments on a pool of threads, and commits each as its turn comes."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from fish_core.errors import SettingsError, SourceError
from fish_core.frames import NS_PER_S
from fish_core.results import Pipeline
from fish_runtime.commits import commit_segment
from fish_runtime.intake import Recording
from fish_runtime.segments import Job, Segment, SegmentResult, work_segment
from fish_runtime.store.writer import Writer

REPORT_EVERY_S = 0.25
MAX_DECODER_THREADS = 4  # each holds frames of its own
AHEAD_PER_WORKER = 4
LARGE_PICTURE_PIXELS = 1_500_000

# What is being done, and the seconds of footage done and to do.
Progress = Callable[[str, float, float], None]


@dataclass(eq=False)
class _Task:
    recording: Recording
    segment: Segment
    reached_ns: int = 0
    future: Future[SegmentResult] = field(init=False)


def _work_in(recording: Recording) -> int:
    return recording.survey.frames * recording.survey.pixels


class Batch:
    """Results do not depend on the number of threads, or on where an earlier run was stopped."""

    def __init__(self, job: Job, writer: Writer, threads: int, progress: Progress) -> None:
        self.problems: list[str] = []  # those that the store does not keep, since another try may work
        self._job, self._writer, self._threads, self._progress = job, writer, threads, progress
        self._stop = threading.Event()
        self._failed: set[Recording] = set()
        self._judges: Callable[[tuple[int, int]], Pipeline] = cache(lambda size: job.make_pipeline(size, 0))
        self._done_ns = self._total_ns = 0

    def run(self, recordings: Sequence[Recording]) -> None:
        # The most work first, so that no core is left with a long file at the end.
        to_do = sorted((r for r in recordings if r.from_ns is not None), key=_work_in, reverse=True)
        self._total_ns = sum(max(0, (r.survey.duration_ns or 0) - (r.from_ns or 0)) for r in to_do)
        # Two cores on one large picture's decoder need far less memory than a decoder each.
        self._run([r for r in to_do if r.survey.pixels > LARGE_PICTURE_PIXELS], (self._threads + 1) // 2)
        self._run([r for r in to_do if r.survey.pixels <= LARGE_PICTURE_PIXELS], self._threads)

    def _run(self, recordings: Sequence[Recording], workers: int) -> None:
        tasks, active = self._tasks(recordings), deque[_Task]()
        with ThreadPoolExecutor(workers) as pool:
            try:
                while self._start_more(tasks, active, pool, workers):
                    running = [task.future for task in active if not task.future.done()]
                    if not any(self._ready(active)):
                        wait(running, REPORT_EVERY_S, FIRST_COMPLETED)
                    for task in list(self._ready(active)):
                        active.remove(task)
                        self._conclude(task)
                        self._done_ns += task.reached_ns
                    reached_ns = self._done_ns + sum(task.reached_ns for task in active)
                    self._progress(
                        "Counting", reached_ns / NS_PER_S, max(self._total_ns, reached_ns) / NS_PER_S
                    )
            except BaseException:
                self._stop.set()
                raise

    def _tasks(self, recordings: Sequence[Recording]) -> Iterator[_Task]:
        for recording in recordings:
            try:
                segments = self._job.segments(
                    recording.source, recording.survey.duration_ns, recording.from_ns or 0
                )
            except SourceError as error:
                self.problems.append(str(error))
                continue
            yield from (_Task(recording, segment) for segment in segments)

    def _start_more(self, tasks: Iterator[_Task], active: deque[_Task], pool: Executor, workers: int) -> bool:
        fresh = list(islice(tasks, AHEAD_PER_WORKER * workers - len(active)))
        active.extend(fresh)
        for task in fresh:
            decoders = min(MAX_DECODER_THREADS, -(-self._threads // min(workers, len(active))))
            task.future = pool.submit(self._work, task, decoders)
        return bool(active)

    def _work(self, task: _Task, decoders: int) -> SegmentResult:
        def on_progress(time_ns: int) -> None:
            if self._stop.is_set() or task.recording in self._failed:
                raise CancelledError
            task.reached_ns = max(0, time_ns - task.segment.start_ns)

        on_progress(0)
        return work_segment(self._job, task.recording.source, task.segment, decoders, on_progress)

    @staticmethod
    def _ready(active: deque[_Task]) -> Iterator[_Task]:
        """Those that are done, and that follow no unfinished segment of their recording."""
        waiting = set()
        for task in active:
            if task.recording not in waiting and task.future.done():
                yield task
            else:
                waiting.add(task.recording)

    def _conclude(self, task: _Task) -> None:
        if task.recording in self._failed:
            return
        try:
            commit_segment(self._writer, task.recording, task.future.result(), self._judges)
        except (SourceError, SettingsError) as error:
            self._failed.add(task.recording)
            path = task.recording.source.path
            self.problems.append(str(error) if isinstance(error, SourceError) else f"{path}: {error}")
