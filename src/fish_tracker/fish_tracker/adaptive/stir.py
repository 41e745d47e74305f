"""A cheap test of whether anything unusual has moved, so that an empty window costs next to nothing."""

import numpy as np

from fish_core.compiled import kernel
from fish_core.frames import Image
from fish_tracker.adaptive.nodes import Floats, shrink

STIR_LEVELS = 3.5
STIR_RATIO = 30.0  # times a node's usual squared change
MEMORY = 0.02  # of the usual change is replaced at each look
FEWEST_NODES = 2


@kernel
def stirred(luma: Image, trust: Floats, last: Floats, restless: Floats) -> bool:
    """Compare each node with `last` and with its `restless` habit, and update both."""
    now = np.empty_like(last)
    shrink(luma, now)
    seen, before, habit, counted = now.ravel(), last.ravel(), restless.ravel(), trust.ravel()
    exposure = np.float32(0)
    for node in range(len(seen)):
        exposure += seen[node] - before[node]
    exposure /= len(seen)
    moved = 0
    for node in range(len(seen)):
        change = (seen[node] - before[node] - exposure) ** 2 * counted[node]
        limit = np.float32(STIR_LEVELS**2) + np.float32(STIR_RATIO) * habit[node]
        moved += change > limit
        habit[node] += np.float32(MEMORY) * (min(change, 4 * limit) - habit[node])
        before[node] = seen[node]
    return moved >= FEWEST_NODES
