"""For a node that compiles its kernels on made-up pictures."""

import numpy as np

from fish_core.frames import Image


def as_drivers_vary(picture: Image, turn: int) -> Image:
    """Rows may be padded and pictures read-only, and each kind has a kernel of its own. Four turns do."""
    varied = np.hstack([picture, picture])[:, : picture.shape[1]] if turn & 1 else picture.copy()
    varied.flags.writeable = bool(turn & 2)
    return varied
