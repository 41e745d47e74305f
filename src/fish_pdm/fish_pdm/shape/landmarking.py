"""Makes a file's fish into our landmarks, all with their backs on the same side."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fish_core.arrays import Array
from fish_core.errors import ModelError
from fish_core.landmarks import BACK, BELLY, COUNT, FORK, SNOUT, STATIONS
from fish_pdm.shape.outlines import landmarks_on
from fish_pdm.shape.specimens import Collection, Specimen, UnusableError
from fish_pdm.shape.straight import Sheet, profile_of

FEWEST_POINTS = 15
STATION_TOLERANCE = 0.04  # of the standard length, within which 26 points are taken to be ours
MOST_UNUSABLE = 0.3
_OTHER_WAY_ROUND = -np.arange(COUNT) % COUNT


@dataclass(frozen=True, eq=False)
class Landmarked:
    landmarks: Array  # (fish, 26, 3)
    eye: Array | None  # as in ShapeModel
    notes: list[str]


class _Fish(NamedTuple):
    landmarks: Array
    eye: Array  # NaN if it was not marked
    resampled: bool


def landmark_all(collection: Collection) -> Landmarked:
    fish, left_out = [], defaultdict(list)
    for specimen in collection.specimens:
        try:
            fish.append(_landmark(specimen))
        except UnusableError as reason:
            left_out[str(reason)].append(specimen.name)
    total = len(collection.specimens)
    if left_out and len(fish) < (1 - MOST_UNUSABLE) * total:
        cause, names = max(left_out.items(), key=lambda entry: len(entry[1]))
        raise ModelError(
            f"{total - len(fish)} of {total} fish cannot be used: {names[0]}, for one, {cause}. "
            "Give points all round each fish, tail fin included, and --order if they are not in turn."
        )
    notes = [
        f"Left out {', '.join(names[:5])}{f' and {len(names) - 5} more' * (len(names) > 5)}: each {cause}."
        for cause, names in left_out.items()
    ]
    landmarks = np.array([each.landmarks for each in fish]).reshape(-1, COUNT, 3)
    resampled = np.array([each.resampled for each in fish], bool)
    if resampled.any():
        landmarks[resampled] = _backs_up(landmarks[resampled], collection.y_axis)
        if collection.y_axis is None:
            notes.append(
                "Backs were told from bellies by their shape. If the picture is upside down, give --y-axis."
            )
    eyes = [_eye(points, each.eye) for points, each in zip(landmarks, fish, strict=True)]
    marked = [eye for eye in eyes if np.isfinite(eye).all()]
    return Landmarked(landmarks, np.mean(marked, axis=0) if marked else None, notes)


def _landmark(specimen: Specimen) -> _Fish:
    if not np.isfinite(specimen.points).all():
        raise UnusableError("has a point that is missing, or that the two cameras disagree on")
    if len(np.unique(specimen.points, axis=0)) < FEWEST_POINTS:
        raise UnusableError(f"has fewer than {FEWEST_POINTS} points")
    given = np.vstack([specimen.points, *specimen.anchors.values()])
    given = np.pad(given, ((0, 0), (0, 3 - given.shape[1])))
    points = given[: len(specimen.points)]
    eye = dict(zip(specimen.anchors, given[len(points) :], strict=True)).get("eye", np.full(3, np.nan))
    if _are_ours(points):
        return _Fish(points, eye, resampled=False)

    centre = points.mean(axis=0)
    axes = np.linalg.svd(points - centre, full_matrices=False)[2][[0, 2, 1]]
    local = (given - centre) @ axes.T
    sheet = Sheet(local[: len(points)])
    flat = sheet.flatten(local).astype(np.complex128) @ [1, 1j]
    anchors = {
        name: at for name, at in zip(specimen.anchors, flat[len(points) :], strict=True) if np.isfinite(at)
    }
    found = landmarks_on(flat[: len(points)], anchors)
    return _Fish(sheet.lift(np.column_stack([found.real, found.imag])) @ axes + centre, eye, resampled=True)


def _are_ours(points: Array) -> bool:
    if len(points) != COUNT or np.array_equal(points[SNOUT], points[FORK]):
        return False
    along, up = profile_of(points).T
    standard = (along[BACK[-1]] + along[BELLY[-1]]) / 2
    misplaced = np.abs(along[np.array([BACK, BELLY])] - STATIONS * standard).max()
    return bool(misplaced < STATION_TOLERANCE * standard and (up[BACK] > up[BELLY]).all())


def _backs_up(landmarks: Array, y_axis: str | None) -> Array:
    """Fish are pictured upright, so one choice serves a whole file. A fish on end is judged by itself."""
    across = (landmarks[:, BACK] - landmarks[:, BELLY]).sum(axis=1)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    humps = np.array([_hump(fish) for fish in landmarks])
    if y_axis:
        upright = across[:, 1] * (1 if y_axis == "up" else -1)
    else:
        upright = across @ np.linalg.svd(across, full_matrices=False)[2][0]
        upright *= np.copysign(1, upright @ humps)
    inverted = np.where(np.abs(upright) > 0.5, upright, humps) < 0
    return np.where(inverted[:, None, None], landmarks[:, _OTHER_WAY_ROUND], landmarks)


def _hump(landmarks: Array) -> float:
    """Most fish's backs rise further than their bellies fall, from the line between snout and fork."""
    profile = profile_of(landmarks)
    return float((profile[BACK, 1] + profile[BELLY, 1])[2:7].mean() / profile[FORK, 0])


def _eye(landmarks: Array, eye: Array) -> Array:
    """Measured in the frame of the head, which does not bend, and then from the line to the tail base."""
    head = [SNOUT, *BACK[:3], *BELLY[:3]]
    profile = profile_of(landmarks)
    forward, across = (
        landmarks[head].mean(axis=0) - landmarks[SNOUT],
        landmarks[BACK[2]] - landmarks[BELLY[2]],
    )
    shares = np.linalg.pinv(np.column_stack([forward, across])) @ (eye - landmarks[SNOUT])
    flat = shares @ [profile[head].mean(axis=0), profile[BACK[2]] - profile[BELLY[2]]]
    place = complex(*flat) / complex(*(profile[BACK[-1]] + profile[BELLY[-1]]) / 2)
    return np.array([place.real, place.imag])
