"""What a user can set about two cameras' footage. Imports stay light, since `--help` reads this."""

from dataclasses import dataclass
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class PairingSettings(Settings):
    """For files and topics alike."""

    tolerance_ms: float | None = setting(
        None,
        unit="ms",
        within=(0, 10_000),
        help="Frames that are further apart are not paired. By default, just over half a frame.",
    )
    offset_ms: float = setting(
        0.0,
        unit="ms",
        within=(-1e13, 1e13),
        help="Added to the right camera's times. Positive if its recording started later than the left's.",
    )
    drift_ppm: float = setting(
        0.0, unit="ppm", within=(-5000, 5000), help="How fast that offset grows: 100 is 6 ms a minute."
    )
    synchronised: bool = setting(
        False, help="Take the times, after any offset, as exact. By default the pictures correct them."
    )


@dataclass(frozen=True, kw_only=True)
class StereoSettings(PairingSettings):
    fps: float | None = setting(
        None,
        unit="frames/s",
        within=(0.001, 1000),
        help="The frame rate of image folders and bare streams. Unrelated stills need none.",
    )
    left_topic: str | None = setting(None, help="The left camera in a bag, if its name does not say so.")
    right_topic: str | None = setting(None, help="The right camera in a bag, if its name does not say so.")
    split: Literal["side_by_side", "top_bottom"] | None = setting(
        None,
        help="How one picture holds both views, the left camera's first. By default a lone video is "
        "side_by_side.",
    )
