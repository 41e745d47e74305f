"""A ZED camera's factory calibration, for its raw pictures at each resolution. Lengths are millimetres."""

from collections.abc import Sequence
from configparser import ConfigParser, Error

import numpy as np

from fish_calibration.camera import Camera, Size
from fish_calibration.formats.document import Document, number
from fish_calibration.formats.foreign import Foreign, rotation_from
from fish_calibration.read_settings import ReadSettings
from fish_core.errors import CalibrationError

_MODES = {
    (2208, 1242): "2k",
    (1920, 1200): "fhd1200",
    (1920, 1080): "fhd",
    (1280, 720): "hd",
    (960, 600): "svga",
    (672, 376): "vga",
}


def recognises(document: Document) -> bool:
    return "[LEFT_CAM_" in document.text


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    parser = ConfigParser(interpolation=None)
    try:
        parser.read_string(documents[0].text.replace(",", "."))  # ZED's tools follow the machine's locale
    except Error as error:
        raise ValueError(error.message.partition("\n")[0]) from error
    sections = {name.lower(): dict(parser[name]) for name in parser.sections()}
    sizes = [size for size, mode in _MODES.items() if f"left_cam_{mode}" in sections]
    size = settings.calibration_size
    if size is None or size not in sizes:
        raise CalibrationError(
            f"it holds calibrations for {', '.join('{}x{}'.format(*each) for each in sizes)}. "
            "Choose the size of one camera's pictures with --calibration-size."
        )
    mode = _MODES[size]
    stereo = {"ty": "0", "tz": "0"} | sections["stereo"]
    stereo |= {name.removesuffix(f"_{mode}"): value for name, value in stereo.items() if name.endswith(mode)}
    turn, shift = (
        np.array([number(stereo, name) for name in names])
        for names in (("rx", "cv", "rz"), ("baseline", "ty", "tz"))
    )
    left, right = (_camera(sections[f"{side}_cam_{mode}"], size) for side in ("left", "right"))
    notes = ("A ZED's factory calibration was made in air, so it does not hold behind a flat port.",)
    return Foreign(left, right, rotation_from(turn), -shift, "mm", notes)


def _camera(section: dict[str, str], size: Size) -> Camera:
    if "k4" in section and "p1" not in section:
        raise CalibrationError(
            "its lens model is not one that can be read. Calibrate the camera from a board."
        )
    fx, fy, cx, cy = (number(section, name) for name in ("fx", "fy", "cx", "cy"))
    names = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
    terms = [number(section, name) if name in section else 0.0 for name in names]
    return Camera.pinhole(size, (fx, fy), (cx, cy), terms)
