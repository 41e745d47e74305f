"""Sets of time, as (n, 2) arrays of starts and ends."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Intervals = NDArray[np.int64]


def union(intervals: ArrayLike) -> Intervals:
    """Sorted and apart."""
    given = np.asarray(intervals, np.int64).reshape(-1, 2)
    given = given[given[:, 0] < given[:, 1]]
    if not len(given):
        return given
    starts, ends = given[np.argsort(given[:, 0], kind="stable")].T
    reached = np.maximum.accumulate(ends)
    apart = starts[1:] > reached[:-1]
    return np.column_stack([starts[np.r_[True, apart]], reached[np.r_[apart, True]]])


def gaps(intervals: Intervals) -> Intervals:
    """Between those of a union."""
    return np.column_stack([intervals[:-1, 1], intervals[1:, 0]])


def without(intervals: Intervals, taken: ArrayLike) -> Intervals:
    """What is left of a union."""
    if not len(intervals):
        return intervals
    first, last = intervals[0, 0], intervals[-1, 1]
    outside = np.vstack([[(first - 1, first), (last, last + 1)], gaps(intervals)])
    return gaps(union(np.vstack([outside, union(taken).clip(first, last)])))


def covered_ns(intervals: Intervals, edges_ns: ArrayLike) -> NDArray[np.int64]:
    """The time that a union covers in each bin."""
    edges = np.asarray(edges_ns, np.int64)
    if not len(intervals):
        return np.zeros(max(len(edges) - 1, 0), np.int64)
    starts, ends = intervals.T
    latest = (np.searchsorted(starts, edges, "right") - 1).clip(0)
    lengths = ends - starts
    before = (np.cumsum(lengths) - lengths)[latest]
    return np.asarray(np.diff(before + (edges - starts[latest]).clip(0, lengths[latest])), np.int64)
