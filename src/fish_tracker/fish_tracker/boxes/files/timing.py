"""Which of a recording's frames a file's frame numbers mean."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fish_core.errors import TableError
from fish_core.frames import NS_PER_S, Frame
from fish_core.sources import Survey
from fish_tracker.boxes.files.formats import Listed

SAME_RATE = 0.01
STAMP_SLACK_S = 0.008  # containers round their times
TIME_SLACK_S = 0.11  # a spreadsheet keeps tenths of a second, and drops the hours
FRAMES_TO_SHOW_A_STEP = 12
END_SLACK_FRAMES = 2  # decoders disagree by this much


class Timing(NamedTuple):
    rate: float | None  # at which the file counts frames, if that is not the recording's own
    step: int  # between the numbers of frames that the detector looked at
    first: int
    looks_per_s: float | None

    def number_of(self, frame: Frame) -> int:
        if self.rate is None:
            return frame.index
        return int(frame.time_ns / NS_PER_S * self.rate + min(STAMP_SLACK_S * self.rate, 0.5))

    def was_looked_at(self, number: int) -> bool:
        return (number - self.first) % self.step == 0


def timing_of(path: Path, listed: Listed, survey: Survey) -> Timing:
    duration_s = (survey.duration_ns or 0) / NS_PER_S
    own = survey.frames / duration_s if survey.frames and duration_s else None
    rate = None if survey.assumed_fps else _rate(path, listed, own)
    if rate and own and abs(rate / own - 1) < SAME_RATE:
        rate = None
    numbers = np.unique(listed.frames)
    frames = round(duration_s * rate) if rate else survey.frames
    if frames and numbers.max(initial=0) >= frames + END_SLACK_FRAMES:
        raise TableError(overrun(path, int(numbers[-1]), frames))
    step = int(np.gcd.reduce(np.diff(numbers))) if len(numbers) >= FRAMES_TO_SHOW_A_STEP else 1
    counted_per_s = rate or own
    return Timing(rate, step, int(numbers[:1].sum()), counted_per_s / step if counted_per_s else None)


def overrun(path: Path, last: int, frames: int) -> str:
    return (
        f"{path} has boxes as far as {last + 1} frames in, and the recording ends after {frames}. "
        "It is of another recording, or was made at another frame rate."
    )


def _rate(path: Path, listed: Listed, own: float | None) -> float | None:
    """The first that agrees with the file's times: the one that it states, the recording's, or theirs."""
    frames, times_s = listed.frames, listed.times_s
    if times_s is None or not times_s.any():
        return listed.rate
    for rate in filter(None, (listed.rate, own, frames[times_s.argmax()] / times_s.max())):
        errors_s = (frames / rate - times_s + 1800) % 3600 - 1800
        if (np.abs(errors_s) < TIME_SLACK_S + 0.002 * frames / rate).all():
            return float(rate)
    if listed.rate is None:
        raise TableError(
            f"{path}: its times and frame numbers agree on no frame rate. "
            "State the rate of the frame numbers in a first line such as '# metadata, fps: 5'."
        )
    return listed.rate
