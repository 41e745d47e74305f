"""The formats that can be read, in the order in which they are tried."""

from collections.abc import Sequence
from typing import Protocol

from fish_calibration.formats import (
    bouguet,
    camera_info,
    kalibr,
    matlab,
    noaa,
    opencv,
    seagis,
    stereomorph,
    viame,
    zed,
)
from fish_calibration.formats.document import Document
from fish_calibration.formats.foreign import Foreign
from fish_calibration.read_settings import ReadSettings


class Format(Protocol):
    def recognises(self, document: Document) -> bool: ...

    def read(self, documents: Sequence[Document], settings: ReadSettings) -> Foreign:
        """Raises IncompleteError if it needs more files, and KeyError or ValueError if one is damaged."""


FORMATS: dict[str, Format] = {
    "SeaGIS text": seagis,
    "StereoMorph": stereomorph,
    "ZED": zed,
    "MATLAB": matlab,  # before Bouguet's, whose variables people fill from it without shifting the pixels
    "Bouguet": bouguet,
    "NOAA YAML": noaa,
    "Kalibr": kalibr,
    "ROS camera_info": camera_info,
    "VIAME JSON": viame,
    "OpenCV": opencv,
}


def format_of(document: Document) -> str | None:
    return next((name for name, each in FORMATS.items() if each.recognises(document)), None)
