"""The settings of `fishgauge review`. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReviewSettings(Settings):
    reviewer: str | None = setting(None, help="The name kept with each edit. By default, your login name.")
    port: int = setting(0, within=(0, 65535), help="The port on 127.0.0.1. With 0, any that is free.")
    mass_model: Path | None = setting(
        None, help="The mass model's file, if the pen was weighed with one, to weigh fish measured by hand."
    )
