"""Tells from the pictures whether one recording runs straight on into another, or starts as it does."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice, pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_core.frames import Frame
from fish_core.sources import Source, Survey

FRAMES_A_SIDE = 6
CELLS = (48, 32)
# The step across the cut may be this many times the largest step beside it,
MOST_TIMES = 2.0
# plus these grey levels, since an encoder starts each file afresh: on average, and in the worst cell.
ENCODING_LEVELS = np.array([1.0, 6.0])
CONVERSION_LEVELS = 6.0  # by which encoding a picture again may change it, on average

Thumbnail = NDArray[np.float32]


def is_smooth_cut(earlier: Source, survey: Survey, later: Source) -> bool:
    """Whether the pictures on both sides are as alike as consecutive frames. `survey` is the earlier's."""
    duration_ns = survey.duration_ns or 0
    from_ns = max(0, duration_ns - (FRAMES_A_SIDE + 1) * duration_ns // max(1, survey.frames))
    with closing(earlier.events(from_ns)) as events:
        before = list(deque(_frames(events), FRAMES_A_SIDE))
    with closing(later.events()) as events:
        after = list(islice(_frames(events), FRAMES_A_SIDE))
    if not before or not after or before[-1].size != after[0].size:
        return False
    return bool((roughness(before, after) <= 1).all())


def start_alike(one: Source, other: Source) -> bool:
    """Whether their first pictures show the same, whatever their size and brightness."""
    firsts = []
    for source in (one, other):
        with closing(source.events()) as events:
            firsts += [_thumbnail(frame) for frame in islice(_frames(events), 1)]
    return (
        len(firsts) == 2
        and _step(firsts[0] - firsts[0].mean(), firsts[1] - firsts[1].mean())[0] < CONVERSION_LEVELS
    )


def roughness(before: Sequence[Frame], after: Sequence[Frame]) -> NDArray[np.float64]:
    """The step across the cut as a share of what is allowed: on average, and in the worst cell."""
    steps = [_step(*pair) for pair in pairwise(map(_thumbnail, [*before, *after]))]
    across = steps.pop(len(before) - 1)
    return np.asarray(across / (MOST_TIMES * np.max([(0, 0), *steps], axis=0) + ENCODING_LEVELS))


def _frames(events: Iterable[object]) -> Iterable[Frame]:
    return (event for event in events if isinstance(event, Frame))


def _thumbnail(frame: Frame) -> Thumbnail:
    cells = cv2.resize(frame.planes[0], CELLS, interpolation=cv2.INTER_AREA).astype(np.float32)
    return cells.mean(axis=2) if cells.ndim == 3 else cells


def _step(one: Thumbnail, other: Thumbnail) -> tuple[float, float]:
    change = np.abs(one - other)
    return float(change.mean()), float(change.max())
