"""Feeds frames to a pipeline, and starts a fresh one after every break. Files and live streams share it."""

from collections.abc import Callable

from fish_core.frames import Event, Frame
from fish_core.results import Pipeline, Step
from fish_runtime.effort import EffortLog

# From the picture's size, and an offset in nanoseconds that varies the seed.
PipelineMaker = Callable[[tuple[int, int], int], Pipeline]


class Runner:
    """Track ids start afresh with each pipeline, whose last Steps are never mixed with the next one's."""

    def __init__(self, make_pipeline: PipelineMaker, offset_ns: int = 0) -> None:
        self.effort = EffortLog()
        self._make_pipeline = make_pipeline
        self._offset_ns = offset_ns
        self._pipeline: Pipeline | None = None

    def push(self, event: Event) -> list[Step]:
        """The caller sends a break, or calls `finish`, before a frame that is earlier or of another size."""
        if not isinstance(event, Frame):
            return self.finish()
        if self._pipeline is None:
            self._pipeline = self._make_pipeline(event.size, self._offset_ns)
        return self._logged(self._pipeline.step(event))

    def finish(self) -> list[Step]:
        """End every track. More frames may follow."""
        pipeline, self._pipeline = self._pipeline, None
        steps = self._logged(pipeline.finish()) if pipeline else []
        self.effort.end()
        return steps

    def _logged(self, steps: list[Step]) -> list[Step]:
        for step in steps:
            self.effort.add(step.time_ns, step.usable)
        return steps
