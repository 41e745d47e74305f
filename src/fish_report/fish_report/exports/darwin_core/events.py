"""The stretches of time that were watched. Other time has no event, so it never reads as no fish."""

import re
from collections.abc import Iterator
from urllib.parse import quote

import numpy as np

from fish_core.errors import SettingsError
from fish_core.frames import NS_PER_S
from fish_core.moments import from_ns
from fish_report.effort import local_hours, watch_of
from fish_report.exports.job import ExportJob
from fish_report.exports.text import bare_cell, number_cell, one_line
from fish_report.ledger import NO_CLOCK, PenLedger

Record = dict[str, str]

UNWATCHED = "Seen while the picture was not usable. Other fish may have been missed, so it has no effort."


class Events:
    """Watched time is cut at each hour of the clock. A fish seen outside it is an event of its own moment."""

    def __init__(self, job: ExportJob) -> None:
        ledger, self._site = job.ledger, job.ledger.site
        self.fish = (counted := ledger.counted())[np.argsort(counted["utc_ns"], kind="stable")]
        watch = watch_of(job.db, self._site, ledger.folder)
        _check(job, has_unclocked=bool(watch.unclocked_usable_ns or (self.fish["utc_ns"] == NO_CLOCK).any()))
        self._has_offset = not ledger.clocks.floating
        self.protocol = (
            "Stereo video, with fish measured by fishgauge"
            if isinstance(ledger, PenLedger)
            else "Video of a fish ladder's window, with passages counted by fishgauge"
        )
        place = re.sub(r"[^\w.~]+", "-", one_line(self._site.name)).strip("-")
        self.parent_id = f"fishgauge:{quote(place)}"
        times, usable = self.fish["utc_ns"], watch.usable
        hours = local_hours(usable[0, 0], usable[-1, 1], self._site.zone) if len(usable) else usable[:, 0]
        edges = np.union1d(usable.ravel(), hours)
        is_watched = usable.ravel().searchsorted(edges[:-1], "right") % 2 == 1
        moments = np.unique(times[usable.ravel().searchsorted(times, "right") % 2 == 0])
        spans = np.vstack([np.column_stack([edges[:-1], edges[1:]])[is_watched], np.c_[moments, moments]])
        if not len(spans):
            raise SettingsError(f"{ledger.folder}: holds no usable footage, so it has no event to write.")
        self.spans = spans[spans[:, 0].argsort()]
        self._firsts = np.append(times.searchsorted(self.spans[:, 0]), len(times))

    def fish_by_event(self) -> Iterator[tuple[str, np.ndarray]]:
        for at, (start_ns, _) in enumerate(self.spans.tolist()):
            yield self._id(start_ns), self.fish[self._firsts[at] : self._firsts[at + 1]]

    def records(self) -> Iterator[Record]:
        shared = {
            "samplingProtocol": self.protocol,
            "locationID": self.parent_id,
            "locality": bare_cell(self._site.name),
            "decimalLatitude": number_cell(self._site.latitude, 6),
            "decimalLongitude": number_cell(self._site.longitude, 6),
            "geodeticDatum": "WGS84",
        }
        whole = f"{self.text(self.spans[0, 0])}/{self.text(self.spans[-1, 1])}"
        yield shared | {"eventID": self.parent_id, "eventDate": whole, "eventRemarks": "The whole season."}
        for start_ns, end_ns in self.spans.tolist():
            record = shared | {"eventID": self._id(start_ns), "parentEventID": self.parent_id}
            if start_ns == end_ns:
                yield record | {"eventDate": self.text(start_ns), "eventRemarks": UNWATCHED}
                continue
            minutes = f"{(end_ns - start_ns) / (60 * NS_PER_S):.6g}"
            yield record | {
                "eventDate": f"{self.text(start_ns)}/{self.text(end_ns)}",
                "samplingEffort": f"{minutes} min watched",
                "sampleSizeValue": minutes,
                "sampleSizeUnit": "minute",
            }

    def text(self, utc_ns: int) -> str:
        moment = from_ns(int(utc_ns), self._site.zone)
        shown = moment if self._has_offset else moment.replace(tzinfo=None)
        return shown.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")

    def _id(self, start_ns: int) -> str:
        """The same in each export, as portals ask."""
        fraction = f".{start_ns % NS_PER_S:09}".rstrip("0").rstrip(".")
        return f"{self.parent_id}:{from_ns(start_ns):%Y%m%dT%H%M%S}{fraction}"


def _check(job: ExportJob, has_unclocked: bool) -> None:
    ledger, site, lacks, flags = job.ledger, job.ledger.site, [], []
    if site.latitude is None or site.longitude is None:
        lacks.append("the site's coordinates")
        flags.append("--latitude DEGREES --longitude DEGREES")
    if has_unclocked:
        names = [each.name for each in ledger.sources.values() if each.anchor_ns is None]
        lacks.append(f"the clock time of {names[0] if names else 'what a node saw'}")
        lacks[-1] += f" and {len(names) - 1} more" * (len(names) > 1)
        flags.append("--start TIME (or --name-pattern)")
    if not site.zone_stated and 0 < len(ledger.clocks.floating) < len(ledger.sources):
        lacks.append("a time zone")
        flags.append("--time-zone ZONE")
    if lacks:
        raise SettingsError(
            f"{ledger.folder}: darwin-core needs {' and '.join(lacks)}. "
            f"Run fishgauge site on this folder with {' '.join(flags)}, and export again."
        )
