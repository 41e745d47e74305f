"""Each cell's likelihood ratio, and the learning of the background that it rests on."""

import numpy as np

from fish_core.frames import Image
from fish_tracker.adaptive.nodes import Floats, enlarge, shrink, spread, widen
from fish_tracker.compiled import kernel

BRIGHTER, DARKER, COLOUR = range(3)  # the planes of `variance`

LUMA_FLOOR = 1.2  # levels
LUMA_FLOOR_SHARE = 0.008  # of the cell's brightness
CHROMA_FLOOR = 1.3
CHROMA_DRIFT = 0.06  # light that changes brightness also changes colour a little
PEAK_SHARE_DARKER = 0.12
PEAK_SHARE_BRIGHTER = 0.06
THRESHOLD = 9.0  # squared standard deviations at which fish and background are equally likely
REGION_SHARE = 0.5
REGION_REACH_NODES = 3.0
BACKGROUND_S = 4.0
VARIANCE_S = 4.0
VARIANCE_CLIP = 9.0
OUTLIER_RATE = 0.15


@kernel
def weigh_cells(picture: Image, expected: Floats, variance: Floats, usable: Floats, ratio: Floats) -> None:
    """Fill `ratio` with values from -1 (plainly background) to 1 (plainly not)."""
    rows, columns = ratio.shape
    y, u, v = picture[0].ravel(), picture[1].ravel(), picture[2].ravel()
    wall_y, wall_u, wall_v = expected[0].ravel(), expected[1].ravel(), expected[2].ravel()
    brighter, darker, colour = variance[BRIGHTER].ravel(), variance[DARKER].ravel(), variance[COLOUR].ravel()
    contrast = np.empty((rows, columns), np.float32)
    peak = contrast.ravel()
    for cell in range(len(y)):
        peak[cell] = abs(np.float32(y[cell]) - wall_y[cell])
    nodes = np.empty((rows // 4, columns // 4), np.float32)
    shrink(contrast, nodes)
    # A fish's shadow and halo are faint beside the fish, however plain against a steady wall.
    enlarge(widen(nodes), contrast)

    out, mask = ratio.ravel(), usable.ravel()
    for cell in range(len(y)):
        dy = np.float32(y[cell]) - wall_y[cell]
        du, dv = np.float32(u[cell]) - wall_u[cell], np.float32(v[cell]) - wall_v[cell]
        floor = np.float32(LUMA_FLOOR) + np.float32(LUMA_FLOOR_SHARE) * wall_y[cell]
        halo = peak[cell] * (np.float32(PEAK_SHARE_BRIGHTER) if dy > 0 else np.float32(PEAK_SHARE_DARKER))
        lighter, dimmer = brighter[cell], darker[cell]
        luma_variance = (lighter if dy > 0 else dimmer) + floor * floor + halo * halo
        drift = np.float32(CHROMA_DRIFT) * dy
        chroma_variance = colour[cell] + np.float32(CHROMA_FLOOR * CHROMA_FLOOR) + drift * drift
        distance = dy * dy / luma_variance + (du * du + dv * dv) / chroma_variance
        out[cell] = mask[cell] * (distance - np.float32(THRESHOLD)) / (distance + np.float32(THRESHOLD))


@kernel
def learn_cells(
    picture: Image,
    expected: Floats,
    ratio: Floats,
    exposed: Floats,
    elapsed_s: float,
    background: Floats,
    variance: Floats,
    light: Floats,
) -> None:
    """Move the background toward the picture where `exposed` is 1, and with the light alone where it is 0."""
    rate = np.float32(1 - np.exp(-elapsed_s / BACKGROUND_S))
    variance_rate = np.float32(1 - np.exp(-elapsed_s / VARIANCE_S))
    open_to, odd = exposed.ravel(), ratio.ravel()
    for channel in range(3):
        seen, wall, learnt = picture[channel].ravel(), expected[channel].ravel(), background[channel].ravel()
        for cell in range(len(seen)):
            share = open_to[cell] * (np.float32(OUTLIER_RATE) if odd[cell] > 0 else np.float32(1))
            learnt[cell] += rate * (wall[cell] - learnt[cell] + share * (np.float32(seen[cell]) - wall[cell]))
    light *= np.float32(1) - rate

    y, u, v = picture[0].ravel(), picture[1].ravel(), picture[2].ravel()
    wall_y, wall_u, wall_v = expected[0].ravel(), expected[1].ravel(), expected[2].ravel()
    brighter, darker, colour = variance[BRIGHTER].ravel(), variance[DARKER].ravel(), variance[COLOUR].ravel()
    clip = np.float32(VARIANCE_CLIP)
    for cell in range(len(y)):
        up = max(np.float32(y[cell]) - wall_y[cell], np.float32(0))
        most = clip * (brighter[cell] + np.float32(4))
        brighter[cell] += (
            variance_rate * open_to[cell] * (np.float32(2) * min(up * up, most) - brighter[cell])
        )
    for cell in range(len(y)):
        down = max(wall_y[cell] - np.float32(y[cell]), np.float32(0))
        most = clip * (darker[cell] + np.float32(4))
        darker[cell] += (
            variance_rate * open_to[cell] * (np.float32(2) * min(down * down, most) - darker[cell])
        )
    for cell in range(len(y)):
        du, dv = np.float32(u[cell]) - wall_u[cell], np.float32(v[cell]) - wall_v[cell]
        most = clip * (colour[cell] + np.float32(1))
        colour[cell] += variance_rate * open_to[cell] * (min(du * du + dv * dv, most) - colour[cell])
