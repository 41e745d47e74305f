"""Where views of a board come from. Imports stay light, since `--help` reads this."""

from dataclasses import dataclass

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class BoardSettings(Settings):
    board: str | None = setting(
        None,
        help="The board in the pictures: chessboard:9x6:60mm (inner corners), charuco:11x8:40mm:30mm:5x5_100 "
        "(squares; add :legacy for the old pattern), circles:7x6:50mm or acircles:4x11:30mm.",
    )
    image_size: tuple[int, int] | None = setting(
        None, help="The size of the pictures behind a table of corners."
    )
    session: str | None = setting(
        None, help="Which session of a table of corners to use, or all, if its session column has several."
    )
    threads: int | None = setting(None, within=(1, 256), help="How many cores to use. By default, all.")


@dataclass(frozen=True, kw_only=True)
class CalibrateSettings(BoardSettings):
    cameras: int | None = setting(
        None,
        within=(1, 2),
        help="1 to calibrate one camera alone from a video or a bag. Images and tables show it themselves.",
    )


@dataclass(frozen=True, kw_only=True)
class CheckSettings(BoardSettings):
    bar: str | None = setting(None, help="The length of a bar whose ends were clicked, with its unit: 800mm.")
    max_error_percent: float = setting(
        0.5,
        unit="%",
        within=(0.001, 100),
        help="The most that the median view's length may be off. No board may be off by 4 times that.",
    )
    max_miss_px: float = setting(
        1.5,
        unit="px",
        within=(0.001, 1000),
        help="The most that the cameras' rays may miss in the median view.",
    )
