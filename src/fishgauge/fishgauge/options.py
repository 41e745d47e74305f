"""Gathers the settings of a count from a file and from keywords or flags. Imports stay light."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fish_core.errors import SettingsError
from fish_core.settings import choose, declarations, reject_unknown
from fish_runtime.settings import RunSettings
from fish_tracker.settings import CountSettings

AnyPath = str | os.PathLike[str]
Inputs = AnyPath | Iterable[AnyPath]

COUNT_SETTINGS = declarations(CountSettings, RunSettings)


def gather(config: AnyPath | None, given: Mapping[str, Any]) -> tuple[CountSettings, RunSettings]:
    """What is given overrides the file."""
    reject_unknown(given, COUNT_SETTINGS)
    if config is not None:
        from fish_core.settings_file import read_settings

        given = {**read_settings(Path(config), COUNT_SETTINGS), **given}
    return choose(CountSettings, given), choose(RunSettings, given)


def listed(inputs: Inputs) -> list[AnyPath]:
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not paths or "" in paths:
        raise SettingsError("An input is missing. Name a video, or a folder of videos or images.")
    return paths
