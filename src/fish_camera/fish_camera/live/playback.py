"""Plays a recording, or anything else that yields frames, at the pace of a camera."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from fish_camera.live.feeds import Start
from fish_core.frames import NS_PER_S, Event, Frame
from fish_core.sources import Fault
from fish_runtime.health import Health, Trouble

MAX_LATE_S = 1.0


@dataclass
class Playback:
    """A `Feed` that drops nothing: on a slow machine it runs late."""

    name: str
    events: Callable[[], Iterable[Event | Fault]]
    speed: float = 1.0
    loop: bool = False
    zero_ns: int | None = None  # the stamp of its first frame, if it has stamps of its own
    can_wait: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        self._trouble, self._fault, self._has_ended = Trouble(), "", False

    @property
    def has_own_time(self) -> bool:
        return self.zero_ns is not None

    def frames(self, start: Start, stop: threading.Event) -> Iterator[Frame]:
        played_ns = 0
        while not self._has_ended:
            zero_ns = start.stamp_ns + played_ns if self.zero_ns is None else self.zero_ns
            last_ns = period_ns = 0
            for event in self.events():
                if isinstance(event, Fault):
                    self._fault = event.message
                elif isinstance(event, Frame):
                    due_ns = start.monotonic_ns + (played_ns + event.time_ns) / self.speed
                    early_s = (due_ns - time.monotonic_ns()) / NS_PER_S
                    if stop.wait(max(early_s, 0)):
                        return
                    if early_s < -MAX_LATE_S:
                        self._trouble.note("Playing late: this machine cannot keep the pace.")
                    last_ns, period_ns = event.time_ns, event.time_ns - last_ns
                    yield replace(event, time_ns=zero_ns + event.time_ns)
            played_ns += last_ns + period_ns
            self._has_ended = not (self.loop and period_ns)

    def health(self) -> Health:
        warnings = ["The recording has ended." * self._has_ended, self._trouble.message, self._fault]
        warning = " ".join(filter(None, warnings))
        return Health("WARN" if warning else "OK", warning or "Playing.", {})
