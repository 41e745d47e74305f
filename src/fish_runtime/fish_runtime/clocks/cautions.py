"""Says where a site's clock times came from, and what is doubtful about them."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fish_core.frames import NS_PER_S
from fish_core.moments import from_ns
from fish_core.wording import clock, natural_order
from fish_runtime.clocks.intervals import Intervals, gaps, union, without
from fish_runtime.clocks.placing import PRE_ROLL_NS
from fish_runtime.clocks.plausible import DAY_NS
from fish_runtime.clocks.stored import NO_CLOCK, StoredClocks
from fish_runtime.store.site_clocks import SourceClock, read_effort, read_placings
from fish_runtime.store.site_store import Site, read_site

LONG_QUIET_NS = 3 * DAY_NS

ORIGINS = {
    "start": "the start that was given",
    "bag": "the bag's stamps",
    "recording": "the recording's own stamp",
    "stream": "the live images' stamps",
    "name": "the file's name",
    "header": "the video's header",
    "folder": "the folder's name",
    None: "nowhere: no clock",
}
_SET = "`fishgauge site DIR --source NAME --start TIME` sets it."
_DOUBTS = {
    "none": "no clock time, so times are from each recording's start. "
    "`fishgauge site DIR` takes a --start or a --name-pattern, with no recount.",
    "withdrawn": "no clock time, as it was declared unknown.",
    "implausible": f"dated before 2002 or in the future, so given no clock time. {_SET}",
    "reset": f"dated from a New Year's midnight long before the rest, as after a reset, so given no clock time. {_SET}",
    "other_day": "the header has another date than the path, as after a conversion, so given no clock time. "
    "If the header is right, give --clock-from header.",
    "crowded": "the headers' times overlap, as after a conversion, so given no clock time. "
    f"If they are of each file's end, give --stamped-at end. Otherwise {_SET}",
    "shared_folder": f"only their folder has a time, so given no clock time. {_SET}",
    "repeated": f"in the hour that came twice as the clocks went back, and nothing tells which time: may be an hour out. {_SET}",
    "skipped": "in the hour that the clocks skipped, so read as winter time. If the recorder keeps that all "
    "year, its whole summer is an hour out: give its offset as --recorder-zone.",
    "floating": "no time zone is stated, so clock times are shown as they were written. Give --time-zone.",
    "header": "timed by the video's header, read as UTC. Check one against the picture: some cameras write "
    "local time (--clock-from local-header) or the end (--stamped-at end).",
}


def clock_origins(db: sqlite3.Connection) -> dict[str, int]:
    """How many sources have their time from where. Each key completes "from ..."."""
    origins = Counter(each.placing.origin for each in read_placings(db).values())
    return {ORIGINS.get(origin, str(origin)): sources for origin, sources in origins.most_common()}


def clock_cautions(db: sqlite3.Connection) -> list[str]:
    """One line for each kind of doubt, however many sources share it."""
    site, sources = read_site(db), read_placings(db)
    doubted = defaultdict[str, list[str]](list)
    is_header_assumed = not site.facts.keys() & {"clock_from", "stamped_at", "shift_ns"}
    for path, _, (utc_ns, origin, is_floating, doubt) in sources.values():
        if doubt or utc_ns is None:
            doubted[doubt or "none"].append(path)
        if is_floating:
            doubted["floating"].append(path)
        if origin == "header" and is_header_assumed:
            doubted["header"].append(path)
    cautions = [f"{_some(doubted[doubt])}: {text}" for doubt, text in _DOUBTS.items() if doubt in doubted]
    if any(each.placing.is_floating for each in sources.values()) and any(
        each.placing.utc_ns is not None and not each.placing.is_floating for each in sources.values()
    ):
        cautions.append("Some clock times are UTC and some are local, so they disagree. Give --time-zone.")
    effort = read_effort(db)
    times = StoredClocks(db).utc_ns(effort[:, :1], effort[:, 1:3])
    is_clocked = (times != NO_CLOCK).all(axis=1)
    cautions += _wrong_live_clocks(effort[~is_clocked], sources)
    cautions += _overlaps(effort[is_clocked, 0], times[is_clocked], sources, site)
    if site.recording == "triggered":
        cautions += _doubtful_quiet(union(times[is_clocked]), not is_clocked.all(), site)
    return cautions


def _wrong_live_clocks(unclocked: NDArray[np.int64], sources: dict[int, SourceClock]) -> Iterator[str]:
    live = [key for key, each in sources.items() if each.is_live and each.placing.utc_ns is not None]
    if len(wrong := unclocked[np.isin(unclocked[:, 0], live)]):
        names = _some([sources[key].path for key in np.unique(wrong[:, 0]).tolist()])
        yield (
            f"{names}: {_long((wrong[:, 2] - wrong[:, 1]).sum())} was stamped before 2002, in the future or "
            "days behind earlier footage, so given no clock time. Have the computer set its clock before the "
            "camera starts."
        )


def _overlaps(
    source_ids: NDArray[np.int64], times: Intervals, sources: dict[int, SourceClock], site: Site
) -> Iterator[str]:
    order = np.argsort(times[:, 0], kind="stable")
    source_ids, (starts, ends) = source_ids[order], times[order].T
    reached = np.maximum.accumulate(ends)
    furthest = source_ids[np.maximum.accumulate(np.where(ends == reached, np.arange(len(ends)), 0))]
    shared_ns = np.minimum(reached[:-1], ends[1:]) - starts[1:]
    allowed_ns = np.minimum(2 * NS_PER_S, (ends - starts)[1:] * 0.99)
    overlaps = (shared_ns > allowed_ns) & (source_ids[1:] != furthest[:-1])
    if overlaps.any():
        first = overlaps.argmax()
        names = _some([sources[key].path for key in np.unique(source_ids[1:][overlaps]).tolist()])
        remedy = (
            "A fish in the shared seconds may be counted twice: shorten the recorder's pre-roll."
            if shared_ns[overlaps].max() <= PRE_ROLL_NS and site.recording == "triggered"
            else "Give each camera a folder of its own, or correct the clock with `fishgauge site`."
        )
        yield (
            f"{names}: {_long(shared_ns[overlaps].sum())} is at the same clock time as other footage, first "
            f"{_some([sources[int(furthest[first])].path])} at {_when(starts[first + 1], site)}. "
            f"That time is counted once, but with the fish of both. {remedy}"
        )


def _doubtful_quiet(clips: Intervals, has_unclocked: bool, site: Site) -> Iterator[str]:
    quiet = without(gaps(clips), site.outages)
    lengths = quiet[:, 1] - quiet[:, 0]
    if (lengths > LONG_QUIET_NS).any():
        start, end = (_when(each, site) for each in quiet[lengths.argmax()])
        yield (
            f"There is no clip from {start} to {end}, which counts as watched with no fish. "
            "If the recorder was off, list such times with `fishgauge site DIR --outages FILE`."
        )
    if has_unclocked and len(quiet):
        yield "Clips with no clock time are on no day, so the days that they belong to read too low."


def _some(paths: Sequence[str]) -> str:
    first = min(paths, key=natural_order) if len(paths) < 1000 else min(paths)
    name = first.replace("\\", "/").rpartition("/")[2]
    return f"{name} and {len(paths) - 1:,} more" if paths[1:] else name


def _long(length_ns: int) -> str:
    return clock(int(length_ns) / NS_PER_S)


def _when(utc_ns: int, site: Site) -> str:
    return f"{from_ns(int(utc_ns), site.zone):%Y-%m-%d %H:%M}"
