"""Reads short bursts here and there in two recordings, decoding little else."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import islice, pairwise
from statistics import median

import numpy as np

from fish_camera.stereo import Recordings
from fish_core.frames import NS_PER_S, Frame
from fish_pdm.alignment.fitting import Line
from fish_pdm.alignment.matching import Views, stride_of
from fish_pdm.alignment.rectifying import Rectifier

WORTH_SEEKING_S = 1.0
CLOSEST_S = 0.3  # between bursts
EDGE_S = 0.25  # a burst keeps this far from either end
NEAREST = 0.6  # frames: half of one, and a little for uneven stamps


class Reel:
    """One camera's frames, by their stated times."""

    def __init__(self, source: Recordings, side: int) -> None:
        self._source, self._side = source, side
        self._frames: Generator[Frame, None, None] | None = None
        self._recent = deque[Frame]()
        with closing(source.frames(side)) as frames:
            times = [seconds(frame) for frame in islice(frames, 6)]
        self.start_s = times[0]
        self.period_s = median([after - before for before, after in pairwise(times)] or [1.0])
        self._stride = stride_of(self.period_s)

    @cached_property
    def can_seek(self) -> bool:
        return self._source.sides[self._side].seekable_ns() > 0

    @cached_property
    def end_s(self) -> float:
        recording = self._source.sides[self._side]
        if own_ns := recording.seekable_ns() or recording.survey().duration_ns:
            return self._source.clocks[self._side].to_left(own_ns) / NS_PER_S
        return max(map(seconds, self._source.frames(self._side)))

    def burst(self, time_s: float, slack_s: float = 0) -> list[Frame] | None:
        """About the frame nearest this time, or up to `slack_s` earlier if that saves decoding."""
        length, half_s = 2 * self._stride + 1, self.period_s / 2
        held = deque[Frame](maxlen=length)
        for frame in self.since(time_s - (self._stride + 0.5) * self.period_s):
            held.append(frame)
            if len(held) == length and seconds(held[self._stride]) >= time_s - slack_s - half_s:
                is_there = seconds(held[self._stride]) < time_s + 3 * half_s
                return list(held)[:: self._stride] if is_there else None
        return None

    def since(self, time_s: float) -> Iterator[Frame]:
        """From a frame at about this time or before it. It reads on, or seeks, whichever is nearer."""
        is_behind = bool(self._recent) and seconds(self._recent[0]) <= max(time_s, self.start_s)
        if not is_behind or (self.can_seek and time_s - seconds(self._recent[-1]) > WORTH_SEEKING_S):
            sought = self._source.frames(self._side, round(time_s * NS_PER_S))
            first = next(sought, None)
            if first and not (is_behind and first.time_ns <= self._recent[-1].time_ns):
                self.close()
                self._frames, self._recent = sought, deque([first], maxlen=2 * self._stride + 1)
            else:
                sought.close()
        yield from list(self._recent)
        for frame in self._frames or ():
            self._recent.append(frame)
            yield frame

    def close(self) -> None:
        if self._frames:
            self._frames.close()


class Sampler:
    """Takes the first reel for the rig's left camera, whichever side it was given as."""

    def __init__(self, reels: Sequence[Reel], rectifier: Rectifier) -> None:
        self.reels, self.rectifier = reels, rectifier

    def places(self, line: Line, count: int, longest_s: float) -> tuple[list[float], float]:
        """Times spread evenly over what both cameras saw, and how far apart they are."""
        left, right = self.reels
        start_s = max(left.start_s, right.start_s + line.at(right.start_s)) + EDGE_S
        end_s = min(left.end_s, right.end_s + line.at(right.end_s), start_s + longest_s) - EDGE_S
        count = min(count, int((end_s - start_s) / CLOSEST_S) + 1) if end_s > start_s else 0
        return np.linspace(start_s, end_s, count).tolist(), (end_s - start_s) / max(count - 1, 1)

    def frames(self, times_s: Sequence[float], line: Line, slack_s: float = 0) -> Iterator[Views]:
        """A burst from each camera at each time. `line` says which right frames go with the left ones.

        A time is left out if the right camera lacks that frame, as at its start or where it dropped one.
        """
        for time_s in times_s:
            if left := self.reels[0].burst(time_s, slack_s):
                wanted_s = (seconds(left[1]) - line.offset) / (1 + line.drift)
                right = self.reels[1].burst(wanted_s)
                if right and abs(seconds(right[1]) - wanted_s) < NEAREST * self.reels[1].period_s:
                    yield left, right


def seconds(frame: Frame) -> float:
    return frame.time_ns / NS_PER_S
