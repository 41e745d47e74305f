"""Writes a calibration for another tool."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fish_calibration.export_settings import ExportSettings
from fish_calibration.formats.approximation import Approximation, approximate
from fish_calibration.formats.exports import EXPORTS
from fish_calibration.read_settings import ReadSettings
from fish_calibration.reading import Reading, open_calibration
from fish_core.errors import StoreError
from fish_core.settings import choose, reject_unknown
from fishgauge.options import AnyPath
from fishgauge.rig_options import EXPORT_SETTINGS


@dataclass(frozen=True)
class ExportResult:
    paths: list[Path]
    approximation: Approximation  # the rig as it was written, and what that does to lengths
    calibration: Reading


def export_rig(*, out: AnyPath, overwrite: bool = False, **settings: Any) -> ExportResult:
    """Write `calibration` in `format` (ros, opencv or viame). For ROS, `out` is a folder."""
    reject_unknown(settings, EXPORT_SETTINGS)
    how = choose(ExportSettings, settings)
    export = EXPORTS[how.format]
    paths = export.paths(Path(out))
    calibration = open_calibration(choose(ReadSettings, settings))
    for path in filter(Path.exists, paths):
        if any(map(path.samefile, calibration.paths)):
            raise StoreError(f"{path}: is the calibration itself. Give --out another name.")
        if not overwrite:
            raise StoreError(f"{path}: exists. Give --out another name, or add --overwrite.")
    nearest = approximate(calibration.rig, export.lenses, (how.near_m, how.far_m))
    export.write(nearest.rig, paths)
    return ExportResult(paths, nearest, calibration)
