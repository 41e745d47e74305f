"""The settings of `fishgauge site`. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import declarations, setting
from fish_runtime.settings import ClockSettings


@dataclass(frozen=True, kw_only=True)
class DescribeSettings(ClockSettings):
    source: str | None = setting(
        None, help="The recordings to list, or to correct: a name, with * for any letters. By default, all."
    )
    shift: str | None = setting(
        None, help="What to add to a wrong clock, as +1h or -0:02:30. It replaces an earlier shift."
    )
    rest: Literal["end-to-end", "keep-spacing"] | None = setting(
        None, help="With --start as the first one's time, how the other recordings follow it."
    )
    outages: Path | None = setting(None, help="A table of when the recorder was off: start, end.")
    hand_counts: Path | None = setting(
        None, help="A table of counts by eye: start, end, upstream, and perhaps downstream and species."
    )
    stock: Path | None = setting(None, help="A table of the fish in the pen: date, stock.")
    temperatures: Path | None = setting(None, help="A table of the water's temperature: date, temperature_c.")
    dates: Literal["day-first", "month-first"] | None = setting(
        None, help="How the tables write 03/04/2025, if none of their dates shows it."
    )
    forget: str | None = setting(
        None,
        help="Facts or tables to remove, by their flags' names with commas between; or uncounted, for the "
        "files that were given and not counted.",
    )


SITE_SETTINGS = declarations(DescribeSettings)
