"""Runs an endless stream, whose frames are pushed in one at a time, into the store."""

from dataclasses import replace
from itertools import count

from fish_core.breaks import MIN_GAP_NS, MIN_GAP_PERIODS, BreakDetector
from fish_core.frames import NS_PER_S, Event, Frame
from fish_core.results import Passage, Step
from fish_runtime.effort import Interval, outside
from fish_runtime.judged import Judged, ended_in
from fish_runtime.runner import PipelineMaker, Runner
from fish_runtime.store.reader import Totals
from fish_runtime.store.writer import Writer

SAVE_EFFORT_EVERY_NS = 5 * NS_PER_S
MAX_HOLE_NS = NS_PER_S // 2  # a fish could pass unseen in a longer one


class LiveRunner:
    """Whatever it returns is already committed, and its track ids are those in the store.

    A stream is known by its name and by the UTC time of its zero. To carry on one after a restart,
    give the same two. Time that the store already holds is a replay: its fish are followed, but nothing
    is stored and no passage is returned. Only one thread at a time may call it.
    """

    def __init__(
        self, writer: Writer, name: str, make_pipeline: PipelineMaker, utc_anchor_ns: int | None = None
    ) -> None:
        self.totals = writer.totals()
        self.is_warm = False  # or else frames are being held for the background
        self._writer, self._name, self._anchor_ns = writer, name, utc_anchor_ns
        self._runner = Runner(make_pipeline)
        self._breaks = BreakDetector()
        self._size = (0, 0)
        self._last: tuple[int, int] | None = None  # the index and time of this run's latest frame
        self._stored: list[Interval] = []  # before this run of frames began
        self._source_id = self._saved_ns = self._first_id = self._free_id = 0

    @property
    def is_replay(self) -> bool:
        """Whether the latest frame's time was already in the store."""
        return self._last is not None and self._is_stored(self._last[1])

    def push(self, event: Event, is_now: bool = False) -> list[Step]:
        """A gap, a step back in time or a new picture size starts afresh, whether announced or not.

        `is_now` says that the frame was taken this moment. It is then no replay, whatever its time.
        """
        if not isinstance(event, Frame):
            return self.pause()
        period_ns = self._breaks.period_ns
        broken = self._breaks.before(event.time_ns) or event.size != self._size
        closing = self.pause() if broken else []
        if self._last is None:
            self._begin(event.time_ns, is_now)
        elif (hole_ns := event.time_ns - self._last[1]) > MAX_HOLE_NS and (
            event.index > self._last[0] + 1 or 0 < MIN_GAP_PERIODS * period_ns < hole_ns
        ):
            self._runner.effort.expect_hole_before(event.time_ns)
        self._size, self._last = event.size, (event.index, event.time_ns)
        steps = self._commit(self._runner.push(event))
        self.is_warm = bool(steps)
        return closing + steps

    def pause(self) -> list[Step]:
        """End every track, and save all. Call it before stopping too. Until the next frame is downtime."""
        self._last = None
        return self._commit(self._runner.finish(), always=True)

    def _begin(self, time_ns: int, is_now: bool) -> None:
        """Once a clock has been set back, new footage has old times. It goes on as a source of its own."""
        for number in count(1):
            with self._writer.transaction():
                name = self._name if number == 1 else f"{self._name} ({number})"
                self._source_id = self._writer.add_stream(name, self._anchor_ns)
            followed = _bridged(self._writer.effort(self._source_id))
            self._stored = [each for each in followed if each.end_ns > time_ns]
            self._free_id = max(self._free_id, self._writer.next_track_id(self._source_id))
            if not (is_now and self._stored and self._stored[-1].end_ns > time_ns + MAX_HOLE_NS):
                break
        self._first_id = self._free_id

    def _commit(self, steps: list[Step], always: bool = False) -> list[Step]:
        if not steps:
            return steps
        steps = [self._without_replayed(self._renumbered(step)) for step in steps]
        ended = [judged for step in steps for judged in ended_in(step)]
        if ended or always or abs(steps[-1].time_ns - self._saved_ns) >= SAVE_EFFORT_EVERY_NS:
            effort = [part for each in self._runner.effort.take() for part in outside(each, self._stored)]
            with self._writer.transaction():
                for track, verdict in ended:
                    self._writer.add_track(self._source_id, track, verdict)
                self._writer.add_effort(self._source_id, effort)
            self._saved_ns = steps[-1].time_ns
            self.totals = _added(self.totals, steps, effort)
        return steps

    def _is_stored(self, time_ns: int) -> bool:
        return any(each.start_ns <= time_ns < each.end_ns for each in self._stored)

    def _without_replayed(self, step: Step) -> Step:
        if not step.ended or not self._stored:
            return step
        new = {each.track.track_id for each in ended_in(step) if not self._is_stored(_moment_ns(each))}
        return replace(
            step,
            ended=tuple(each for each in step.ended if each.track_id in new),
            passages=tuple(each for each in step.passages if each.track_id in new),
            refusals=tuple(each for each in step.refusals if each.track_id in new),
        )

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


def _bridged(effort: list[Interval]) -> list[Interval]:
    """Tracks go on over a short hole, so a fish that crossed in one is stored with a time beyond it."""
    spans = effort[:1]
    for each in effort[1:]:
        if each.start_ns - spans[-1].end_ns <= MIN_GAP_NS:
            spans[-1] = spans[-1]._replace(end_ns=each.end_ns)
        else:
            spans.append(each)
    return spans


def _moment_ns(judged: Judged) -> int:
    """The one time that a track belongs to."""
    track, verdict = judged
    return verdict.time_ns if isinstance(verdict, Passage) else int(track.points["time_ns"][0])


def _added(totals: Totals, steps: list[Step], effort: list[Interval]) -> Totals:
    """Asking the store instead would grow slower through the season."""
    ways = [passage.direction for step in steps for passage in step.passages]
    return Totals(
        totals.upstream + ways.count("upstream"),
        totals.downstream + ways.count("downstream"),
        totals.set_aside + sum(len(step.refusals) for step in steps),
        totals.usable_ns + sum(each.end_ns - each.start_ns for each in effort if each.usable),
        totals.unusable_ns + sum(each.end_ns - each.start_ns for each in effort if not each.usable),
    )
