"""One camera's picture of a board in hazy water."""

from dataclasses import dataclass

import cv2
import numpy as np

from fish_calibration.camera import Camera
from fish_core.arrays import Array
from fish_core.frames import Image
from fish_sim.boards.poses import size_of
from fish_sim.boards.printing import Sheet
from fish_sim.textures import Plane, as_plane, smooth_noise

STRIDE = 4  # pixels between the rays that are cast
BLACK, WHITE, HAZE = 15.0, 235.0, 95.0


@dataclass(frozen=True)
class Water:
    blur_px: float = 0.6  # the standard deviation of the lens's and the water's blur
    noise: float = 2.0  # in grey levels
    visibility_m: float = 5.0  # over which contrast falls to 1/e
    vignetting: float = 0.25  # the share of light lost in the corners


class Painter:
    def __init__(self, camera: Camera, sheet: Sheet, water: Water, rng: np.random.Generator) -> None:
        self._sheet, self._water, self._size = sheet, water, size_of(camera)
        # One ray beyond each edge, and placed as cv2.resize assumes.
        x, y = (STRIDE * (np.arange(-1, -(-side // STRIDE) + 1) + 0.5) - 0.5 for side in self._size)
        origins, directions = camera.rays(np.stack(np.meshgrid(x, y), axis=2))
        self._rays = np.stack([origins.T, directions.T]).reshape(2, 3, len(y), len(x)).astype(np.float32)
        across, down = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in self._size)
        self._light = as_plane(1 - water.vignetting * (across + down[:, None]) / 2)
        self._haze = as_plane(HAZE + 6 * smooth_noise(rng, self._size, (7, 9)))

    def paint(self, pose: Array, rng: np.random.Generator, smear: Array | None = None) -> Image:
        """`pose` is in this camera's frame, and `smear` is the board's move in pixels while exposed."""
        picture = self._haze.copy()
        self._add_board(picture, pose)
        if smear is not None and (length := np.hypot(*smear)) > 1:
            reach = int(length / 2) + 1
            path = reach + np.linspace(-0.5, 0.5, 64)[:, None] * smear
            taps = np.histogram2d(path[:, 1], path[:, 0], [np.arange(2 * reach + 2) - 0.5] * 2)[0] / len(path)
            picture = as_plane(cv2.filter2D(picture, -1, taps))
        if self._water.blur_px:
            cv2.GaussianBlur(picture, (0, 0), self._water.blur_px, picture)
        picture *= self._light
        if self._water.noise:
            picture += self._water.noise * rng.standard_normal(picture.shape, np.float32)
        return np.asarray(cv2.convertScaleAbs(cv2.max(picture, 0)), np.uint8)

    def _add_board(self, picture: Plane, pose: Array) -> None:
        origins, directions = np.einsum("ji,rjyx->riyx", as_plane(pose[:3, :3]), self._rays, optimize=True)
        origins -= as_plane(pose[:3, 3] @ pose[:3, :3])[:, None, None]
        with np.errstate(all="ignore"):
            ranges = np.where((directions[2] > 1e-3) & (origins[2] < 0), -origins[2] / directions[2], 1e4)
        places = np.nan_to_num(origins[:2] + ranges * directions[:2], nan=1e4) - self._sheet.start
        places = as_plane(places / np.reshape(self._sheet.size, (2, 1, 1)))  # 0 to 1 on the sheet
        on_sheet = (np.abs(places - 0.5) < 0.5).all(axis=0)
        if on_sheet.sum() < 4:
            return
        rows, columns = (np.flatnonzero(on_sheet.any(axis=axis)) for axis in (1, 0))
        top, left = max(rows[0] - 2, 0), max(columns[0] - 2, 0)
        window = np.s_[top : rows[-1] + 3, left : columns[-1] + 3]
        places, on_sheet = places[:, window[0], window[1]], on_sheet[window]

        # Two dots to a pixel, then smoothed to a pixel's own spread, so that nothing is aliased.
        spans_px = [STRIDE / np.median(np.hypot(*np.gradient(each))[on_sheet]) for each in places]
        dots = np.clip(2 * np.array(spans_px), 8, self._sheet.whiteness.shape[::-1]).astype(int)
        shade = BLACK + (WHITE - BLACK) * cv2.resize(
            self._sheet.whiteness, dots, interpolation=cv2.INTER_AREA
        )
        cv2.GaussianBlur(shade, (5, 5), 0.7, shade)
        clear = as_plane(np.exp(-ranges[window] / self._water.visibility_m))
        x, y, clear = (
            as_plane(cv2.resize(each, None, fx=STRIDE, fy=STRIDE))[STRIDE:-STRIDE, STRIDE:-STRIDE]
            for each in (*(places * as_plane(dots)[:, None, None] - 0.5), clear)
        )
        behind = picture[STRIDE * top :, STRIDE * left :][: x.shape[0], : x.shape[1]]
        crop = np.s_[: behind.shape[0], : behind.shape[1]]
        cover = cv2.remap(np.ones_like(shade), x, y, cv2.INTER_LINEAR)[crop]
        behind += clear[crop] * (cv2.remap(shade, x, y, cv2.INTER_LINEAR)[crop] - cover * behind)
