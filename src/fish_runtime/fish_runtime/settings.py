"""What a user can set about any job. Imports stay light, since `--help` reads this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SiteSettings(Settings):
    site: str | None = setting(None, help="The site's name. By default, the output folder's.")


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    fps: float | None = setting(
        None,
        unit="frames/s",
        within=(0.001, 1000),
        help="The frame rate of image folders and bare streams. Other videos keep their own times.",
    )
    topic: str | None = setting(None, help="The image topic to read, in a bag that has more than one.")


@dataclass(frozen=True, kw_only=True)
class ThreadSettings(Settings):
    threads: int | None = setting(None, within=(1, 256), help="How many cores to use. By default, all.")


@dataclass(frozen=True, kw_only=True)
class RunSettings(ThreadSettings, ReadSettings, SiteSettings):
    """For a count of recordings."""


@dataclass(frozen=True, kw_only=True)
class SamplingSettings(Settings):
    """These may differ between a pen's recordings."""

    depth_m: float | None = setting(
        None, unit="m", within=(0, 1000), help="How deep the rig hangs. Small salmon swim higher."
    )
    sampling: str | None = setting(None, help="A name for this sampling, which gets a summary of its own.")


@dataclass(frozen=True, kw_only=True)
class InputSettings(Settings):
    """For a node that subscribes to a camera."""

    transport: Literal["auto", "raw", "compressed"] = setting(
        "auto", help="Read image_raw, or image_raw/compressed. auto takes raw unless only the other is there."
    )
    reliability: Literal["auto", "reliable", "best_effort"] = setting(
        "auto", help="Of the image subscription. auto is reliable if the camera is."
    )
    queue_frames: int = setting(
        60, unit="frames", within=(3, 10_000), help="How many images may wait. Past that, some are dropped."
    )
    max_lag_s: float = setting(
        5.0, unit="s", within=(0.1, 3600), help="Images that have waited longer are dropped to catch up."
    )
    silent_after_s: float = setting(
        3.0, unit="s", within=(0.5, 3600), help="With no image for this long, tracks end and an error shows."
    )


@dataclass(frozen=True, kw_only=True)
class WatchSettings(InputSettings, SiteSettings):
    """For one that stores what it sees."""

    out: Path = setting(help="The folder for the results.")
