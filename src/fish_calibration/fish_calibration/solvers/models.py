"""Which parameters a fit may move, and what is believed of them beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fish_calibration.camera import MODELS, WATERS, Size
from fish_calibration.optics import layout
from fish_calibration.optics.layout import (
    CX,
    CY,
    DISTANCE,
    FX,
    FY,
    K1,
    K2,
    K3,
    P1,
    P2,
    S1,
    S3,
    TILT_X,
    TILT_Y,
)
from fish_calibration.solve_settings import SolveSettings
from fish_calibration.solvers.estimate import BOW, DELAY, SHARED, STRETCH, Estimate
from fish_core.arrays import Array

# Each term's parameters, with the standard deviation about 0 that real equipment stays within.
_LENS_TERMS: dict[str, dict[int, float]] = {
    "aspect": {FY: np.inf},
    "k2": {K2: 0.2},
    "k3": {K3: 0.05},
    "tangential": {P1: 0.01, P2: 0.01},
    "prism": {S1: 0.01, S3: 0.01},
    "outer": {K1 + 2: 0.03, K1 + 3: 0.01},
    "tilt": {TILT_X: 0.05, TILT_Y: 0.05},
}
_BOARD_TERMS = {
    "bowed board": dict.fromkeys(range(BOW, STRETCH), 0.02),
    "stretched board": dict.fromkeys(range(STRETCH, DELAY), 0.005),
}
_EXTRAS = {
    "pinhole": ("aspect", "tangential", "k3", "prism"),
    "fisheye": ("aspect", "outer"),
    "flat_port": ("aspect", "tilt", "tangential", "k3"),
}
_BENDS = {K1: (2, 0.1), K2: (4, 0.02), K3: (6, 0.005)}  # each term's power, and its effect in a corner
_PORT_DISTANCE_M, _PORT_SPREAD_M, _PORTS_DIFFER_M = 0.02, 0.05, 0.01
_DECENTRING = 0.002  # of a lens itself; with no port in the model, the same terms stand in for its tilt
_CENTRE_SPREAD = 0.1  # of the picture's width
_DELAY_S = 0.02
_NO_FOLD = 1e4  # while solving, a fold must not hide the corners that would undo it


@dataclass(frozen=True)
class Model:
    """The focal length, the centre, k1 and a port's distance are always free; `terms` are free too."""

    family: str
    terms: tuple[str, ...] = ("k2",)

    @property
    def name(self) -> str:
        return " + ".join([self.family, *(term for term in self.terms if term != "k2")])

    @property
    def complexity(self) -> float:
        """Under water, a tilted port is a plainer cause of a lopsided picture than a decentred lens is."""
        return len(self.terms) - 0.5 * ("tilt" in self.terms)

    def plus(self, *terms: str) -> "Model":
        return replace(self, terms=(*self.terms, *terms))

    def unused(self, estimate: Estimate) -> list[str]:
        board = () if estimate.modes is None else _BOARD_TERMS
        return [term for term in (*_EXTRAS[self.family], *board) if term not in self.terms]

    def richest(self, estimate: Estimate) -> "Model":
        return self.plus(*self.unused(estimate))

    def basis(self, cameras: int) -> Array:
        """(SHARED, free): the directions in which the shared parameters may move."""
        own = [FX, *self._lens_spreads()]
        free = [side * layout.PARAMETERS + index for side in range(cameras) for index in own]
        free += [*range(layout.TURN, BOW), DELAY] * (cameras > 1) + list(self._board_spreads())
        directions = np.eye(SHARED)
        directions[FY, FX] = directions[layout.PARAMETERS + FY, layout.PARAMETERS + FX] = 1
        return directions[:, free]

    def prior(self, sizes: Sequence[Size], estimate: Estimate) -> tuple[Array, Array]:
        """Rows and targets, such that rows @ shared - targets is in standard deviations."""
        unit = np.eye(SHARED)
        beliefs = [(unit[index], 0.0, spread) for index, spread in self._board_spreads().items()]
        beliefs.append((unit[DELAY], 0.0, _DELAY_S))
        for side, (width, height) in enumerate(sizes):
            own = unit[side * layout.PARAMETERS :]
            means = {CX: (width - 1) / 2, CY: (height - 1) / 2, DISTANCE: _PORT_DISTANCE_M}
            spreads = self._lens_spreads() | dict.fromkeys((CX, CY), _CENTRE_SPREAD * width)
            # A long lens needs large terms to bend its narrow field at all.
            corner = np.hypot(width, height) / 2 / abs(estimate.cameras[side, FX])
            for index, (power, share) in _BENDS.items():
                if index in spreads:
                    spreads[index] = max(spreads[index], share / corner**power)
            beliefs += [(own[index], means.get(index, 0.0), spread) for index, spread in spreads.items()]
            beliefs += [(own[FX], width, 10 * width), (own[FX] - own[FY], 0.0, 0.05 * width)]
        if self.family == "flat_port" and len(sizes) > 1:
            beliefs.append((unit[DISTANCE] - unit[layout.PARAMETERS + DISTANCE], 0.0, _PORTS_DIFFER_M))
        rows, targets, deviations = map(np.array, zip(*beliefs, strict=True))
        return rows / deviations[:, None], targets / deviations

    def _lens_spreads(self) -> dict[int, float]:
        spreads = {CX: np.inf, CY: np.inf, K1: 1.0}
        spreads |= {i: sd for term in self.terms for i, sd in _LENS_TERMS.get(term, {}).items()}
        if self.family == "flat_port":
            spreads |= {DISTANCE: _PORT_SPREAD_M} | {i: _DECENTRING for i in (P1, P2) if i in spreads}
        return spreads

    def _board_spreads(self) -> dict[int, float]:
        return {i: sd for term in self.terms for i, sd in _BOARD_TERMS.get(term, {}).items()}


def plain_camera(family: str, focal: float, centre: Array, settings: SolveSettings) -> Array:
    """One with no distortion, whose focal length in the water is `focal`."""
    camera = np.zeros(layout.LENGTH)
    camera[layout.KIND], camera[layout.FOLD] = MODELS.index(family), _NO_FOLD
    if family == "flat_port":
        index = WATERS.get(settings.water, WATERS["salt"])
        camera[DISTANCE:TILT_X] = _PORT_DISTANCE_M, settings.glass_mm / 1e3, settings.glass_index, index
        focal /= index
    camera[: layout.SKEW] = focal, focal, *centre
    return camera


def middle_of(size: Size) -> Array:
    return (np.array(size, dtype=np.float64) - 1) / 2


def recast(estimate: Estimate, family: str, settings: SolveSettings) -> Estimate:
    """The same poses with plain cameras of a family, and a perfect board: a start for any of its models."""
    cameras = [
        plain_camera(family, each[FX] * (each[layout.WATER_INDEX] or 1), each[CX : CY + 1], settings)
        for each in estimate.cameras
    ]
    return replace(estimate, cameras=np.array(cameras), board=np.zeros_like(estimate.board))
