"""Where two rays meet."""

import math

from fish_core.arrays import Array
from fish_core.compiled import exact_kernel


@exact_kernel
def meet(origins: Array, directions: Array, others: Array, ways: Array, points: Array, miss: Array) -> None:
    """Fills the middle (N, 3) and the length (N,) of the shortest line between each pair of rays."""
    for i in range(len(origins)):
        cosine = along = along_other = 0.0
        for k in range(3):
            cosine += directions[i, k] * ways[i, k]
            along += (others[i, k] - origins[i, k]) * directions[i, k]
            along_other += (others[i, k] - origins[i, k]) * ways[i, k]
        sine2 = max(1 - cosine * cosine, 1e-18)
        reach, reach_other = (along - cosine * along_other) / sine2, (cosine * along - along_other) / sine2
        ahead = reach > 0 and reach_other > 0 and sine2 > 1e-14
        apart = 0.0
        for k in range(3):
            one, other = origins[i, k] + reach * directions[i, k], others[i, k] + reach_other * ways[i, k]
            points[i, k] = (one + other) / 2 if ahead else math.nan
            apart += (one - other) ** 2
        miss[i] = math.sqrt(apart)
