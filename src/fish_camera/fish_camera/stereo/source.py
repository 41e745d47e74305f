"""What calibrating and sizing need of two cameras' footage."""

from collections.abc import Collection, Generator
from pathlib import Path
from typing import Protocol

from fish_camera.pairing import PairingReport
from fish_core.frames import ClockReset, Gap
from fish_core.pairs import Pair
from fish_core.sources import Fault, Survey

StereoEvent = Pair | Gap | ClockReset | Fault


class StereoSource(Protocol):
    """Each method raises `SourceError`, naming the path, if the footage cannot be read."""

    @property
    def paths(self) -> tuple[Path, Path]:
        """Left and right. They are the same if one file or folder holds both."""

    @property
    def stills(self) -> bool:
        """Whether the pairs are unrelated pictures. Their times are then made up, a second apart."""

    def fingerprint(self) -> str:
        """The same for a copy, whatever its name, and whatever the offset between the cameras."""

    def survey(self) -> Survey:
        """Of the left camera."""

    def sizes(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Width and height of the left and of the right pictures."""

    def events(
        self, threads: int = 1, start_ns: int = 0, only: Collection[int] | None = None
    ) -> Generator[StereoEvent, None, None]:
        """From `start_ns` on, and with `only`, just the pairs with those left frame numbers.

        `threads` counts the caller's own. A `Fault` names its file. Footage with no pair at all raises.
        """

    def names(self, pair: Pair) -> str:
        """Where a user would find this pair."""

    def report(self) -> PairingReport:
        """Of the latest call of `events`, as far as it has come."""
