"""Finds the 26 landmarks on a side-view outline of any density, place, size and direction.

Points are complex numbers. Which side is the back is decided later, so either may come out as it.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.landmarks import BACK, BELLY, COUNT, FORK, LOWER_TIP, STATIONS, UPPER_TIP
from fish_pdm.shape.fins import shaved
from fish_pdm.shape.specimens import UnusableError

Points = NDArray[np.complex128]

SAMPLES, COARSE = 1500, 6
SPARSE = 60  # a denser outline may touch itself where a fin lies close to the body
TAIL_AREA = (0.02, 0.3)  # of the whole fish
LEAST_FLARE = 1.3  # a tail fin's span over the depth of its stalk
BASE_FLARE = 1.18  # the fin begins where the stalk has widened this much
_ALONG = np.linspace(0.01, 1, 100)  # includes the stations
_OUT_OF_TURN = "has points that do not go round it in turn"
_NO_TAIL = "has no tail fin that widens behind a narrow stalk"


def landmarks_on(outline: Points, anchors: Mapping[str, complex]) -> Points:
    if len(outline) <= SPARSE and _crosses_itself(outline):
        raise UnusableError(_OUT_OF_TURN)
    ring = _evenly(outline)
    tail = _tail_of(ring)
    neck = complex(tail[0] + tail[-1]) / 2
    snout = anchors.get("snout", _snout(ring, neck))

    upper, fork, lower = _tips_and_fork((tail - snout) / (neck - snout)) * (neck - snout) + snout
    fork = anchors.get("fork", fork)
    base = _tail_base(ring, snout, neck, fork, abs(upper - lower), anchors)

    body = (ring - snout) / (base - snout)
    back, belly = _sides(body, _ALONG)
    found = np.zeros(COUNT, np.complex128)
    found[BACK] = STATIONS + 1j * np.interp(STATIONS, _ALONG, shaved(_ALONG, back))
    found[BELLY] = STATIONS - 1j * np.interp(STATIONS, _ALONG, shaved(_ALONG, -belly))
    if not (found[BACK].imag > found[BELLY].imag).all():
        raise UnusableError(_OUT_OF_TURN)
    found = found * (base - snout) + snout
    found[[UPPER_TIP, FORK, LOWER_TIP]] = upper, fork, lower
    return found


def _crosses_itself(outline: Points) -> bool:
    steps = np.roll(outline, -1) - outline
    sides = (steps.conj()[:, None] * (outline - outline[:, None])).imag  # of each edge, for each point
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-12 * np.abs(steps).max() ** 4
    return bool((straddles & straddles.T).any())


def _evenly(outline: Points) -> Points:
    """Anticlockwise, at equal steps."""
    closed = np.append(outline, outline[0]) - outline.mean()
    area = (closed[:-1].conj() * closed[1:]).imag.sum() / 2
    closed = closed if area > 0 else closed[::-1]
    travelled = np.append(0, np.abs(np.diff(closed)).cumsum())
    if not abs(area) > travelled[-1] ** 2 / 150:  # an eel's outline encloses more
        raise UnusableError(_OUT_OF_TURN)
    return np.asarray(
        np.interp(np.arange(SAMPLES) * travelled[-1] / SAMPLES, travelled, closed) + outline.mean()
    )


def _tail_of(ring: Points) -> Points:
    """The piece that a short cut takes most of. Near the fish's centre, that would be some other fin."""
    coarse = ring[::COARSE] - ring.mean()
    slices = (coarse.conj() * np.roll(coarse, -1)).imag / 2
    centre = slices @ (coarse + np.roll(coarse, -1)) / 3 / slices.sum()
    swept = np.append(0, slices.cumsum())
    start, end = np.indices((len(coarse), len(coarse)))
    areas = (
        swept[end] - swept[start] + swept[-1] * (end < start) + (coarse[end].conj() * coarse[start]).imag / 2
    )
    allowed = (areas > TAIL_AREA[0] * swept[-1]) & (areas < TAIL_AREA[1] * swept[-1])
    out, width = np.abs((coarse[start] + coarse[end]) / 2 - centre), np.abs(coarse[end] - coarse[start])
    merit = allowed * areas * out**2 / np.maximum(width, 1e-12) ** 1.3
    first, last = COARSE * np.array(np.unravel_index(merit.argmax(), merit.shape))
    return np.roll(ring, -first)[: (last - first) % len(ring) + 1]


def _snout(ring: Points, neck: complex) -> complex:
    """The end of the fish that is furthest from its tail, leaving out tall fins."""
    ahead = (ring - neck) / (ring.mean() - neck)
    return complex(ring[(np.abs(ahead) * (np.abs(np.angle(ahead)) < 0.35)).argmax()])


def _tips_and_fork(tail: Points) -> Points:
    """The upper tip, the fork (or the middle of an edge with none) and the lower tip of a level fish."""
    lower, upper = (tail.real - tail.imag).argmax(), (tail.real + tail.imag).argmax()
    edge = tail[lower : upper + 1]
    if len(edge) < 3:
        raise UnusableError(_NO_TAIL)
    off_centre = np.abs(edge.imag - (edge[0] + edge[-1]).imag / 2)
    central = edge[off_centre.argmin()]
    deepest = edge[np.where(off_centre < abs(edge[-1] - edge[0]) / 8, edge.real, np.inf).argmin()]
    return np.array([edge[-1], deepest if (central - deepest).real > 0.005 else central, edge[0]])


def _tail_base(
    ring: Points, snout: complex, neck: complex, fork: complex, span: float, anchors: Mapping[str, complex]
) -> complex:
    """The end of the standard length."""
    axis = neck - snout
    end = ((fork - snout) / axis).real
    along = np.linspace(0.85, end, 200)[:-5]
    top, bottom = _sides((ring - snout) / axis, along)
    depths = top - bottom
    narrowest = np.where(along < 1 + (end - 1) / 2, depths, np.inf).argmin()
    if end < 1.02 or span < LEAST_FLARE * depths[narrowest] * abs(axis):
        raise UnusableError(_NO_TAIL)
    if "tail_base" in anchors:
        return anchors["tail_base"]
    if "caudal_dorsal" in anchors and "caudal_ventral" in anchors:
        return (anchors["caudal_dorsal"] + anchors["caudal_ventral"]) / 2
    base = narrowest + (depths[narrowest:] > BASE_FLARE * depths[narrowest]).argmax()
    return complex(along[base], (top[base] + bottom[base]) / 2) * axis + snout


def _sides(ring: Points, along: Array) -> tuple[Array, Array]:
    """Where the outline passes nearest above and below the x axis, so under any fin that overhangs."""
    start, step = ring[:, None], (np.roll(ring, -1) - ring)[:, None]
    crosses = (start.real <= along) != ((start + step).real <= along)
    heights = start.imag + step.imag * (along - start.real) / np.where(crosses, step.real, 1)
    # The outline runs anticlockwise, so toward -x wherever the fish is below it.
    top = np.where(crosses & (step.real < 0) & (heights > 0), heights, np.inf).min(axis=0)
    bottom = np.where(crosses & (step.real > 0) & (heights < 0), heights, -np.inf).max(axis=0)
    return np.where(np.isfinite(top), top, 0), np.where(np.isfinite(bottom), bottom, 0)
