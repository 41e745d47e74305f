"""The array type that geometry is done in."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
