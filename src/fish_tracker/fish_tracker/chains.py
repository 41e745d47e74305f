"""One fish's pieces of track, joined, and what it borrows from fish that hid it."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from fish_core.frames import NS_PER_S
from fish_core.tracks import Sighting
from fish_tracker.skins import UNKNOWN, Skin

# Borrowing adds a fish to the count, so it takes this long in plain view, on its own.
BORROW_PAST_S = 0.4
BORROW_FUTURE_S = 0.4
LONGEST_HIDDEN_S = 4.0
DEBRIS = 0.7  # what ends up looking so much like debris has not gone behind anything
PACE_S = 0.6
COAST_S = 0.6  # a lost fish's velocity is trusted for about this long


class Mark(NamedTuple):
    time_ns: int
    fish: Sighting
    look_s: float = 0.0  # the time that it stands for
    skin: Skin = UNKNOWN


@dataclass(eq=False)
class Chain:
    marks: list[Mark]
    track_id: int = 0  # given once it has been seen well enough
    borrowed: Sequence[Mark] = ()  # the way that it must have come, if it appeared from behind a fish
    hidden_by: Chain | None = None  # the fish behind which it was last seen
    closed: bool = False

    def at(self, time_ns: int) -> Sighting:
        """Where it was, or would have got to."""
        last_ns, last, *_ = self.marks[-1]
        if time_ns <= last_ns:
            return self.marks[bisect.bisect_left(self.marks, time_ns, key=lambda mark: mark.time_ns)].fish
        if self.hidden_by:
            then, now = self.hidden_by.at(last_ns), self.hidden_by.at(time_ns)
            return last._replace(x=last.x + now.x - then.x, y=last.y + now.y - then.y)
        coasted_s = -COAST_S * math.expm1((last_ns - time_ns) / NS_PER_S / COAST_S)
        return last._replace(x=last.x + last.vx * coasted_s, y=last.y + last.vy * coasted_s)

    def pace(self, time_ns: int) -> complex:
        """Its mean velocity, as x + iy, over the moments up to this time."""
        start_ns = max(time_ns - round(PACE_S * NS_PER_S), self.marks[0].time_ns)
        then, now = self.at(start_ns), self.at(time_ns)
        return complex(now.x - then.x, now.y - then.y) * NS_PER_S / max(time_ns - start_ns, 1)

    def first_pace(self) -> complex:
        return self.pace(min(self.marks[-1].time_ns, self.marks[0].time_ns + round(PACE_S * NS_PER_S)))

    def was_seen_for(self, least_s: float) -> bool:
        """In plain view, and looking like no debris."""
        seen_s = accumulate(
            look_s * fish.support * max(1 - fish.like_debris, 0.002) for _, fish, look_s, _ in self.marks
        )
        return any(total_s >= least_s for total_s in seen_s)

    def until(self, time_ns: int) -> Chain:
        return Chain([mark for mark in self.marks if mark.time_ns < time_ns], borrowed=self.borrowed)

    def begin_with(self, head: Chain, from_ns: int) -> None:
        """In place of all that it had before that time."""
        self.marks = head.marks + [mark for mark in self.marks if mark.time_ns >= from_ns]
        self.borrowed = head.borrowed

    def came_from(self, host: Chain) -> None:
        first_ns = self.marks[0].time_ns
        earlier = [mark for mark in host.past() if 0 < first_ns - mark.time_ns < LONGEST_HIDDEN_S * NS_PER_S]
        self.borrowed = self._beside(host, self.marks[0], earlier)

    def past(self) -> list[Mark]:
        return [*self.borrowed, *self.marks] if self.was_seen_for(BORROW_PAST_S) else self.marks

    def future(self) -> list[Mark]:
        """The way that it must have gone while hidden."""
        if (
            not self.hidden_by
            or self.marks[-1].fish.like_debris > DEBRIS
            or not self.was_seen_for(BORROW_FUTURE_S)
        ):
            return []
        theirs = self.hidden_by.marks + self.hidden_by.future()
        last_ns = self.marks[-1].time_ns
        later = [mark for mark in theirs if 0 < mark.time_ns - last_ns < LONGEST_HIDDEN_S * NS_PER_S]
        return self._beside(self.hidden_by, self.marks[-1], later)

    @staticmethod
    def _beside(host: Chain, own: Mark, marks: list[Mark]) -> list[Mark]:
        then, fish = host.at(own.time_ns), own.fish
        dx, dy = fish.x - then.x, fish.y - then.y
        return [
            Mark(time_ns, fish._replace(x=lead.x + dx, y=lead.y + dy, vx=lead.vx, vy=lead.vy, support=0.0))
            for time_ns, lead, *_ in marks
        ]
