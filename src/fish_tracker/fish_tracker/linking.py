"""Joins a tracker's pieces into one track for each fish. Fish do not come from nowhere, or vanish."""

import math
from collections.abc import Callable, Sequence
from itertools import count

from fish_core.frames import NS_PER_S
from fish_core.tracks import Sighting, Track
from fish_core.window import Window
from fish_tracker.chains import LONGEST_HIDDEN_S, PACE_S, Chain, Mark
from fish_tracker.frame_log import FrameLog
from fish_tracker.glimpses import next_glimpse
from fish_tracker.settings import CountSettings
from fish_tracker.skins import UNKNOWN, Skin
from fish_tracker.untangling import best_splice

CONFIRM_S = 0.18  # in plain view, before a piece is taken for a fish
CONFIRM_MARKS = 3
LONGEST_LOOK_S = 0.15
OVERLAPPING = 1.0  # the `separation` within which one fish may hide another
ECHO, ECHO_S = 0.5, 0.25  # and within which it may be the same fish, if that was seen this lately
AWAITED_S = 12.0  # a hidden fish may come out again for this long, and must not then count twice
JOIN_REACH = 0.7  # the separation allowed between a lost fish and a new piece,
JOIN_REACH_PER_S = 0.8  # and how it grows with the gap
JOIN_SIZE_RATIO = 2.1
JOIN_TURN_WEIGHT = 0.8
TURNING_S = 2.0
LEFT_S = 1.5  # a fish last seen at an end is waited for no longer than this
END_WIDTHS = 0.1  # however long a fish is, it is not at an end until its middle is this near
SLOW_WIDTHS_S = 0.2
IN_STEP = 0.35  # the `discord` within which two fish may be swimming together
JOIN_OVERLAP_S = 0.6  # a new piece may start this long before the old one ends
MOST_SPLICES = 20  # at one time


