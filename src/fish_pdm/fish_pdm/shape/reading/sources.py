"""Opens a file of landmarks by its kind, and applies what the user says of its points."""

import re
from dataclasses import replace
from pathlib import Path

from fish_calibration.rig import Rig
from fish_core.errors import ModelError, SettingsError
from fish_pdm.shape.reading.coco import read_coco
from fish_pdm.shape.reading.tables import read_points, read_stereo, with_anchors
from fish_pdm.shape.reading.tps import read_tps
from fish_pdm.shape.settings import TrainSettings
from fish_pdm.shape.specimens import Collection, Specimen

_READERS = {".tps": read_tps, ".json": read_coco}


def read_collection(path: Path, settings: TrainSettings, rig: Rig | None = None) -> Collection:
    """With a rig, the file is a table of pixels in its two cameras."""
    try:
        found = read_stereo(path, rig) if rig else _READERS.get(path.suffix.lower(), read_points)(path)
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    specimens = with_anchors(found.specimens, settings.anchors) if settings.anchors else found.specimens
    if settings.order:
        specimens = [_in_order(each, settings.order) for each in specimens]
    specimens = [each.with_named_anchors() for each in specimens]
    return replace(found, specimens=specimens, y_axis=settings.y_axis or found.y_axis)


def _in_order(specimen: Specimen, order: str) -> Specimen:
    places = {str(number): number - 1 for number in range(1, len(specimen.labels) + 1)}
    places.update((label, place) for place, label in enumerate(specimen.labels))
    wanted = re.findall(r"[^\s,;]+", order)
    if strays := [label for label in wanted if label not in places]:
        raise SettingsError(
            f"order names the point {strays[0]}, which the fish {specimen.name} lacks. Correct it."
        )
    anchors = specimen.with_named_anchors().anchors
    return replace(specimen.only([places[label] for label in wanted]), anchors=anchors)
