"""The settings of `compare`. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import declarations, setting
from fish_report.settings import GuttingSettings


@dataclass(frozen=True, kw_only=True)
class CompareSettings(GuttingSettings):
    date: str | None = setting(None, help="The day of the harvest or the sample, as 2026-09-14.")
    fish: int | None = setting(None, within=(1, 1e9), help="How many fish were harvested.")
    mean_g: float | None = setting(None, unit="g", within=(0.1, 1e6), help="The harvest's mean weight.")
    total_kg: float | None = setting(None, unit="kg", within=(0.001, 1e9), help="Or its total weight.")
    sample: Path | None = setting(
        None, help="In place of a harvest: a CSV with a row for each fish, and mass_g, mass_kg or mass_lb."
    )
    weighed: Literal["live", "gutted"] | None = setting(
        None, help="How the fish were weighed. A harvest must say; a sample is live unless it does."
    )
    save: str | None = setting(None, help="Save the comparison as a correction with this label.")
    withdraw: str | None = setting(None, help="Withdraw the correction that has this label.")
    why: str | None = setting(None, help="The reason for saving or withdrawing, which is kept with it.")
    who: str | None = setting(None, help="Your name, if it is not the one that you logged in with.")


COMPARE_SETTINGS = declarations(CompareSettings)
