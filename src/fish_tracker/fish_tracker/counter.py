"""The counting pipeline. The command line, the Python API and the node all run this."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fish_core.frames import NS_PER_S, Frame
from fish_core.results import LikelihoodMap, Passage, Refusal, Step
from fish_core.tracks import Sighting, Track, class_of
from fish_tracker.boxes.classes import is_fish
from fish_tracker.boxes.linking import BoxLinker
from fish_tracker.confidence import confidence_in
from fish_tracker.inspections import Inspections
from fish_tracker.linking import Linker
from fish_tracker.pacing import Pacing
from fish_tracker.passages import describe_passage
from fish_tracker.screening import reason_to_refuse
from fish_tracker.settings import CountSettings
from fish_tracker.stages import APPEARANCES, RULES, TRACKERS, Observation
from fish_tracker.window import window_for

MAX_WARM_UP_FRAMES = 900
FROZEN_NS = 10 * NS_PER_S  # a picture that repeats exactly for longer is unusable
UNSAMPLED_NS = NS_PER_S // 2  # frames that a detector or decoder passed over are looked at no more often


def look_interval_ns(settings: CountSettings) -> int:
    """The slack lets exactly every second frame through at twice the rate, despite rounded stamps."""
    return round(0.9 * NS_PER_S / settings.plugins.looks_per_s)


class _Seen(NamedTuple):
    frame: int
    time_ns: int
    looked: bool
    observation: Observation | None  # None if not looked at, or unusable


class Counter:
    """A `Pipeline` for one unbroken run of frames. `offset_ns` varies the seed between segments."""

    def __init__(self, settings: CountSettings, picture_size: tuple[int, int], offset_ns: int = 0) -> None:
        self.settings = settings
        self.window = window_for(settings, picture_size)
        self._rng = np.random.default_rng([settings.seed, offset_ns])
        self._appearance = APPEARANCES.load(settings.plugins.appearance)(settings, self.window)
        self._tracker = TRACKERS.load(settings.plugins.tracker)(settings, self._appearance.grid, self._rng)
        self._rule = RULES.load(settings.plugins.rule)(settings, self.window)
        self._linker = (BoxLinker if settings.has_boxes else Linker)(settings, self.window)
        self._inspections = Inspections(self._appearance.grid.columns)
        self._look_ns = look_interval_ns(settings)
        self._pacing = Pacing(self._look_ns / NS_PER_S)
        self._warm_up: list[_Seen] | None = []
        self._last: Step | None = None
        self._novel: tuple[int, Observation] | None = None  # the last new picture, and its time
        self._weighed: Step | None = None

    def step(self, frame: Frame) -> list[Step]:
        """One Step a frame, in order; but the first frames' Steps wait for the background."""
        seen = self._observe(frame)
        if self._warm_up is None or (seen.observation is None and not self._warm_up):
            return [self._advance(seen)]
        self._warm_up.append(seen)
        held_s = (seen.time_ns - self._warm_up[0].time_ns) / NS_PER_S
        full = held_s >= self.settings.warm_up_s or len(self._warm_up) >= MAX_WARM_UP_FRAMES
        return self._start() if full else []

    def finish(self) -> list[Step]:
        """The Steps still held, then one that repeats the last frame's time and ends every track."""
        steps = self._start() if self._warm_up else []
        if last := self._last:
            steps.append(self._conclude(last.frame, last.time_ns, last.usable, self._linker.finish()))
        return steps

    def judge(self, track: Track) -> Passage | Refusal | None:
        """What a whole track amounts to."""
        crossing = self._rule.net_crossing(track)
        passage = describe_passage(track, crossing, self.window) if crossing else None
        if not self.settings.plugins.tidies:
            return passage
        if passage:
            passage = replace(passage, confidence=confidence_in(track, self.window))
        if (name := class_of(track.points)) and not is_fish(name, self.settings):
            return Refusal(track.track_id, f"classed as {name}", passage and replace(passage, confidence=0.0))
        reason = reason_to_refuse(track, passage, self.settings, self.window)
        return Refusal(track.track_id, reason, passage) if reason else passage

    def _observe(self, frame: Frame) -> _Seen:
        interval_ns = self._look_ns if frame.is_sampled else max(UNSAMPLED_NS, 3 * self._look_ns)
        if self._novel and frame.time_ns - self._novel[0] < interval_ns:
            return _Seen(frame.index, frame.time_ns, False, None)
        observation = self._appearance.observe(frame)
        if observation is not None and self._novel and np.array_equal(observation, self._novel[1]):
            # A repeat says nothing new, and would make a swimming fish seem to stop dead.
            return _Seen(frame.index, frame.time_ns, frame.time_ns - self._novel[0] > FROZEN_NS, None)
        self._novel = None if observation is None else (frame.time_ns, observation)
        return _Seen(frame.index, frame.time_ns, True, observation)

    def _advance(self, seen: _Seen) -> Step:
        frame, time_ns, looked, observation = seen
        before, grid = self._weighed, self._appearance.grid
        elapsed_s = (time_ns - before.time_ns) / NS_PER_S if before else 0.0
        # This look can be left out if the next would still be soon enough.
        if before and (not looked or (observation is not None and 2 * elapsed_s <= self._pacing.wait_s)):
            self._linker.pass_over(frame, time_ns)
            moved = [
                fish._replace(x=fish.x + fish.vx * elapsed_s, y=fish.y + fish.vy * elapsed_s)
                for fish in before.live
            ]
            return self._conclude(frame, time_ns, before.usable, [], moved, before.likelihood)
        if observation is None:
            return self._conclude(frame, time_ns, False, self._linker.update(frame, time_ns, [])[1])

        evidence = self._appearance.weigh(observation)
        in_cells = self._tracker.update(evidence, elapsed_s)
        if evidence.inspect:
            in_cells = self._inspections.added_to(in_cells, evidence.inspect, elapsed_s)
            self._pacing.note(in_cells, elapsed_s)
        self._appearance.learn(observation, elapsed_s, except_under=in_cells)
        if isinstance(self._linker, BoxLinker) and evidence.boxes is not None:
            self._linker.take(evidence.boxes)
        skins = list(map(evidence.skin_of, in_cells)) if evidence.skin_of else []
        live, ended = self._linker.update(frame, time_ns, list(map(grid.to_pixels, in_cells)), skins)

        likelihood = LikelihoodMap(grid.turned(evidence.log_ratio), evidence.full_scale)
        self._weighed = self._conclude(frame, time_ns, evidence.is_clear, ended, live, likelihood)
        return self._weighed

    def _start(self) -> list[Step]:
        held, self._warm_up = self._warm_up or [], None
        self._appearance.start([seen.observation for seen in held if seen.observation is not None], self._rng)
        return [self._advance(seen) for seen in held]

    def _conclude(
        self,
        frame: int,
        time_ns: int,
        usable: bool,
        ended: Sequence[Track],
        live: Sequence[Sighting] = (),
        likelihood: LikelihoodMap | None = None,
    ) -> Step:
        verdicts = [self.judge(track) for track in ended]
        passages = tuple(verdict for verdict in verdicts if isinstance(verdict, Passage))
        refusals = tuple(verdict for verdict in verdicts if isinstance(verdict, Refusal))
        self._last = Step(frame, time_ns, usable, tuple(live), tuple(ended), passages, refusals, likelihood)
        return self._last
