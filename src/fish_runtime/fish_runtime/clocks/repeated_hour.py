"""Puts in order the files of the hour that comes twice when the clocks go back."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from fish_core.frames import NS_PER_S
from fish_core.moments import to_ns
from fish_core.wording import natural_order
from fish_runtime.clocks.plausible import DAY_NS, MINUTE_NS, PRE_ROLL_NS
from fish_runtime.clocks.readings import Reading

ABUT_NS = 2 * NS_PER_S
_COPY_MARK = re.compile(r"[-_ .~]*\(?\d\)?(?=\.\w+$)")


def order_repeated_hours(readings: Sequence[Reading]) -> None:
    """Those that nothing settles keep their doubt, and take the first pass unless it is occupied."""
    unsure = sorted((each for each in readings if each.later_by_ns), key=lambda each: each.utc_ns)
    for _, group in groupby(unsure, lambda each: round((each.utc_ns - unsure[0].utc_ns) / (30 * DAY_NS))):
        night = list(group)
        near = [each for each in readings if abs(each.utc_ns - night[0].utc_ns) < DAY_NS // 2]
        _by_headers(night)
        _by_summer_marks(near)
        _by_counter(near)
        _by_copy_marks([each for each in night if each.later_by_ns])
        _by_abutting(near)
        _by_room(near)
        reached_ns = 0
        for each in night:
            if each.later_by_ns and each.utc_ns < reached_ns - ABUT_NS:
                each.utc_ns += each.later_by_ns
            elif each.later_by_ns:
                reached_ns = each.utc_ns + each.length_ns


def _settle(reading: Reading, is_second: bool) -> None:
    reading.utc_ns += reading.later_by_ns * is_second
    reading.later_by_ns, reading.doubt = 0, None


def _by_headers(night: list[Reading]) -> None:
    """A header that merely repeats the name's time is local time, and settles nothing."""
    for each in night:
        if each.header_ns is None or each.named is None:
            continue
        is_local = abs(each.header_ns - to_ns(each.named.moment)) < MINUTE_NS
        for is_second in (False, True):
            if not is_local and abs(each.utc_ns + each.later_by_ns * is_second - each.header_ns) < MINUTE_NS:
                _settle(each, is_second)
                break


def _by_summer_marks(near: list[Reading]) -> None:
    """Reolink's names have DST in them for as long as it is summer time."""
    marks = [(each, "_DST" in each.named.rest) for each in near if each.named]
    if len({is_summer for _, is_summer in marks}) > 1:
        for each, is_summer in marks:
            if each.later_by_ns:
                _settle(each, not is_summer)


def _by_counter(near: list[Reading]) -> None:
    """Where the rest of each name is a serial number, the times in its order step back just once."""
    by_rest = {each.named.rest: each for each in near if each.named}
    if len(by_rest) < len(near) or len({re.sub(r"\d+", "0", rest) for rest in by_rest}) > 1:
        return
    ordered = [by_rest[rest] for rest in sorted(by_rest, key=natural_order)]
    back = [place for place, (a, b) in enumerate(pairwise(ordered), 1) if b.utc_ns <= a.utc_ns]
    if len(back) == 1 and ordered[back[0] - 1].later_by_ns and ordered[back[0]].later_by_ns:
        for place, each in enumerate(ordered):
            if each.later_by_ns:
                _settle(each, place >= back[0])


def _by_copy_marks(night: list[Reading]) -> None:
    """A recorder that finds its name taken adds _1 or (1) to it."""
    by_name = {(each.utc_ns, each.named.rest): each for each in night if each.named}
    for (utc_ns, rest), second in by_name.items():
        first = by_name.get((utc_ns, _COPY_MARK.sub("", rest)), second)
        if first is not second and first.later_by_ns and second.later_by_ns:
            _settle(first, False)
            _settle(second, True)


def _by_abutting(near: list[Reading]) -> None:
    """A file belongs to the one pass in which a chain of abutting files leads to it from a sure time."""
    unsure = sorted((each for each in near if each.later_by_ns), key=lambda each: each.utc_ns)
    sure = [each for each in near if not each.later_by_ns]
    ends, starts = [each.utc_ns + each.length_ns for each in sure], [each.utc_ns for each in sure]
    firsts, seconds = set[int](), set[int]()
    for each in unsure:
        if any(abs(each.utc_ns - end_ns) <= ABUT_NS for end_ns in ends):
            firsts.add(id(each))
            ends.append(each.utc_ns + each.length_ns)
    for each in reversed(unsure):
        start_ns = each.utc_ns + each.later_by_ns
        if any(abs(start_ns + each.length_ns - next_ns) <= ABUT_NS for next_ns in starts):
            seconds.add(id(each))
            starts.append(start_ns)
    for each in unsure:
        if (id(each) in firsts) != (id(each) in seconds):
            _settle(each, id(each) in seconds)


def _by_room(near: list[Reading]) -> None:
    """A file belongs to the one pass in which no sure file has its time."""
    sure = [(each.utc_ns, each.utc_ns + each.length_ns) for each in near if not each.later_by_ns]
    for each in near:
        if each.later_by_ns:
            first_is_taken, second_is_taken = (
                any(
                    min(end, utc_ns + each.length_ns) - max(start, utc_ns) > PRE_ROLL_NS
                    for start, end in sure
                )
                for utc_ns in (each.utc_ns, each.utc_ns + each.later_by_ns)
            )
            if first_is_taken != second_is_taken:
                _settle(each, first_is_taken)
