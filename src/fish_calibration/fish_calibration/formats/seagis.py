"""SeaGIS CAL's text export: a photogrammetric camera, with y up, z backward, and mm on the sensor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fish_calibration.camera import Camera, Size
from fish_calibration.formats.document import Document, number
from fish_calibration.formats.foreign import Foreign, between, both, rotation_from
from fish_calibration.formats.pinhole_fit import fit_pinhole, pixel_grid
from fish_calibration.read_settings import ReadSettings
from fish_core.arrays import Array
from fish_core.errors import CalibrationError

MOST_ERROR_PX = (0.5, 4.0)  # over 95% of the picture, and anywhere: the far corners fit worst
_TO_OPTICAL = np.diag([1.0, -1.0, -1.0])


class Station(NamedTuple):
    """One camera, in SeaGIS's terms."""

    size: Size
    pixel: Array  # x and y
    offset: Array  # of the principal point from the picture's middle
    focal: float
    radial: Array  # K3, K5, K7
    decentring: Array  # P1, P2
    affine: Array  # affinity and orthogonality
    position: Array
    angles: Array  # omega, phi and kappa, in radians

    def directions(self, pixels: Array) -> Array:
        """In the optical frame. Unlike OpenCV's, this distortion is a function of the measured point."""
        measured = (pixels - np.subtract(self.size, 1) / 2) * self.pixel * (1, -1) - self.offset
        (x, y), (p1, p2) = measured.T, self.decentring
        r2 = x * x + y * y
        outward = np.polyval([*self.radial[::-1], 0], r2)
        dx = x * outward + p1 * (r2 + 2 * x * x) + 2 * p2 * x * y + measured @ self.affine
        dy = y * outward + p2 * (r2 + 2 * y * y) + 2 * p1 * x * y
        return np.column_stack([x - dx, dy - y, np.full_like(x, self.focal)])

    @property
    def rotation(self) -> Array:
        """From the rig's frame to the optical frame: about x, then the new y, then the new z."""
        omega, phi, kappa = map(rotation_from, -np.diag(self.angles))
        return _TO_OPTICAL @ kappa @ phi @ omega


def recognises(document: Document) -> bool:
    return "X PP Offset" in document.text


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    return rig_of(*both([_station(document) for document in documents]))


def _station(document: Document) -> Station:
    rows = [line.split("\t") for line in document.text.splitlines()]
    fields = {row[0].strip(): row[1].replace(",", ".") for row in rows if len(row) > 1}
    units = {row[0].strip(): row[2].strip() for row in rows if len(row) > 2}
    if (units["Camera X"], units["Omega"]) != ("mm", "degrees"):
        raise CalibrationError("its units are not mm and degrees. Set those in CAL, and export it again.")

    def values(*names: str) -> Array:
        return np.array([number(fields, name) for name in names])

    return Station(
        (int(number(fields, "Image columns")), int(number(fields, "Image rows"))),
        values("X Pixel size", "Y Pixel size"),
        values("X PP Offset", "Y PP Offset"),
        number(fields, "Focal length"),
        values(*(f"Radial distortion (K{power})" for power in (3, 5, 7))),
        values("Decentring distortion (P1)", "Decentring distortion (P2)"),
        values("Affinity", "Orthogonality"),
        values("Camera X", "Camera Y", "Camera Z"),
        np.radians(values("Omega", "Phi", "Kappa")),
    )


def rig_of(*stations: Station) -> Foreign:
    """The camera that stands further left is the left one, whatever its file is called."""
    left, right = sorted(stations, key=lambda station: station.position[0])
    (left_camera, left_px), (right_camera, right_px) = _camera(left), _camera(right)
    usual, worst = np.maximum(left_px, right_px)
    note = (
        f"SeaGIS's lens model was converted to within {usual:.1f} px ({worst:.1f} in the corners). Its "
        "conventions are inferred: check a few lengths against EventMeasure's, or run fishgauge check-rig."
    )
    pose = between([left.rotation, right.rotation], [left.position, right.position])
    return Foreign(left_camera, right_camera, *pose, "mm", (note,))


def _camera(station: Station) -> tuple[Camera, Array]:
    """Our pinhole, and its errors on a finer grid than it was fitted to."""
    pixels, finer = pixel_grid(station.size, 25), pixel_grid(station.size, 60)
    camera, _, _ = fit_pinhole(station.directions(pixels), pixels, station.size, terms=14, skewed=True)
    errors = np.linalg.norm(camera.project(station.directions(finer)) - finer, axis=1)
    lost = np.isnan(errors)  # beyond our model's fold, where a point gets no length rather than a wrong one
    figures = np.quantile(np.where(lost, 0, errors), [0.95, 1])
    if lost.mean() > 0.05 or (figures > MOST_ERROR_PX).any():
        raise CalibrationError(
            "its lens model cannot be converted closely enough. Calibrate the rig with fishgauge calibrate."
        )
    return camera, figures
