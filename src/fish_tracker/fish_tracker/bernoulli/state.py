"""What the filter believes about each fish. Lengths are in cells and times in seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Record = Any  # one FISH or CANDIDATE; numba reads its fields as attributes
Records = NDArray[np.void]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Owners = NDArray[np.int16]  # for each cell, the candidate that it voted for

X, Y, A, B, ANGLE, DOUBT = range(6)
NOBODY = -1

FISH = np.dtype(
    [
        ("ellipse", np.float64, 5),  # x, y, half length, half depth, angle
        ("variance", np.float64, 5),  # of the same, with the half axes as logarithms
        ("velocity", np.float64, 2),
        ("velocity_variance", np.float64, 2),
        ("covariance", np.float64, 2),  # of position with velocity
        ("log_odds", np.float64),  # that it exists
        ("support", np.float64),
        ("unseen_s", np.float64),
        ("first_x", np.float64),
        ("farthest_out", np.float64),  # from the mid-line, once it has swum half out of an end; else 0
        ("candidate", np.int64),  # in this frame
        ("track_id", np.int64),  # 0 until confirmed
        ("alive", np.int64),
    ]
)

CANDIDATE = np.dtype(
    [
        ("ellipse", np.float64, 5),
        ("variance", np.float64, 5),
        ("mass", np.float64),  # its voters' summed chances of being fish
        ("support", np.float64),  # that mass as a share of the ellipse in view
        ("doubt", np.float64),  # its voters' expected error
        ("taken", np.int64),
    ]
)
