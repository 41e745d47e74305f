"""Gathers the settings of `length` and `export-rig`. Imports stay light."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fish_calibration.export_settings import ExportSettings
from fish_calibration.length_settings import LengthSettings
from fish_calibration.read_settings import ReadSettings
from fish_core.settings import Declaration, declarations, reject_unknown
from fishgauge.options import AnyPath

LENGTH_SETTINGS = declarations(ReadSettings, LengthSettings)
EXPORT_SETTINGS = declarations(ReadSettings, ExportSettings)


def with_config(
    config: AnyPath | None, given: Mapping[str, Any], known: Mapping[str, Declaration]
) -> dict[str, Any]:
    """What is given overrides the file."""
    from fish_core.settings_file import read_settings

    reject_unknown(given, known)
    return {**(read_settings(Path(config), known) if config else {}), **given}