class Linker:
    def __init__(self, settings: CountSettings, window: Window, *, as_given: bool = False) -> None:
        """With `as_given`, each piece is a whole fish, whatever the method."""
        self._window, self._max_gap_ns = window, round(settings.max_gap_s * NS_PER_S)
        self._tidies = settings.plugins.tidies and not as_given
        self._has_echoes = self._tidies and not settings.has_boxes  # two boxes are two fish
        self._by_piece: dict[int, Chain] = {}
        self._frames = FrameLog()
        self._looked_ns = 0
        self._last_id = 0
        self._spare_keys = count(-1, -1)

    def pass_over(self, frame: int, time_ns: int) -> None:
        """Note a frame that was not looked at. Tracks are interpolated through it."""
        self._frames.add(frame, time_ns, examined=False)

    def update(
        self, frame: int, time_ns: int, live: Sequence[Sighting], skins: Sequence[Skin] = ()
    ) -> tuple[list[Sighting], list[Track]]:
        """The confirmed fish in view, under their tracks' ids, and the tracks that have ended."""
        before_ns, self._looked_ns = self._looked_ns, time_ns
        starts_ns = [(chain.borrowed or chain.marks)[0].time_ns for chain in self._by_piece.values()]
        self._frames.forget_before(min(starts_ns, default=time_ns) - round(LONGEST_HIDDEN_S * NS_PER_S))
        self._frames.add(frame, time_ns, examined=True)
        if not live and not self._by_piece:
            return [], []
        look_s = min((time_ns - before_ns) / NS_PER_S, LONGEST_LOOK_S)
        for fish, skin in zip(live, skins or [UNKNOWN] * len(live), strict=True):
            chain = self._by_piece.setdefault(fish.track_id, Chain([]))
            chain.marks.append(Mark(time_ns, fish, look_s, skin))
            chain.hidden_by = None
        if self._has_echoes and len(self._by_piece) > 1:
            self._discount_echoes([self._by_piece[fish.track_id] for fish in live])
        for fish in live:
            chain = self._by_piece[fish.track_id]
            if chain.track_id:
                continue
            if not self._tidies or (len(chain.marks) >= CONFIRM_MARKS and chain.was_seen_for(CONFIRM_S)):
                self._confirm(fish.track_id, time_ns)
        in_view = [chain for fish in live if (chain := self._by_piece[fish.track_id]).track_id]
        for chain in self._by_piece.values():
            if self._tidies and chain.track_id and chain.marks[-1].time_ns == before_ns < time_ns:
                chain.hidden_by = self._host(chain, chain.marks[-1], in_view)
        renamed = [chain.marks[-1].fish._replace(track_id=chain.track_id) for chain in in_view]
        return renamed, self._close(lambda chain: self._is_over(chain, time_ns))

    def finish(self) -> list[Track]:
        return self._close(lambda _: True)

    def _discount_echoes(self, in_view: Sequence[Chain]) -> None:
        """One fish can draw two tracks. The later is a second fish only as far as both show at once."""
        recent = [
            (
                chain.marks[0].time_ns,
                mark.fish
                if mark.time_ns == self._looked_ns
                else chain.at(self._looked_ns)._replace(support=0.0),
            )
            for chain in self._by_piece.values()
            if chain.track_id and self._looked_ns - (mark := chain.marks[-1]).time_ns < ECHO_S * NS_PER_S
        ]
        for chain in in_view:
            mark = chain.marks[-1]
            for first_ns, other in recent:
                if (
                    first_ns < chain.marks[0].time_ns
                    and other.support < mark.fish.support
                    and self._separation(other, mark.fish) < ECHO
                ):
                    mark = chain.marks[-1] = mark._replace(
                        fish=mark.fish._replace(support=max(other.support, 0.01))
                    )

    def _confirm(self, piece: int, now_ns: int) -> None:
        """Carry on a lost fish with this piece, or else start a new fish."""
        new = self._by_piece[piece]
        self._gather_glimpses(new, -1)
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
            old.hidden_by = None
            return
        if host := self._host(new, new.marks[0], list(confirmed.values())):
            new.came_from(host)
        new.track_id = self._last_id = self._last_id + 1

    def _gather_glimpses(self, chain: Chain, side: int) -> None:
        spare = {
            key: each
            for key, each in self._by_piece.items()
            if self._tidies and not each.track_id and each.marks[-1].time_ns < self._looked_ns
        }
        while (key := next_glimpse(chain, spare, side, self._window)) is not None:
            marks = spare.pop(key).marks
            chain.marks = marks + chain.marks if side < 0 else chain.marks + marks
            del self._by_piece[key]

    def _untangle(self, chain: Chain) -> bool:
        """Whether anything changed."""
        fish = [each for each in self._by_piece.values() if each.track_id]
        if not (splice := best_splice(chain, fish, self._window, self._looked_ns)):
            return False
        heads = {head: head.until(splice.until_ns) for head, _ in splice.pairs if head}
        tails = [tail for _, tail in splice.pairs]
        self._by_piece = {
            key: each for key, each in self._by_piece.items() if each in tails or each not in heads
        }
        for head, tail in splice.pairs:
            if tail:
                tail.begin_with(heads[head] if head else Chain([]), splice.from_ns)
            elif head:
                heads[head].track_id = self._last_id = self._last_id + 1
                self._by_piece[next(self._spare_keys)] = heads[head]
        fish = [each for each in self._by_piece.values() if each.track_id]
        carried_on = {head: tail or heads[head] for head, tail in splice.pairs if head}
        for each in fish:  # one that hid behind a beginning goes on with it
            if each.hidden_by in carried_on and (last_ns := each.marks[-1].time_ns) < splice.from_ns:
                onward = carried_on[each.hidden_by]
                each.hidden_by = onward if onward.marks[-1].time_ns > last_ns else None
        for head, tail in splice.pairs:
            if head and not tail:
                heads[head].hidden_by = self._host(heads[head], heads[head].marks[-1], fish)
            elif tail and not head and (host := self._host(tail, tail.marks[0], fish)):
                tail.came_from(host)
        return True

    def _join_cost(self, old: Chain, new: Chain) -> float:
        """Below 1 if `new` may be the fish that `old` lost."""
        (lost_ns, lost, *_), (found_ns, found, *_) = old.marks[-1], new.marks[0]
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
        paced_ns = min(chain.marks[-1].time_ns, mark.time_ns + round(PACE_S * NS_PER_S))
        alongside = [
            other
            for other in others
            if other.marks[0].time_ns < mark.time_ns < other.marks[-1].time_ns
            and self._discord(other.pace(paced_ns), chain.pace(paced_ns)) < IN_STEP
        ]
        gaps = [self._separation(other.at(mark.time_ns), mark.fish) for other in alongside]
        return alongside[gaps.index(min(gaps))] if gaps and min(gaps) < OVERLAPPING else None

    def _discord(self, one: complex, other: complex) -> float:
        """Between two velocities: 0 if they are equal, and near 1 if they are brisk and opposed."""
        return abs(one - other) / (abs(one) + abs(other) + SLOW_WIDTHS_S * self._window.length_px)

    def _is_over(self, chain: Chain, now_ns: int) -> bool:
        unseen_ns = now_ns - chain.marks[-1].time_ns
        if chain.track_id and unseen_ns > LEFT_S * NS_PER_S and self._at_an_end(chain.marks[-1].fish):
            return True
        hidden = chain.hidden_by and not chain.hidden_by.closed and unseen_ns < AWAITED_S * NS_PER_S
        return unseen_ns > self._max_gap_ns and not hidden

    def _close(self, is_over: Callable[[Chain], bool]) -> list[Track]:
        for chain in [each for each in self._by_piece.values() if each.track_id and is_over(each)]:
            if not chain.hidden_by:
                self._gather_glimpses(chain, 1)
        for _ in range(MOST_SPLICES * self._tidies):
            if not any(
                self._untangle(each) for each in self._by_piece.values() if each.track_id and is_over(each)
            ):
                break
        chains = [self._by_piece.pop(key) for key, each in list(self._by_piece.items()) if is_over(each)]
        for chain in chains:
            chain.closed = True
        return [
            Track(each.track_id, self._frames.points(each.past() + each.future()))
            for each in chains
            if each.track_id
        ]

    def _at_an_end(self, fish: Sighting) -> bool:
        along = fish.y if self._window.vertical else fish.x
        margin_px = min(fish.half_length / 2, END_WIDTHS * self._window.length_px)
        return abs(along - self._window.mid_line_px) + margin_px > self._window.length_px / 2

    def _separation(self, one: Sighting, other: Sighting) -> float:
        """The distance between two fish lying along the flow, where 1 is about touching."""
        dx, dy = other.x - one.x, other.y - one.y
        along, across = (dy, dx) if self._window.vertical else (dx, dy)
        lengths, depths = one.half_length + other.half_length, one.half_depth + other.half_depth
        return math.hypot(along / lengths, across / (depths + 0.1 * lengths))
