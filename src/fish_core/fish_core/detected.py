"""Boxes that another program drew around fish."""

import numpy as np
from numpy.typing import NDArray

NO_TRACK = -1
LABEL_BYTES = 64

# In raw-image pixels with 0-based centres, so the picture's left edge is at -0.5.
BOX = np.dtype(
    [
        *((name, np.float64) for name in ("x", "y", "width", "height")),  # x and y are its centre
        ("score", np.float64),  # 0 to 1
        ("track_id", np.int64),
        ("label", f"S{LABEL_BYTES}"),  # its class as UTF-8; empty if it has none
    ]
)
Boxes = NDArray[np.void]


def as_label(name: str) -> bytes:
    """Cut to fit, between characters."""
    return " ".join(name.split()).encode(errors="replace")[:LABEL_BYTES].decode(errors="ignore").encode()
