"""One segment of a block, as a task that any worker can do."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pickle import PicklingError
from typing import NamedTuple

from fish_runtime.archive.joined import Joined, Part, Reading
from fish_runtime.segments import Job, Segment, SegmentResult, SegmentRun
from fish_runtime.workers import Needed


class Worked(NamedTuple):
    """In the joined recordings' times and frame numbers."""

    result: SegmentResult
    readings: list[Reading]


@dataclass
class Pause:
    """A pipeline that waits at the end of a block, so that a watched camera's next file costs only itself."""

    held: tuple[Joined, SegmentRun] | None = None


@dataclass
class Stint:
    job: Job
    lead_in: Sequence[Part]
    parts: Sequence[Part]
    origin_ns: int
    segment: Segment
    pause: Pause | None = None

    @property
    def footage(self) -> list[Needed]:
        return [
            Needed(each.source.path, each.source, each.fingerprint) for each in (*self.lead_in, *self.parts)
        ]

    def __call__(self, threads: int, on_progress: Callable[[int], None]) -> Worked:
        joined, run, from_ns = self._resumed(threads) or self._started(threads)
        for step in run.read(from_ns):
            on_progress(step.time_ns - self.segment.start_ns)
        if (
            run.result.problem and run.threads > 1
        ):  # what a threaded decoder makes of damage depends on timing
            return self(1, on_progress)
        if self.pause and self._is_warm(run):
            with suppress(TypeError, PicklingError):  # a plugin that cannot be copied starts again instead
                self.pause.held, run = (joined, run), copy.deepcopy(run, {id(joined): joined})
        for step in run.finish(joined.end_ns):
            on_progress(step.time_ns - self.segment.start_ns)
        return Worked(run.result, joined.readings)

    def _started(self, threads: int) -> tuple[Joined, SegmentRun, int]:
        joined = Joined(self.lead_in, self.parts, self.origin_ns)
        return joined, SegmentRun(self.job, joined, self.segment, threads), self.segment.warm_up_from_ns

    def _resumed(self, threads: int) -> tuple[Joined, SegmentRun, int] | None:
        if not self.pause or not self.pause.held:
            return None
        (joined, run), self.pause.held = self.pause.held, None
        parts, done = [*self.lead_in, *self.parts], [each.fingerprint for each in joined.parts]
        starts_alike = run.result.segment == self.segment and joined.lead == len(self.lead_in)
        if not starts_alike or done != [each.fingerprint for each in parts[: len(done)]]:
            return None
        joined.parts = parts
        return joined, run, joined.end_ns

    def _is_warm(self, run: SegmentRun) -> bool:
        """Only then is finishing a copy no more than closing its tracks."""
        stretches = run.result.stretches
        is_last = self.segment.end_ns is None and bool(stretches)
        return is_last and stretches[-1].last_ns - stretches[-1].first_ns >= self.job.overlap_ns
