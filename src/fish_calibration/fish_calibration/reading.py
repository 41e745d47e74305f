"""Reads a rig's calibration, ours or another tool's, for every command and node that needs one."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fish_calibration.camera import Size
from fish_calibration.formats.document import Document, load
from fish_calibration.formats.finding import companions, only_calibration_in
from fish_calibration.formats.foreign import Foreign, IncompleteError
from fish_calibration.formats.known import FORMATS, format_of
from fish_calibration.formats.units import settle
from fish_calibration.read_settings import ReadSettings
from fish_calibration.rig import Rig
from fish_calibration.rig_file import is_rig_file, read_rig
from fish_core.errors import CalibrationError, SettingsError, SourceError


@dataclass(frozen=True)
class Reading:
    rig: Rig
    format: str
    paths: tuple[Path, ...]
    notes: tuple[str, ...] = ()  # what was assumed, for the user to see

    def __str__(self) -> str:
        return f"{self.paths[0].name} ({self.format}, baseline {self.rig.baseline * 1000:.1f} mm)"


def read_calibration(settings: ReadSettings, pictures: Size | None = None) -> Rig:
    """Binning and water are applied. `pictures`, a size, chooses among the resolutions of a ZED's file."""
    return open_calibration(settings, pictures).rig


def open_calibration(settings: ReadSettings, pictures: Size | None = None) -> Reading:
    """As `read_calibration`, with where the rig came from and what the user should be told."""
    path = settings.calibration
    try:
        path = only_calibration_in(path) if path.is_dir() else path
        found = _ours(path, settings) if is_rig_file(path) else _theirs(load(path), settings, pictures)
    except (SourceError, SettingsError) as error:
        raise CalibrationError(str(error)) from error
    rig = found.rig
    if size := settings.calibration_size:
        if other := next((each.size for each in rig.cameras if each.size not in (None, size)), None):
            raise CalibrationError(
                f"{path}: was calibrated at {other[0]}x{other[1]} px, not {size[0]}x{size[1]}. "
                "Leave out --calibration-size."
            )
        rig = rig.for_pictures(size, size)
    if settings.binning > 1:
        rig = rig.binned(settings.binning)
    return replace(found, rig=rig.in_water(settings.water) if settings.water else rig)


def _ours(path: Path, settings: ReadSettings) -> Reading:
    rig = read_rig(path)
    if not isinstance(rig, Rig):
        raise CalibrationError(
            f"{path}: holds one camera, and lengths need two. Run fishgauge calibrate on both cameras' views."
        )
    if settings.calibration_units not in (None, "m"):
        raise CalibrationError(f"{path}: states its own units. Leave out --calibration-units.")
    return Reading(rig, "fishgauge", (path,))


def _theirs(document: Document, settings: ReadSettings, pictures: Size | None) -> Reading:
    name, path = _format(document), document.path
    if pictures and not settings.calibration_size:
        width, height = (side * settings.binning for side in pictures)
        settings = replace(settings, calibration_size=(width, height))
    documents = [document]
    if settings.calibration_with:
        documents.append(load(settings.calibration_with))
        if _format(documents[1]) != name:
            raise CalibrationError(
                f"{documents[1].path}: is not in {path}'s format. Check --calibration-with."
            )
    try:
        found = _completed(name, documents, settings)
        metres, notes = settle(
            float(np.linalg.norm(found.translation)), found.unit, settings.calibration_units
        )
        rig = Rig(found.left, found.right, found.rotation, found.translation * metres)
    except IncompleteError as error:
        remedy = "Give a stereo calibration, or name its other file with --calibration-with."
        raise CalibrationError(f"{path}: {error}. {remedy}") from error
    except CalibrationError as error:
        raise CalibrationError(f"{path}: {error}") from error
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        cause = f"it has no {error.args[0]}" if isinstance(error, KeyError) else error
        raise CalibrationError(
            f"{path}: is not a whole {name} calibration ({cause}). Save it again from the tool that made it."
        ) from error
    paths = tuple(each.path for each in documents)
    if len(paths) > 1 and not settings.calibration_with:
        notes.append(f"{path.name} was read together with {', '.join(other.name for other in paths[1:])}.")
    return Reading(rig, name, paths, (*found.notes, *notes))


def _format(document: Document) -> str:
    if name := format_of(document):
        return name
    if document.path.suffix.lower() in (".cam", ".camcal"):
        raise CalibrationError(
            f"{document.path}: SeaGIS's binary files cannot be read. Export both cameras' parameters as text."
        )
    cause = f" ({document.fault})" if document.fault else ""
    raise CalibrationError(
        f"{document.path}: is damaged, or not a calibration that can be read{cause}. "
        f"Give one from fishgauge calibrate, or one of these: {', '.join(FORMATS)}."
    )


def _completed(name: str, documents: list[Document], settings: ReadSettings) -> Foreign:
    """Adds to `documents` those beside the first, if it needs them and the user named none."""
    try:
        return FORMATS[name].read(documents, settings)
    except IncompleteError:
        if settings.calibration_with:
            raise
    documents += companions(documents[0])
    return FORMATS[name].read(documents, settings)
