"""A ChArUco board's markers, which tell its corners apart when only part of it shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_calibration.boards.pictures import noise_of, reductions
from fish_calibration.boards.spec import Board
from fish_calibration.boards.warp import Warp
from fish_core.arrays import Array
from fish_core.errors import CalibrationError, SettingsError
from fish_core.frames import Image

Numbers = NDArray[np.int64]

MIN_MARKERS = 4
WELL_SEEN_PX = 28  # with markers this large, a larger picture shows no more of them
_CLOCKWISE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def marker_middles(board: Board) -> Array:
    """Of each marker by its number, in squares from the first inner corner."""
    down, across = np.mgrid[: board.rows, : board.columns].reshape(2, -1)
    starts_white = board.legacy and board.rows % 2 == 0
    return np.asarray(np.column_stack([across, down])[(across + down) % 2 != starts_white] - 0.5)


def marker_picture(board: Board, number: int) -> Image:
    """One pixel a bit, with the black border."""
    aruco, dictionary = _aruco(), dictionary_of(board)
    draw = aruco.generateImageMarker if hasattr(aruco, "ArucoDetector") else aruco.drawMarker
    return np.asarray(draw(dictionary, number, dictionary.markerSize + 2), np.uint8)


@cache
def dictionary_of(board: Board) -> Any:
    aruco = _aruco()
    dictionary = aruco.getPredefinedDictionary(getattr(aruco, f"DICT_{board.dictionary.upper()}"))
    if len(dictionary.bytesList) < len(marker_middles(board)):
        raise SettingsError(
            f"The board {board} has {len(marker_middles(board))} markers, more than its dictionary holds. "
            "Check its size and its dictionary."
        )
    return dictionary


def read_markers(board: Board, grey: Image) -> tuple[Numbers, Array]:
    """The markers' numbers, and their corners (N, 4, 2)."""
    best: tuple[Numbers, Array] = np.zeros(0, np.int64), np.zeros((0, 4, 2))
    for factor, picture in reductions(grey):
        corners, numbers = _detect(cv2.normalize(picture, picture.copy(), 0, 255, cv2.NORM_MINMAX), board)[:2]
        if len(corners) <= len(best[0]):
            continue
        best = np.ravel(numbers).astype(np.int64), np.reshape(corners, (-1, 4, 2)).astype(np.float64) * factor
        shortest_px = np.linalg.norm(np.diff(best[1], axis=1), axis=2).min() / factor
        if len(corners) >= len(marker_middles(board)) or (len(corners) > 8 and shortest_px > WELL_SEEN_PX):
            break
    return best


def place_markers(board: Board, numbers: Numbers, corners: Array) -> tuple[Warp, Array] | None:
    """The board's map to the picture and the middles of the markers used, if they lie as on this board."""
    middles = marker_middles(board)
    used = numbers < len(middles)
    for _ in range(2):  # the second time without any that were misread
        if used.sum() < max(MIN_MARKERS, 0.75 * len(numbers)):
            return None
        places = middles[numbers[used], None] + _CLOCKWISE * board.marker / board.spacing
        warp = Warp(places.reshape(-1, 2), corners[used].reshape(-1, 2), enough_to_bend=4 * 8)
        sides = np.linalg.norm(np.diff(corners[used], axis=1), axis=2).mean(axis=1)
        off = np.linalg.norm(warp(places) - corners[used], axis=2).max(axis=1) / sides
        if off.max() < 0.25:
            return warp, middles[numbers[used]]
        used[used] = off < max(0.25, off.max() / 2)
    return None


def near_misses(board: Board) -> Iterator[Board]:
    """The boards that people mean when they give this one."""
    for more in (0, 1, -1):
        for columns, rows in ((board.columns, board.rows), (board.rows, board.columns)):
            for legacy in (False, True):
                yield replace(board, columns=columns + more, rows=rows + more, legacy=legacy)


def _detect(picture: Any, board: Board) -> Any:
    aruco = _aruco()
    is_new = hasattr(aruco, "ArucoDetector")  # from OpenCV 4.7
    parameters = aruco.DetectorParameters() if is_new else aruco.DetectorParameters_create()
    parameters.adaptiveThreshConstant = max(7, 2.2 * noise_of(picture))  # or it outlines every speck
    if is_new:
        return aruco.ArucoDetector(dictionary_of(board), parameters).detectMarkers(picture)
    return aruco.detectMarkers(picture, dictionary_of(board), parameters=parameters)


def _aruco() -> Any:
    if not hasattr(cv2, "aruco"):
        raise CalibrationError(
            f"This build of OpenCV {cv2.__version__} cannot read ChArUco markers. Install 4.7 or later."
        )
    return cv2.aruco
