"""Runs the counter on frames in memory."""

from typing import NamedTuple

from fish_tracker.counter import Counter
from fish_tracker.settings import CountSettings


class Counted(NamedTuple):
    steps: list
    tracks: list
    passages: list
    refusals: list

    @property
    def directions(self):
        return [passage.direction for passage in sorted(self.passages, key=lambda passage: passage.frame)]


def count_frames(frames, upstream="left", **settings):
    counter, steps = None, []
    for frame in frames:
        counter = counter or Counter(CountSettings(upstream=upstream, **settings), frame.size)
        steps += counter.step(frame)
    steps += counter.finish()
    found = (
        [each for step in steps for each in getattr(step, name)] for name in ("ended", "passages", "refusals")
    )
    return Counted(steps, *found)


def count_ladder(ladder, **settings):
    return count_frames(ladder.frames(), **{"upstream": ladder.upstream, **settings})
