"""One folder's reviewed fish, sorted into groups and counted by the hour. Every section draws on it."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_report.effort import watch_of
from fish_report.ladder.estimates import Estimate, expand, net, with_glimpsed
from fish_report.ladder.expansion import Coverage
from fish_report.ladder.timeline import Ints, Timeline, within
from fish_report.ledger import NO_CLOCK, SIGNS, ladder_ledger
from fish_runtime.store.site_clocks import read_effort

Mask = NDArray[np.bool_]
WAYS = ("upstream", "downstream", "net")
SEEN_COLUMNS = ("up_seen", "down_seen", "net_seen")
UNNAMED = "Species not named"


class Expansion(NamedTuple):
    """Each list is in the order of `WAYS`."""

    daily: list[Estimate]
    season: list[Estimate]
    stands_alone: Mask
    is_untried: bool  # some outage could not be tried on other days, so its interval is a rough one


class Group(NamedTuple):
    by: str  # all, species or length
    name: str
    members: Mask  # of the season's fish
    seen: tuple[int, int, int]  # with a clock or without
    hourly: Ints  # a row for each of `WAYS`; no columns if nothing has a clock
    in_usable: Ints  # up and down again, less the fish glimpsed in murk: what rates are made of
    expansion: Expansion | None


class Season:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.ledger = ladder_ledger(db, folder)
        self.site, self.fish = self.ledger.site, self.ledger.counted()
        self.watch = watch_of(db, self.site, folder)
        self.effort = read_effort(db)  # rows of source id, start, end and usable
        self.ways = {way: self.fish["direction"] == sign for way, sign in SIGNS.items()}
        self.utc_ns = self.fish["utc_ns"].copy()
        self.clocked = self.utc_ns != NO_CLOCK
        self._in_usable = within(self.watch.usable, self.utc_ns)
        self.lengths_mm = self.fish["length_px"] * self.fish["metres_per_px"] * 1000
        self.timeline: Timeline | None = None
        self.cover: Coverage | None = None
        self._hours, self._sides = np.zeros(len(self.fish), np.int64), np.zeros(len(self.fish))
        if len(self.watch.usable) or len(self.watch.unusable) or self.clocked.any():
            self._place_in_time()
        self.all = self._group("all", "All fish", np.ones(len(self.fish), bool))
        self.species = [self._group("species", *each) for each in self._species()]
        classes = length_classes(self.lengths_mm, self.site.length_classes_mm)
        self.classes = [self._group("length", *each) for each in classes]
        self.groups = [*self.species, *self.classes]

    @property
    def watched_ns(self) -> int:
        return int(np.diff(self.watch.usable).sum()) + self.watch.unclocked_usable_ns

    @property
    def has_count(self) -> bool:
        return bool(self.watched_ns or len(self.fish))

    @property
    def share_watched(self) -> float | None:
        """Of the season's clock time."""
        return float(self.timeline.watched_ns.sum() / self.timeline.span_ns.sum()) if self.timeline else None

    @property
    def zone_text(self) -> str:
        return f"times in {self.site.zone}" if self.site.zone_stated else "time zone not stated"

    def seen(self, members: Mask) -> tuple[int, int, int]:
        up, down = (int(np.count_nonzero(members & way)) for way in self.ways.values())
        return up, down, up - down

    def daily(self, group: Group) -> Array:
        """Seen, in a row for each of `WAYS`."""
        assert self.timeline
        return np.array([self.timeline.by_day(row) for row in group.hourly])

    def _place_in_time(self) -> None:
        times = self.utc_ns[self.clocked]
        self.timeline = Timeline(self.watch, times, self.site.zone, self.site.recording == "scheduled")
        self._hours[self.clocked] = self.timeline.hours_of(times)
        if self.site.recording and (cover := self.timeline.coverage()).watched.any():
            self.cover = cover
            self._sides[self.clocked] = self.timeline.sides(times, self._hours[self.clocked])

    def _group(self, by: str, name: str, members: Mask) -> Group:
        if not (line := self.timeline):
            no_hours = np.zeros((3, 0), np.int64)
            return Group(by, name, members, self.seen(members), no_hours, no_hours[:2], None)
        ways = [members & self.clocked & way for way in self.ways.values()]
        up, down = (line.tally(self._hours[way]) for way in ways)
        usable = [way & self._in_usable for way in ways]
        hourly, in_usable = (
            np.array([up, down, up - down]),
            np.array([line.tally(self._hours[way]) for way in usable]),
        )
        expansion = None
        if cover := self.cover:
            both = [
                with_glimpsed(
                    expand(*line.grids(self._hours[way], self._sides[way]), cover), line.cells(rest), cover
                )
                for way, rest in zip(usable, hourly[:2] - in_usable, strict=True)
            ]
            net_daily, net_season = net(*both)
            expansion = Expansion(
                [*(each.daily for each in both), net_daily],
                [*(each.season for each in both), net_season],
                both[0].stands_alone,
                any(each.errors.untried.sum() >= 1 for each in both),
            )
        return Group(by, name, members, self.seen(members), hourly, in_usable, expansion)

    def _species(self) -> Iterator[tuple[str, Mask]]:
        """The commonest first. None if no fish has a name."""
        indices = self.fish["species"].copy()
        counts = np.bincount(indices, minlength=1)
        if counts[1:].any():
            for index in [*(np.argsort(-counts[1:], kind="stable") + 1).tolist(), 0]:
                if counts[index]:
                    yield self.ledger.species[index] or UNNAMED, indices == index


def length_classes(lengths_mm: Array, parted_at_mm: Sequence[float]) -> Iterator[tuple[str, Mask]]:
    """A class holds its lower limit. There are none if no length is known."""
    limits, unknown = sorted(set(parted_at_mm)), np.isnan(lengths_mm)
    if limits and not unknown.all():
        names = [f"{low:g} to {high:g} mm" for low, high in pairwise(limits)]
        indices = np.where(unknown, -1, np.digitize(lengths_mm.round(1), limits))
        for index, name in enumerate([f"Under {limits[0]:g} mm", *names, f"{limits[-1]:g} mm and over"]):
            yield name, indices == index
        if unknown.any():
            yield "Length not known", unknown
