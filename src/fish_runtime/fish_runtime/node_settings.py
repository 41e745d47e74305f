"""What a user can set about any node that stores what it sees."""

from dataclasses import dataclass

from fish_core.settings import setting
from fish_runtime.settings import WatchSettings


@dataclass(frozen=True, kw_only=True)
class KeepSettings(WatchSettings):
    clips_gb: float = setting(
        5.0, unit="GB", within=(0, 1e6), help="The most disk for clips. The oldest go first; 0 saves none."
    )
