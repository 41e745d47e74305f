"""Chooses what one source's time is read from: the user's word, its own stamps, its name or its header."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from fish_core.frames import NS_PER_S
from fish_core.moments import HEADER_SUFFIXES, UTC, from_ns, to_ns, zone_named
from fish_runtime.clocks.names import NamedTime, date_in_path, time_in_folder, time_in_name
from fish_runtime.clocks.plausible import EARLIEST_NS, latest_ns
from fish_runtime.store.site_clocks import Correction, Evidence


@dataclass(slots=True)
class Reading:
    utc_ns: int  # of the source's zero; in a repeated hour, as if it were the first pass
    origin: str
    resolution_ns: int
    length_ns: int
    is_floating: bool = False
    later_by_ns: int = 0  # if it were the second pass
    doubt: str | None = None
    is_refused: bool = False  # for that doubt
    named: NamedTime | None = None
    header_ns: int | None = None

    def refuse(self, doubt: str) -> None:
        self.doubt, self.is_refused = doubt, True


class ClockReader:
    """`facts` are the site's, by their settings' names."""

    def __init__(self, facts: Mapping[str, Any]) -> None:
        site_zone = facts.get("time_zone") or facts.get("recorder_zone")
        self._site_zone = zone_named(site_zone) if site_zone else None
        self.recorder_zone = zone_named(facts.get("recorder_zone", site_zone)) if site_zone else None
        self._pattern, self._from = facts.get("name_pattern"), facts.get("clock_from", "auto")
        self._is_at_end, self._shift_ns = facts.get("stamped_at") == "end", facts.get("shift_ns", 0)
        self._latest_ns = latest_ns()

    def read(self, source: Evidence, correction: Correction | None) -> Reading | None:
        """The first that is plausible; failing that, the first, refused."""
        if correction and correction.is_unknown:
            return Reading(0, "start", 0, source.last_ns, doubt="withdrawn", is_refused=True)
        if correction and correction.start:
            given = _on_wall(datetime.fromisoformat(correction.start), self._site_zone, "start", 0, source)
            given.utc_ns += correction.offset_ns - source.first_ns * source.is_live
            return given
        shift_ns = correction.offset_ns if correction else self._shift_ns * (not source.is_live)
        first = None
        for way in (self._stamps, self._name, self._header, self._folder):
            if reading := way(source):
                reading.utc_ns += shift_ns
                if source.is_live or EARLIEST_NS <= reading.utc_ns <= self._latest_ns:
                    return reading
                reading.refuse("implausible")
                first = first or reading
        return first

    def _stamps(self, source: Evidence) -> Reading | None:
        is_wanted = source.is_live or self._from not in ("name", "none")
        if source.stamp_ns is None or _has_header(source) or not is_wanted:
            return None
        origin = "bag" if source.stamp_origin == "recording" else source.stamp_origin or "stream"
        return Reading(source.stamp_ns, origin, 1, source.last_ns)

    def _name(self, source: Evidence) -> Reading | None:
        if source.is_live or self._from not in ("auto", "name"):
            return None
        return self._from_name(time_in_name(source.path, self._pattern), "name", source)

    def _folder(self, source: Evidence) -> Reading | None:
        if source.is_live or self._from not in ("auto", "name") or self._pattern:
            return None
        return self._from_name(time_in_folder(source.path), "folder", source)

    def _from_name(self, named: NamedTime | None, origin: str, source: Evidence) -> Reading | None:
        if named is None:
            return None
        reading = _on_wall(named.moment, self.recorder_zone, origin, named.resolution_ns, source)
        reading.utc_ns -= source.last_ns * self._is_at_end
        reading.named, reading.header_ns = named, source.stamp_ns
        return reading

    def _header(self, source: Evidence) -> Reading | None:
        """A header from another day than the path names was written by a later copy or conversion."""
        if source.stamp_ns is None or not _has_header(source) or self._from in ("name", "none"):
            return None
        moment = from_ns(source.stamp_ns)
        if self._from == "local-header":
            moment = moment.replace(tzinfo=None)
        reading = _on_wall(moment, self.recorder_zone, "header", NS_PER_S, source)
        reading.utc_ns -= source.last_ns * self._is_at_end
        if self._from == "auto" and (day := date_in_path(source.path)) and abs(moment.date() - day).days > 1:
            if self._folder(source):
                return None
            reading.refuse("other_day")
        return reading


def _has_header(source: Evidence) -> bool:
    return source.stamp_origin == "recording" and source.path.lower().endswith(HEADER_SUFFIXES)


def _on_wall(
    moment: datetime, zone: tzinfo | None, origin: str, resolution_ns: int, source: Evidence
) -> Reading:
    """A time in a skipped hour is from a clock that had not gone forward, and is read as such."""
    utc_ns = to_ns(moment, zone or UTC)
    later_by_ns = to_ns(moment, zone, fold=1) - utc_ns if zone else 0
    doubt = "repeated" if later_by_ns > 0 else "skipped" if later_by_ns else None
    is_floating = not (zone or moment.tzinfo)
    return Reading(utc_ns, origin, resolution_ns, source.last_ns, is_floating, max(later_by_ns, 0), doubt)
