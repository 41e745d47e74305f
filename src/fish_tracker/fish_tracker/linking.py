"""Joins a tracker's pieces into one track for each fish. Fish do not come from nowhere, or vanish."""

import math
from collections.abc import Sequence

from fish_core.frames import NS_PER_S
from fish_core.tracks import Sighting, Track
from fish_core.window import Window
from fish_tracker.chains import LONGEST_HIDDEN_S, Chain, Mark
from fish_tracker.frame_log import FrameLog
from fish_tracker.settings import CountSettings

CONFIRM_S = 0.18  # in plain view, before a piece is taken for a fish
CONFIRM_MARKS = 3
LONGEST_LOOK_S = 0.15
OVERLAPPING = 1.0  # the `separation` within which one fish may hide another
AWAITED_S = 12.0  # a hidden fish may come out again for this long, and must not then count twice
JOIN_REACH = 0.7  # the separation allowed between a lost fish and a new piece,
JOIN_REACH_PER_S = 0.8  # and how it grows with the gap
JOIN_SIZE_RATIO = 2.1
JOIN_TURN_WEIGHT = 0.8
TURNING_S = 2.0
LEFT_S = 1.5  # a fish last seen at an end is waited for no longer than this
SLOW_WIDTHS_S = 0.2
IN_STEP = 0.35  # the `discord` within which two fish may be swimming together
JOIN_OVERLAP_S = 0.6  # a new piece may start this long before the old one ends


