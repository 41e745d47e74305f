"""The limits on a length from clicked points. Imports stay light."""

from dataclasses import dataclass

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class LengthSettings(Settings):
    image_size: tuple[int, int] | None = setting(
        None, help="The size of the pictures that were clicked, to check it against the calibration's."
    )
    click_px: float = setting(
        1.0,
        unit="px",
        within=(0.01, 100),
        help="The standard deviation of a click, which sets the precision.",
    )
    max_rms_mm: float = setting(
        20.0, unit="mm", within=(0.01, 10_000), help="No length if the rays to either end miss by more."
    )
    max_miss_px: float = setting(
        25.0,
        unit="px",
        within=(0.01, 10_000),
        help="The same in pixels, which is the stricter at close range.",
    )
    max_precision_percent: float = setting(
        10.0, unit="%", within=(0.01, 1000), help="No length if its precision is a larger share of it."
    )
    max_range_m: float = setting(
        8.0, unit="m", within=(0.01, 1000), help="No length for a fish further away."
    )
