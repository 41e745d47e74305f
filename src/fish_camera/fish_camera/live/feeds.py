"""What the driver needs of a camera, real or played back."""

import threading
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from fish_core.frames import Frame
from fish_runtime.health import Health


class Start(NamedTuple):
    """One moment by two clocks. The cameras of a pair share it."""

    monotonic_ns: int
    stamp_ns: int


class Feed(Protocol):
    @property
    def name(self) -> str:
        """Safe to show."""

    @property
    def can_wait(self) -> bool:
        """Whether it loses nothing by starting late."""

    @property
    def has_own_time(self) -> bool:
        """Whether its stamps are those of the day it was recorded."""

    def frames(self, start: Start, stop: threading.Event) -> Iterator[Frame]:
        """Each as it falls due, with its stamp as its time."""

    def health(self) -> Health: ...