class Linker:
    def __init__(self, settings: CountSettings, window: Window, *, as_given: bool = False) -> None:
        """With `as_given`, each piece is a whole fish, whatever the method."""
        self._window, self._max_gap_ns = window, round(settings.max_gap_s * NS_PER_S)
        self._tidies = settings.plugins.tidies and not as_given
        self._by_piece: dict[int, Chain] = {}
        self._frames = FrameLog()
        self._looked_ns = 0
        self._last_id = 0

    def pass_over(self, frame: int, time_ns: int) -> None:
        """Note a frame that was not looked at. Tracks are interpolated through it."""
        self._frames.add(frame, time_ns, examined=False)

    def update(
        self, frame: int, time_ns: int, live: Sequence[Sighting]
    ) -> tuple[list[Sighting], list[Track]]:
        """The confirmed fish in view, under their tracks' ids, and the tracks that have ended."""
        before_ns, self._looked_ns = self._looked_ns, time_ns
        starts_ns = [(chain.borrowed or chain.marks)[0].time_ns for chain in self._by_piece.values()]
        self._frames.forget_before(min(starts_ns, default=time_ns) - round(LONGEST_HIDDEN_S * NS_PER_S))
        self._frames.add(frame, time_ns, examined=True)
        if not live and not self._by_piece:
            return [], []
        for fish in live:
            chain = self._by_piece.setdefault(fish.track_id, Chain([]))
            chain.marks.append(Mark(time_ns, fish))
            chain.seen_s += fish.support * min((time_ns - before_ns) / NS_PER_S, LONGEST_LOOK_S)
            chain.hidden_by = None
        for fish in live:
            chain = self._by_piece[fish.track_id]
            sure = chain.seen_s >= CONFIRM_S and len(chain.marks) >= CONFIRM_MARKS
            if not chain.track_id and (sure or not self._tidies):
                self._confirm(fish.track_id, time_ns)
        in_view = [chain for fish in live if (chain := self._by_piece[fish.track_id]).track_id]
        for chain in self._by_piece.values():
            if self._tidies and chain.track_id and chain.marks[-1].time_ns == before_ns < time_ns:
                chain.hidden_by = self._host(chain, chain.marks[-1], in_view)
        over = [piece for piece, chain in self._by_piece.items() if self._is_over(chain, time_ns)]
        renamed = [chain.marks[-1].fish._replace(track_id=chain.track_id) for chain in in_view]
        return renamed, self._close(over)

    def finish(self) -> list[Track]:
        return self._close(list(self._by_piece))

    def _confirm(self, piece: int, now_ns: int) -> None:
        """Carry on a lost fish with this piece, or else start a new fish."""
        new = self._by_piece[piece]
        confirmed = {key: chain for key, chain in self._by_piece.items() if chain.track_id and self._tidies}
        lost = [
            (self._join_cost(old, new), key)
            for key, old in confirmed.items()
            if old.marks[-1].time_ns < now_ns
        ]
        cost, key = min(lost, default=(math.inf, 0))
        if cost < 1:
            old = self._by_piece[piece] = self._by_piece.pop(key)
            old.marks += [mark for mark in new.marks if mark.time_ns > old.marks[-1].time_ns]
            old.seen_s, old.hidden_by = old.seen_s + new.seen_s, None
            return
        first_ns = new.marks[0].time_ns
        older = [
            chain
            for chain in confirmed.values()
            if chain.marks[0].time_ns < first_ns <= chain.marks[-1].time_ns
        ]
        if host := self._host(new, new.marks[0], older):
            new.came_from(host)
        new.track_id = self._last_id = self._last_id + 1

    def _join_cost(self, old: Chain, new: Chain) -> float:
        """Below 1 if `new` may be the fish that `old` lost."""
        (lost_ns, lost), (found_ns, found) = old.marks[-1], new.marks[0]
        gap_s = (found_ns - lost_ns) / NS_PER_S
        if gap_s < -JOIN_OVERLAP_S or self._at_an_end(lost):
            return math.inf
        size = abs(math.log(new.marks[-1].fish.half_length / lost.half_length)) / math.log(JOIN_SIZE_RATIO)
        reach = JOIN_REACH + JOIN_REACH_PER_S * min(max(gap_s, 0), 1)
        turn = JOIN_TURN_WEIGHT * self._discord(old.pace(lost_ns), new.pace(new.marks[-1].time_ns))
        turn *= math.exp(-max(gap_s, 0) / TURNING_S)  # a fish seen end on, as it turns, is often lost
        return math.hypot(self._separation(old.at(found_ns), found) / reach, size, turn)

    def _host(self, chain: Chain, mark: Mark, others: Sequence[Chain]) -> Chain | None:
        """The fish that best hides this one. At an end of the window it has more likely come or gone."""
        if self._at_an_end(mark.fish):
            return None
        now_ns = chain.marks[-1].time_ns
        alongside = [
            other for other in others if self._discord(other.pace(now_ns), chain.pace(now_ns)) < IN_STEP
        ]
        gaps = [self._separation(other.at(mark.time_ns), mark.fish) for other in alongside]
        return alongside[gaps.index(min(gaps))] if gaps and min(gaps) < OVERLAPPING else None

    def _discord(self, one: complex, other: complex) -> float:
        """Between two velocities: 0 if they are equal, and near 1 if they are brisk and opposed."""
        return abs(one - other) / (abs(one) + abs(other) + SLOW_WIDTHS_S * self._window.length_px)

    def _is_over(self, chain: Chain, now_ns: int) -> bool:
        unseen_ns = now_ns - chain.marks[-1].time_ns
        if unseen_ns > LEFT_S * NS_PER_S and self._at_an_end(chain.marks[-1].fish):
            return True
        hidden = chain.hidden_by and not chain.hidden_by.closed and unseen_ns < AWAITED_S * NS_PER_S
        return unseen_ns > self._max_gap_ns and not hidden

    def _close(self, pieces: Sequence[int]) -> list[Track]:
        chains = [self._by_piece.pop(piece) for piece in pieces]
        for chain in chains:
            chain.closed = True
        confirmed = [chain for chain in chains if chain.track_id]
        return [
            Track(chain.track_id, self._frames.points(chain.past() + chain.future())) for chain in confirmed
        ]

    def _at_an_end(self, fish: Sighting) -> bool:
        along = fish.y if self._window.vertical else fish.x
        return abs(along - self._window.mid_line_px) + fish.half_length / 2 > self._window.length_px / 2

    def _separation(self, one: Sighting, other: Sighting) -> float:
        """The distance between two fish lying along the flow, where 1 is about touching."""
        dx, dy = other.x - one.x, other.y - one.y
        along, across = (dy, dx) if self._window.vertical else (dx, dy)
        lengths, depths = one.half_length + other.half_length, one.half_depth + other.half_depth
        return math.hypot(along / lengths, across / (depths + 0.1 * lengths))
