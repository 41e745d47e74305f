"""The truss network: named places on a fish's side, and the distances between them."""

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.landmarks import BACK, BELLY, COUNT, FORK, SNOUT, STATIONS

Weights = NDArray[np.complex128]

# Shares of the standard length. The fins are named for where a brown trout's begin.
ON_BACK = {"nape": 0.22, "dorsal": 0.44, "adipose": 0.795, "tail_top": 1.0}
ON_BELLY = {"pectoral": 0.22, "pelvic": 0.54, "anal": 0.745, "tail_bottom": 1.0}

LINKS = (
    ("snout", "eye"),
    ("eye", "nape"),
    ("eye", "pectoral"),
    ("snout", "nape"),
    ("snout", "pectoral"),
    ("nape", "pectoral"),
    ("nape", "dorsal"),
    ("nape", "pelvic"),
    ("pectoral", "dorsal"),
    ("pectoral", "pelvic"),
    ("dorsal", "pelvic"),
    ("dorsal", "adipose"),
    ("dorsal", "anal"),
    ("pelvic", "adipose"),
    ("pelvic", "anal"),
    ("adipose", "anal"),
    ("adipose", "tail_top"),
    ("adipose", "tail_bottom"),
    ("anal", "tail_top"),
    ("anal", "tail_bottom"),
    ("tail_top", "tail_bottom"),
)
NAMES = tuple(f"{start}_to_{end}" for start, end in LINKS)


def between_stations(shares: Array) -> Array:
    """(shares, 11) weights that take values at the stations through a natural cubic spline."""

    def basis(at: Array) -> Array:
        return np.column_stack([np.abs(at[:, None] - STATIONS) ** 3, np.ones_like(at), at])

    at_stations = basis(STATIONS)
    straight_ends = np.hstack([at_stations[:, -2:].T, np.zeros((2, 2))])
    weights = basis(shares) @ np.linalg.inv(np.vstack([at_stations, straight_ends]))
    return np.asarray(weights[:, : len(STATIONS)])


def places(eye: Array) -> dict[str, Weights]:
    """Each place as weights on a profile's landmarks, taken as x + iy. The eye is left out if unknown."""
    landmark = np.eye(COUNT, dtype=np.complex128)
    found = {"snout": landmark[SNOUT], "fork": landmark[FORK]}
    for side, named in ((BACK, ON_BACK), (BELLY, ON_BELLY)):
        weights = between_stations(np.array(list(named.values()))) @ landmark[side]
        found.update(zip(named, weights, strict=True))
    found["tail_base"] = (found["tail_top"] + found["tail_bottom"]) / 2
    if np.isfinite(eye).all():
        found["eye"] = found["snout"] + complex(*eye) * (found["tail_base"] - found["snout"])
    return found
