"""Lights a fish's mesh, fills its triangles, and lays the result into the picture."""

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_sim.pen.skin import OPACITY, SHINE
from fish_sim.textures import Plane

SAMPLES = 2  # along a pixel's side


@kernel
def light(points: Array, normals: Array, up: Array, sun: Array, lamp: Array) -> Array:
    """For each point, in the camera's frame: the light that falls on it, what it mirrors, and its glare.

    `lamp` has the ambient light, the sun's, a torch's at the camera, how much brighter the water is above,
    and the tightness of the glare.
    """
    lit = np.empty((len(points), 4))
    for i in range(len(points)):
        distance = np.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2 + points[i, 2] ** 2)
        facing = sunward = upward = sight_sun = sight_up = 0.0
        for k in range(3):
            facing -= normals[i, k] * points[i, k] / distance
            sunward += normals[i, k] * sun[k]
            upward += normals[i, k] * up[k]
            sight_sun += points[i, k] * sun[k] / distance
            sight_up += points[i, k] * up[k] / distance
        seen_side = 1.0 if facing > 0 else -1.0
        torch = lamp[2] * abs(facing) / (0.5 + distance * distance / 4)
        lit[i, 0] = lamp[0] * (1 + 0.55 * seen_side * upward) + lamp[1] * max(seen_side * sunward, 0) + torch
        lit[i, 1] = np.exp(lamp[3] * (sight_up + 2 * facing * upward))
        lit[i, 2] = np.exp(lamp[4] * (sight_sun + 2 * facing * sunward - 1)) + 0.3 * torch * facing**24
        lit[i, 3] = distance
    return lit


@kernel
def fill(
    places: Array,
    lit: Array,
    texels: Array,
    triangles: NDArray[np.int32],
    solid: int,
    skin: Plane,
    tints: Array,
    tile: Plane,
) -> None:
    """Draw into `tile` (colour times opacity, then opacity), whose samples `places` count in.

    The rows of `tints` are the colours of the three kinds of light. The first `solid` triangles are opaque.
    """
    rows, columns = tile.shape[:2]
    nearest = np.full((rows, columns), 1e9, np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by, cx, cy = (
            places[a, 0],
            places[a, 1],
            places[b, 0],
            places[b, 1],
            places[c, 0],
            places[c, 1],
        )
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9 or (t < solid and area > 0):
            continue
        for y in range(max(int(np.ceil(min(ay, by, cy))), 0), min(int(np.floor(max(ay, by, cy))) + 1, rows)):
            for x in range(
                max(int(np.ceil(min(ax, bx, cx))), 0), min(int(np.floor(max(ax, bx, cx))) + 1, columns)
            ):
                wb = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                wc = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                wa = 1 - wb - wc
                if wa < 0 or wb < 0 or wc < 0:
                    continue
                distance = wa * lit[a, 3] + wb * lit[b, 3] + wc * lit[c, 3]
                if distance > nearest[y, x]:
                    continue
                if t < solid:
                    nearest[y, x] = distance
                u = wa * texels[a, 0] + wb * texels[b, 0] + wc * texels[c, 0]
                v = wa * texels[a, 1] + wb * texels[b, 1] + wc * texels[c, 1]
                falling = wa * lit[a, 0] + wb * lit[b, 0] + wc * lit[c, 0]
                mirrored = wa * lit[a, 1] + wb * lit[b, 1] + wc * lit[c, 1]
                glare = wa * lit[a, 2] + wb * lit[b, 2] + wc * lit[c, 2]
                shine, opacity = _texel(skin, u, v, SHINE), skin[int(v), int(u), OPACITY]
                for k in range(3):
                    colour = _texel(skin, u, v, k) * falling * tints[0, k]
                    colour += shine * (mirrored * tints[1, k] + glare * tints[2, k])
                    tile[y, x, k] += opacity * (colour - tile[y, x, k])
                tile[y, x, 3] += opacity * (1 - tile[y, x, 3])


@kernel
def _texel(skin: Plane, u: float, v: float, channel: int) -> float:
    x, y = min(int(u), skin.shape[1] - 2), int(v)
    upper = skin[y, x, channel] + (u - x) * (skin[y, x + 1, channel] - skin[y, x, channel])
    lower = skin[y + 1, x, channel] + (u - x) * (skin[y + 1, x + 1, channel] - skin[y + 1, x, channel])
    return float(upper + (v - y) * (lower - upper))


@kernel
def lay(
    tile: Plane,
    left: int,
    top: int,
    clearness: Array,
    veil: Plane,
    picture: Plane,
    owners: NDArray[np.int16],
    owner: int,
) -> tuple[int, float]:
    """Put a fish behind its share of haze. Gives its area, and its mean contrast in grey levels."""
    area, contrast = 0, 0.0
    for y in range(tile.shape[0]):
        for x in range(tile.shape[1]):
            opacity = tile[y, x, 3]
            if opacity < 1e-3:
                continue
            pixel = picture[top + y, left + x]
            before = pixel[1]
            for k in range(3):
                hazed = tile[y, x, k] * clearness[k] + opacity * veil[top + y, left + x, k] * (
                    1 - clearness[k]
                )
                pixel[k] = pixel[k] * (1 - opacity) + hazed
            if opacity > 0.5:
                owners[top + y, left + x] = owner
                area += 1
                contrast += 255 * abs(np.sqrt(min(pixel[1], 1)) - np.sqrt(min(before, 1)))
    return area, contrast / max(area, 1)
