"""Reads two recordings in step, through their gaps, damage and clock resets."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from fish_camera.pairing import SIDES, Pairer, RightClock
from fish_core.frames import ClockReset, Event, Frame
from fish_core.pairs import Pair
from fish_core.sources import Fault
from fish_core.wording import clock


class Side:
    """One recording, looked at one frame ahead."""

    def __init__(self, name: str, events: Iterator[Event | Fault], own_clock: RightClock) -> None:
        self.name, self._events, self._clock = name, events, own_clock
        self.head: Frame | ClockReset | None = None  # None at the end
        self.last: Frame | None = None  # the latest that was taken
        self.shift_ns = 0

    def advance(self) -> Iterator[Fault]:
        if isinstance(self.head, Frame):
            self.last = self.head
        for event in self._events:
            if isinstance(event, Fault):
                yield Fault(max(0, self._clock.to_left(event.time_ns)), f"{self.name}: {event.message}")
            elif isinstance(event, Frame | ClockReset):
                self.head = event
                return
        self.head = None

    def timed(self, frame: Frame) -> Frame:
        return replace(frame, time_ns=self._clock.to_left(frame.time_ns + self.shift_ns))


def merged(sides: tuple[Side, Side], pairer: Pairer) -> Generator[Pair | ClockReset | Fault, None, None]:
    """Until either recording ends. The other is read no further than could still give a pair."""
    for side in sides:
        yield from side.advance()
    while True:
        heads = {n: side.timed(side.head) for n, side in enumerate(sides) if isinstance(side.head, Frame)}
        if not heads:
            yield from pairer.finish()
            if not all(side.head for side in sides):
                break
            yield from _reset(sides)
            continue
        number = min(heads, key=lambda n: heads[n].time_ns)
        yield from pairer.push(number, heads[number])
        yield from sides[number].advance()
        other = sides[1 - number]
        if other.head is None and (not other.last or other.timed(other.last).time_ns < heads[number].time_ns):
            yield from pairer.finish()
            return
    for name, side in zip(SIDES, sides, strict=True):
        if isinstance(side.head, ClockReset) and side.last:
            time_ns = side.timed(side.last).time_ns
            yield Fault(
                time_ns,
                f"{side.name}: only the {name} camera's clock jumps back, at {clock(time_ns / 1e9)}, so "
                "nothing after that was paired. Split the recordings there.",
            )


def _reset(sides: tuple[Side, Side]) -> Iterator[ClockReset | Fault]:
    """Each recording carries on from its own last frame, which would undo the clock that they share."""
    carried_ns = []
    for number, side in enumerate(sides):
        reset = side.head
        assert isinstance(reset, ClockReset)
        if not number:
            yield reset
        yield from side.advance()
        carried_ns.append(side.head.time_ns - reset.to_ns if isinstance(side.head, Frame) else 0)
    sides[1].shift_ns += carried_ns[0] - carried_ns[1]
