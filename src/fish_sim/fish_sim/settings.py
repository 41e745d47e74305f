"""What a user can set about the simulator's node."""

from dataclasses import dataclass
from typing import Literal

from fish_camera.live.settings import PublishSettings
from fish_core.settings import setting


@dataclass(frozen=True, kw_only=True)
class SimulatorSettings(PublishSettings):
    preset: str = setting("clear", help="The kind of scene.")
    seed: int = setting(0, within=(0, 2**31 - 1), help="Chooses the wall, the light and the fish.")
    upstream: Literal["left", "right", "up", "down"] = setting("left", help="Which way most fish swim.")
    width: int = setting(640, unit="px", within=(64, 4096), help="Of the picture.")
    height: int = setting(480, unit="px", within=(64, 4096), help="Of the picture.")
    fps: float = setting(15.0, unit="frames/s", within=(1, 120), help="The camera's rate.")
    duration_s: float | None = setting(None, unit="s", within=(1, 1e9), help="By default it never ends.")
