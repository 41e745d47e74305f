"""The 26 landmarks of a fish's outline, which leaves out every fin but the tail.

They run from the snout along the back, round the tail and home along the belly. Back and belly landmarks
lie in pairs, across the body at fixed shares of the standard length, so that any species has them.
"""

import numpy as np

STATIONS = np.array([0.03, 0.09, 0.17, 0.27, 0.37, 0.47, 0.58, 0.69, 0.80, 0.90, 1.0])

COUNT = 26
SNOUT, UPPER_TIP, FORK, LOWER_TIP = 0, 12, 13, 14
ENDS = [SNOUT, FORK]
BACK = np.arange(1, 12)  # one for each station, from the head
BELLY = np.arange(25, 14, -1)
