"""What the runner needs of a recording, whatever its kind."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fish_core.frames import Event


@dataclass(frozen=True)
class Fault:
    """Footage was lost here, and reading goes on if it can. The message does not name the file."""

    time_ns: int
    message: str


@dataclass(frozen=True)
class Survey:
    """What a quick look at a recording tells."""

    duration_ns: int | None  # as it claims
    frames: int  # as it claims, or 0
    pixels: int  # in one frame
    opening: str  # a digest of its first frames, which stays the same as a recording grows
    assumed_fps: float | None = None  # set when its times come from the user's frame rate
    utc_ns: int | None = None  # of its first frame, if it says
    detections: str | None = None  # a digest of the file of detections that comes with it
    coded: str | None = None  # as `opening`, but the same in any container; None if the picture is blank


class Source(Protocol):
    """A finite recording. Each method raises `SourceError`, naming the path, if it cannot be read."""

    @property
    def path(self) -> Path: ...

    def fingerprint(self) -> str:
        """The same for a copy, whatever its name."""

    def survey(self) -> Survey: ...

    def seekable_ns(self) -> int:
        """How far in `events` can start without decoding all that comes before. It may be slow."""

    def events(self, start_ns: int = 0, threads: int = 1) -> Generator[Event | Fault, None, None]:
        """From a frame at or before `start_ns`. Times rise, through a clock reset too; sizes are equal."""
