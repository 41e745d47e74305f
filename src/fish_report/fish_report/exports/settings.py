"""The settings of `fishgauge export`. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import Settings, setting

FormatName = Literal["viame", "mot", "coco", "eventmeasure", "darwin-core", "xlsx", "clips"]


@dataclass(frozen=True, kw_only=True)
class ResultExportSettings(Settings):
    format: FormatName = setting(help="What to write.")
    source: str | None = setting(None, help="The name of the one recording to write, in viame, mot or coco.")
    set_aside: bool = setting(False, help="Also write set-aside tracks, in viame, mot, coco or clips.")
    species: str | None = setting(None, help="The species of every fish that has not been named.")
    taxa: Path | None = setting(
        None, help="A CSV of each species' name and scientific_name, for darwin-core or eventmeasure."
    )
    creator: str | None = setting(None, help="The organisation that made the data, for darwin-core.")
