"""StereoMorph's DLT: eleven coefficients a camera, in a world frame that may be left-handed."""

import re
from collections.abc import Sequence

import numpy as np

from fish_calibration.camera import Camera, Size
from fish_calibration.formats.document import Document, numbers
from fish_calibration.formats.foreign import Foreign, between, camera_from_matrix
from fish_calibration.read_settings import ReadSettings
from fish_core.arrays import Array
from fish_core.errors import CalibrationError


def recognises(document: Document) -> bool:
    return "<cal.coeff" in document.text


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    entries = dict(re.findall(r"<([\w.]+) [^<>]*>([^<>]*)</\1>", documents[0].text))  # not valid XML
    if "undistort.params" in entries:
        raise CalibrationError(
            "it was made with undistort=TRUE, whose lens model cannot be read. "
            "Calibrate from its board's video with fishgauge calibrate."
        )
    coefficients = _matrix(entries, "cal.coeff", rows=11)
    sizes: list[Size | None] = [None, None]
    if "img.size" in entries:
        sizes = [(int(width), int(height)) for width, height in _matrix(entries, "img.size", rows=2)]
    (left, right), rotations, positions = zip(*map(_decompose, coefficients.T, sizes), strict=True)
    unit = entries.get("sq.size", "").strip("0123456789., \t\r\n") or None
    return Foreign(left, right, *between(rotations, positions), unit)


def _matrix(entries: dict[str, str], name: str, rows: int) -> Array:
    """Without the names of its columns and rows."""
    lines = [line.strip().split("\t") for line in entries[name].strip().splitlines()]
    if name == "cal.coeff" and len(lines[-1]) != 2:
        raise CalibrationError(f"it holds {len(lines[-1])} cameras. Give a calibration of two.")
    return numbers({name: [cells[-2:] for cells in lines[-rows:]]}, name, 2 * rows).reshape(rows, 2)


def _decompose(coefficients: Array, size: Size | None) -> tuple[Camera, Array, Array]:
    """In a left-handed world both rotations are mirrored too, which cancels between them."""
    projection = np.append(coefficients, 1).reshape(3, 4)  # the 1 puts the origin, a board, in front
    front = projection[:, :3]
    matrix = np.linalg.cholesky((front @ front.T)[::-1, ::-1])[::-1, ::-1]  # upper, with a positive diagonal
    position = -np.linalg.solve(front, projection[:, 3])
    return camera_from_matrix(size, matrix / matrix[2, 2], ()), np.linalg.solve(matrix, front), position
