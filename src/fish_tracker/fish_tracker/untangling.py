"""With hindsight, undoes swaps where fish meet. Frame by frame, two that pass can seem to bounce."""

import bisect
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S
from fish_core.window import Window
from fish_tracker.chains import Chain
from fish_tracker.continuity import (
    ACROSS,
    ALONG,
    DRIFT,
    FIT_S,
    LOG_DEPTH,
    LOG_LENGTH,
    SPAN,
    SPEED,
    TIME,
    cost_of_joining,
    cost_of_stopping,
    course_of,
    end_of,
    kinks,
)

GUARDS_S = (0.153, 0.413, 0.913)  # each side of a meeting, in which the marks may be either fish's
WIDEST_GUARD = 0.25  # widths: a fast fish is soon clear of another
LONGEST = 0.6  # widths: a longer fish is seldom wholly in view, so its size and pace tell little
SUSPECT = 3.0  # the cost of a kink or a loose end that is worth a second look
LEAST_GAIN = 0.3
# What the tracker saw frame by frame is evidence too. So any other pairing costs more,
CHANGE = 1.0
GUARD_COST = 1.0  # the more so for each second of marks that it throws away,
LOOSENING = 2.0  # and this many times more if it leaves a loose end
LONGEST_GAP_S = 3.0
NEAR = 2.2
MOST_FISH = 5  # the nearest, at one meeting
MOST_MEETINGS = 4  # of one track


class Splice(NamedTuple):
    """For each chain at a meeting, whose beginning belongs before its later part."""

    gain: float
    until_ns: int  # beginnings run up to here,
    from_ns: int  # and later parts from here
    pairs: list[tuple[Chain | None, Chain | None]]  # those that change


def best_splice(chain: Chain, chains: Sequence[Chain], window: Window, now_ns: int) -> Splice | None:
    """The best mending of any of this chain's suspect moments."""
    course = course_of(chain.marks, window, now_ns)
    if course[:, LOG_LENGTH].max() > math.log(LONGEST / 2):
        return None
    speed = np.median(np.abs(course[:, SPEED]))
    guards_s = [each for each in GUARDS_S if each * speed < WIDEST_GUARD or each == GUARDS_S[0]]
    splices = []
    for at_s in _suspect_moments(course):
        nearby = _courses_around(chains, window, now_ns, at_s)
        splices += [_splice(chain, nearby, now_ns, at_s, guard_s) for guard_s in guards_s]
    return max((each for each in splices if each.gain > LEAST_GAIN), key=lambda each: each.gain, default=None)


def _suspect_moments(course: Array) -> Iterator[float]:
    for side, row in ((1, 0), (-1, -1)):
        if cost_of_stopping(end_of(course, -side * math.inf, side), side) > SUSPECT:
            yield course[row, TIME]
    costs = kinks(course, GUARDS_S[1])
    for _ in range(MOST_MEETINGS):
        if costs.max() <= SUSPECT:
            break
        # The cost is high for as long as the guard spans the kink, which is often in the middle of that.
        near = (np.abs(course[:, TIME] - course[costs.argmax(), TIME]) < 2.5 * GUARDS_S[1]) & (
            costs > SUSPECT
        )
        yield np.average(course[near, TIME], weights=costs[near])
        costs[near] = 0


def _courses_around(chains: Sequence[Chain], window: Window, now_ns: int, at_s: float) -> dict[Chain, Array]:
    reach_s = LONGEST_GAP_S + FIT_S
    span_ns = [now_ns + round((at_s + side * reach_s) * NS_PER_S) for side in (-1, 1)]
    courses = {}
    for chain in chains:
        first, last = (bisect.bisect(chain.marks, at_ns, key=lambda mark: mark.time_ns) for at_ns in span_ns)
        if first < last:  # with one more each way, to show that it goes on
            courses[chain] = course_of(chain.marks[max(first - 1, 0) : last + 1], window, now_ns)
    return courses


def _splice(own: Chain, courses: dict[Chain, Array], now_ns: int, at_s: float, guard_s: float) -> Splice:
    ends = {
        chain: [end_of(course, at_s + side * guard_s, side) for side in (-1, 1)]
        for chain, course in courses.items()
    }
    here = courses[own][np.abs(courses[own][:, TIME] - at_s).argmin()]
    gaps = {chain: 0 if chain is own else min(_apart(end, here) for end in ends[chain]) for chain in ends}
    met = [chain for chain in sorted(gaps, key=gaps.__getitem__)[:MOST_FISH] if gaps[chain] < NEAR]
    heads, tails = ([chain for chain in met if ends[chain][side][SPAN] >= 0] for side in (0, 1))

    def cost(head: Chain | None, tail: Chain | None) -> float:
        if head and tail:
            return cost_of_joining(ends[head][0], ends[tail][1])
        if tail:
            return cost_of_stopping(ends[tail][1], 1)
        return cost_of_stopping(ends[head][0], -1) if head else 0.0

    costs = {(head, tail): cost(head, tail) for head in (*heads, None) for tail in (*tails, None)}
    now = [(chain if chain in heads else None, chain if chain in tails else None) for chain in met]
    for head, tail in costs:
        if (head or tail) and (head, tail) not in now:
            extra = CHANGE + GUARD_COST * guard_s
            costs[head, tail] = (costs[head, tail] + extra) * (1 if head and tail else LOOSENING)
    least, pairs = _cheapest(heads, tails, costs)
    until_ns, from_ns = (now_ns + round((at_s + side * guard_s) * NS_PER_S) for side in (-1, 1))
    changed = [pair for pair in pairs if pair not in now]
    return Splice(sum(costs[pair] for pair in now) - least, until_ns, from_ns, changed)


def _apart(end: Array, here: Array) -> float:
    """From where this end leads to, at that moment. 1 is about touching."""
    if end[SPAN] < 0 or abs(wait_s := here[TIME] - end[TIME]) > LONGEST_GAP_S:
        return math.inf
    lengths, depths = (math.exp(end[size]) + math.exp(here[size]) for size in (LOG_LENGTH, LOG_DEPTH))
    along, across = (
        end[at] + end[rate] * wait_s - here[at] for at, rate in ((ALONG, SPEED), (ACROSS, DRIFT))
    )
    return math.hypot(along / lengths, across / (depths + 0.1 * lengths))


_Pair = tuple[Chain | None, Chain | None]


def _cheapest(heads: list[Chain], tails: list[Chain], costs: dict[_Pair, float]) -> tuple[float, list[_Pair]]:
    """Any head or tail may be left alone. For each set of tails used so far, only the best way is kept."""
    ways: dict[frozenset[Chain], tuple[float, list[_Pair]]] = {frozenset(): (0.0, [])}
    for head in heads:
        earlier, ways = ways, {}
        for used, (total, pairs) in earlier.items():
            for tail in (None, *(tail for tail in tails if tail not in used)):
                key, more = used | {tail} if tail else used, total + costs[head, tail]
                if key not in ways or more < ways[key][0]:
                    ways[key] = more, [*pairs, (head, tail)]
    whole = [
        [*pairs, *((None, tail) for tail in tails if tail not in used)] for used, (_, pairs) in ways.items()
    ]
    return min(((sum(costs[pair] for pair in pairs), pairs) for pairs in whole), key=lambda way: way[0])
