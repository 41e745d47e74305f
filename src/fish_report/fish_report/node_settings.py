"""What a user can set about the node that publishes a pen's summary."""

from dataclasses import dataclass
from pathlib import Path

from fish_core.settings import setting
from fish_report.settings import SummarySettings


@dataclass(frozen=True, kw_only=True)
class ReporterSettings(SummarySettings):
    out: Path = setting(help="The folder that the sizer writes in.")
    every_s: float = setting(2.0, unit="s", within=(0.1, 3600), help="How often the results are read.")
