"""Learns the background and foreground models from frames of the window."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_camera import open_frames
from fish_core.errors import SettingsError
from fish_core.window import Window
from fish_tracker.morais.mixtures import Mixtures, fit_mixtures
from fish_tracker.morais.responses import FilterBank, Responses

BACKGROUND_COMPONENTS = 4
FOREGROUND_COMPONENTS = 25
ENOUGH_FRAMES = 184  # the paper's number of empty frames
MAX_SKIN_SAMPLES = 20_000
MIN_DIFFERENCE_LEVELS = 2.0
MIN_DIFFERENCE_MEDIANS = 4.0
_BLOCK = np.ones((2, 2), np.uint8)
_AROUND = np.ones((3, 3), np.uint8)


class Background(NamedTuple):
    """What background subtraction needs: each cell's usual colour, and the distance that counts as change."""

    colour: NDArray[np.float32]
    tolerance: NDArray[np.float32]

    @classmethod
    def of(cls, frames: Responses) -> "Background":
        colour = np.median(frames[..., :2], axis=0)
        usual = np.median(_distance(frames, colour), axis=0)
        return cls(colour, np.maximum(MIN_DIFFERENCE_LEVELS, MIN_DIFFERENCE_MEDIANS * usual))

    def fish_in(self, frames: Responses, bank: FilterBank, margin: bool = False) -> NDArray[np.bool_]:
        """The changed cells of each frame that form blocks, and with `margin` their neighbours too."""
        changed = (_distance(frames, self.colour) > self.tolerance) & bank.unmasked
        planes = changed.astype(np.uint8).reshape(len(frames), bank.grid.rows, -1)
        for plane in planes:
            plane[:] = cv2.dilate(cv2.erode(plane, _BLOCK, anchor=(0, 0)), _BLOCK, anchor=(1, 1))
            if margin:
                plane[:] = cv2.dilate(plane, _AROUND)
        return planes.reshape(changed.shape) > 0


class Learnt(NamedTuple):
    """What the user's frames taught. The rest must come from the footage being counted."""

    empty: Background | None = None
    background: Mixtures | None = None
    foreground: Mixtures | None = None


def learn_background(frames: Responses, fish: NDArray[np.bool_], rng: np.random.Generator) -> Mixtures:
    clear = ~fish | fish.all(axis=0)
    by_cell = np.ascontiguousarray(frames.swapaxes(0, 1)), np.ascontiguousarray(clear.T)
    return fit_mixtures(*by_cell, BACKGROUND_COMPONENTS, rng)


def learn_foreground(skin: Responses, rng: np.random.Generator) -> Mixtures:
    """With no skin to learn from, its density is 0 everywhere."""
    some = np.ascontiguousarray(skin[None, :: len(skin) // MAX_SKIN_SAMPLES + 1])
    return fit_mixtures(some, np.ones(some.shape[:2], np.bool_), FOREGROUND_COMPONENTS, rng)


def spread_evenly(frames: Iterable[Responses]) -> Responses:
    """At most twice `ENOUGH_FRAMES` of them, stacked, however many there are."""
    kept: list[Responses] = []
    stride = 1
    for index, frame in enumerate(frames):
        if index % stride == 0:
            kept.append(frame)
        if len(kept) == 2 * ENOUGH_FRAMES:
            kept, stride = kept[::2], 2 * stride
    return np.array(kept, np.float32)


def learn_from_files(empty: Path | None, fish: Path | None, window: Window, seed: int) -> Learnt:
    """Done once for all the footage in a run, and again only if a file has changed."""
    stamps = tuple(
        (path.resolve(), path.stat().st_mtime_ns) for path in (empty, fish) if path and path.exists()
    )
    return _learn_from_files(empty, fish, window, seed, stamps)


@lru_cache(maxsize=4)
def _learn_from_files(empty: Path | None, fish: Path | None, window: Window, seed: int, _: object) -> Learnt:
    bank, rng, learnt = FilterBank(window), np.random.default_rng(seed), Learnt()
    if empty:
        frames = _read("morais_empty", empty, bank)
        no_fish = np.zeros(frames.shape[:2], np.bool_)
        learnt = Learnt(Background.of(frames), learn_background(frames, no_fish, rng))
    if fish:
        frames = _read("morais_fish", fish, bank)
        skin = frames[(learnt.empty or Background.of(frames)).fish_in(frames, bank)]
        if len(skin) < FOREGROUND_COMPONENTS:
            raise SettingsError(
                f"morais_fish {fish} shows nothing that differs in colour from the empty window. "
                "Give frames in which fish pass."
            )
        learnt = learnt._replace(foreground=learn_foreground(skin, rng))
    return learnt


def _read(setting: str, path: Path, bank: FilterBank) -> Responses:
    def usable() -> Iterable[Responses]:
        size = bank.grid.window.picture_size
        for frame in open_frames(path, fps=1):  # any rate will do: times are not used
            if frame.size != size:
                raise SettingsError(
                    f"{setting} {path} is {frame.size[0]}x{frame.size[1]} px, but the footage is "
                    f"{size[0]}x{size[1]} px. Give frames from the same camera."
                )
            if (responses := bank.responses(frame)) is not None:
                yield responses

    frames = spread_evenly(usable())
    if not len(frames):
        raise SettingsError(
            f"{setting} {path} has no colour, which is all that morais2005 sees. Give colour frames."
        )
    return frames


def _distance(frames: Responses, colour: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.hypot(frames[..., 0] - colour[:, 0], frames[..., 1] - colour[:, 1]), np.float32)
