"""What the filter believes about each fish. Lengths are in cells and times in seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Fish = Any  # one FISH record; numba reads its fields as attributes
Shoal = NDArray[np.void]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

X, Y, A, B, ANGLE = range(5)

FISH = np.dtype(
    [
        ("ellipse", np.float64, 5),  # x, y, half length, half depth, angle
        ("variance", np.float64, 5),  # of the same, with the half axes as logarithms
        ("velocity", np.float64, 2),
        ("velocity_variance", np.float64, 2),
        ("covariance", np.float64, 2),  # of position with velocity
        ("log_odds", np.float64),  # that it exists
        ("support", np.float64),  # the share of its ellipse that it alone explains
        ("fill", np.float64),  # the share of its ellipse that looks like fish
        ("settled_s", np.float64),  # time seen whole and clear of other fish
        ("split_case", np.float64),  # the running case that it is two fish
        ("merge_case", np.float64),  # and that it is part of another
        ("track_id", np.int64),  # 0 until confirmed
        ("alive", np.int64),
    ]
)
