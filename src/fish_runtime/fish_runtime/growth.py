"""Tells what a changed file is to the recording that was stored under its name.

The stored results give way only to footage that holds all that they were made from.
"""

import math
import re
from collections.abc import Sequence
from contextlib import closing
from enum import Enum, auto

from fish_core.frames import NS_PER_S, Frame
from fish_core.leads import leads_agree
from fish_core.sources import Survey, Timed
from fish_runtime.store.reader import Reader, StoredSegment, StoredSource

DOUBTFUL_FRAMES = 4  # before damage shows, as frames are not coded in the order in which they are shown


class Change(Enum):
    GROWN = auto()  # or repaired
    CUT_SHORT = auto()
    OTHER_FOOTAGE = auto()


def change_of(store: Reader, earlier: StoredSource, survey: Survey, cameras: Sequence[Timed]) -> Change:
    """`survey` is of the first of `cameras`. They are read, as a cut file may claim its full length."""
    effort, segments = store.effort(earlier.id), store.segments(earlier.id)
    frames, watched_ns = sum(each.frames for each in segments), sum(e.end_ns - e.start_ns for e in effort)
    sound_frames = math.inf
    if watched_ns and (damaged := next((each for each in segments if each.problem), None)):
        sound_frames = frames * _first_damage_ns(damaged) / watched_ns - DOUBTFUL_FRAMES
    if not _begins_alike(store, earlier, survey, sound_frames):
        return Change.OTHER_FOOTAGE
    if not effort:
        return Change.GROWN if survey.frames >= frames else Change.CUT_SHORT
    slack_ns = max(NS_PER_S, 2 * watched_ns // max(frames, 1))
    # A second camera may have started later, so only its length is known.
    needs_ns = [effort[-1].end_ns - slack_ns, watched_ns - slack_ns]
    if (survey.duration_ns or math.inf) >= needs_ns[0] and all(map(_reaches, cameras, needs_ns)):
        return Change.GROWN
    return Change.CUT_SHORT


def cut_short(path: object) -> str:
    return (
        f"{path}: is now only a part of the recording that has results here, so those are kept. "
        "Give all of it, or leave it out."
    )


def _begins_alike(store: Reader, earlier: StoredSource, survey: Survey, sound_frames: float) -> bool:
    if earlier.opening != survey.opening:
        return False
    if survey.lead is None:
        return True
    if (before := store.survey_of(earlier.id)) and before.lead is not None:
        return leads_agree(before.lead, survey.lead, sound_frames)
    # It was stored before leads were. A blank opening proves nothing, so no fish is given up on its word.
    return survey.coded is not None or store.next_track_id(earlier.id) == 1


def _first_damage_ns(segment: StoredSegment) -> float:
    """Only the message has the time: brief damage leaves no hole in the effort."""
    if said := re.search(r" at (\d+):(\d\d):(\d\d(?:\.\d+)?)", segment.problem or ""):
        return (3600 * int(said[1]) + 60 * int(said[2]) + float(said[3])) * NS_PER_S
    return segment.start_ns


def _reaches(camera: Timed, time_ns: int) -> bool:
    with closing(camera.events(max(0, time_ns))) as events:
        return any(isinstance(each, Frame) and each.time_ns >= time_ns for each in events)
