"""Runs an endless stream, whose frames are pushed in one at a time, into the store."""

from dataclasses import replace

from fish_core.breaks import BreakDetector
from fish_core.frames import NS_PER_S, Event, Frame
from fish_core.results import Step
from fish_runtime.judged import ended_in
from fish_runtime.runner import PipelineMaker, Runner
from fish_runtime.store.writer import Writer

SAVE_EFFORT_EVERY_NS = 5 * NS_PER_S


class LiveRunner:
    """Whatever it returns is already committed, and its track ids are those in the store.

    A stream is known by its name and by the UTC time of its zero. To carry on one after a restart,
    give the same two. Only one thread at a time may call it.
    """

    def __init__(
        self, writer: Writer, name: str, make_pipeline: PipelineMaker, utc_anchor_ns: int | None = None
    ) -> None:
        self._writer = writer
        self._runner = Runner(make_pipeline)
        self._breaks = BreakDetector()
        self._size = (0, 0)
        self._saved_ns = 0
        with writer.transaction():
            self.source_id = writer.add_stream(name, utc_anchor_ns)
        self._first_id = self._free_id = writer.next_track_id(self.source_id)

    def push(self, event: Event) -> list[Step]:
        """A gap, a step back in time or a new picture size starts afresh, whether announced or not."""
        if not isinstance(event, Frame):
            return self.pause()
        broken = self._breaks.before(event.time_ns) or event.size != self._size
        self._size = event.size
        closing = self.pause() if broken else []
        return closing + self._commit(self._runner.push(event))

    def pause(self) -> list[Step]:
        """End every track, and save all. Call it before stopping too. Until the next frame is downtime."""
        steps = self._commit(self._runner.finish(), always=True)
        self._first_id = self._free_id
        return steps

    def _commit(self, steps: list[Step], always: bool = False) -> list[Step]:
        if not steps:
            return steps
        steps = [self._renumbered(step) for step in steps]
        ended = [judged for step in steps for judged in ended_in(step)]
        if ended or always or abs(steps[-1].time_ns - self._saved_ns) >= SAVE_EFFORT_EVERY_NS:
            with self._writer.transaction():
                for track, verdict in ended:
                    self._writer.add_track(self.source_id, track, verdict)
                self._writer.add_effort(self.source_id, self._runner.effort.take())
            self._saved_ns = steps[-1].time_ns
        return steps

    def _renumbered(self, step: Step) -> Step:
        if not step.live and not step.ended:
            return step
        first = self._first_id
        step = replace(
            step,
            live=tuple(fish._replace(track_id=first + fish.track_id) for fish in step.live),
            ended=tuple(replace(track, track_id=first + track.track_id) for track in step.ended),
            passages=tuple(replace(each, track_id=first + each.track_id) for each in step.passages),
            refusals=tuple(replace(each, track_id=first + each.track_id) for each in step.refusals),
        )
        used = [fish.track_id for fish in step.live] + [track.track_id for track in step.ended]
        self._free_id = max(self._free_id, max(used) + 1)
        return step
