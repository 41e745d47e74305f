"""The plain OpenCV script that calibration_speed.py times, for a chessboard of 9x6 corners 60 mm apart.

python benchmarks/opencv_calibration.py sector|classic LEFT RIGHT OUT.npz
"""

import sys
from pathlib import Path

import cv2
import numpy as np

SIZE, SQUARE_M = (9, 6), 0.06


def corners_in(picture: np.ndarray, finder: str) -> np.ndarray | None:
    if finder == "sector":
        found, corners = cv2.findChessboardCornersSB(picture, SIZE, flags=cv2.CALIB_CB_ACCURACY)
        return corners if found else None
    found, corners = cv2.findChessboardCorners(picture, SIZE)
    until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.001)
    return cv2.cornerSubPix(picture, corners, (5, 5), (-1, -1), until) if found else None


def main(finder: str, left: str, right: str, out: str) -> None:
    pairs = []
    for path in sorted(Path(left).iterdir()):
        pictures = [cv2.imread(str(each), cv2.IMREAD_GRAYSCALE) for each in (path, Path(right) / path.name)]
        pair = [corners_in(picture, finder) for picture in pictures]
        if all(each is not None for each in pair):
            pairs.append(pair)
    size, sides = pictures[0].shape[::-1], list(zip(*pairs, strict=True))
    board = [np.float32([(x, y, 0) for y in range(SIZE[1]) for x in range(SIZE[0])]) * SQUARE_M] * len(pairs)
    first, second = (cv2.calibrateCamera(board, corners, size, None, None)[1:3] for corners in sides)
    fit = cv2.stereoCalibrate(board, *sides, *first, *second, size, flags=cv2.CALIB_USE_INTRINSIC_GUESS)
    np.savez(out, matrices=fit[1:5:2], distortions=fit[2:5:2], rotation=fit[5], translation=fit[6])


if __name__ == "__main__":
    main(*sys.argv[1:])
