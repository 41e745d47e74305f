"""Finds a board in one picture: roughly at a reduced size, and then exactly at full size."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fish_calibration.boards import markers
from fish_calibration.boards.blobs import blobs
from fish_calibration.boards.lattice import Cells, Grid, grids
from fish_calibration.boards.pictures import reductions
from fish_calibration.boards.refining import refine
from fish_calibration.boards.saddles import first_square_is_dark, saddles
from fish_calibration.boards.spec import Board
from fish_calibration.boards.warp import Warp
from fish_core.arrays import Array
from fish_core.frames import Image

MIN_POINTS = 8
MIN_SHARE = 0.7  # of a board without markers
OUT_OF_LINE = 0.15  # of a spacing, from where the other points put one
MIN_SIDE_PX = 32
BY_CHANCE = 11  # points that noise can line up as a grid


@dataclass(frozen=True)
class Sighting:
    pixels: Array | None = None  # (N, 2) in the order of `Board.points`, NaN where hidden; None if not found
    blur_px: float = math.nan  # the standard deviation of its edges' blur
    instead: Board | None = None  # what the picture shows, if that is another board or a part of this one


def find_board(board: Board, grey: Image) -> Sighting:
    """A board without markers must reach all four of its edges, and no further. Any thread may call this."""
    if min(grey.shape) < MIN_SIDE_PX:
        return Sighting()
    if board.kind == "charuco":
        return _find_by_markers(board, grey)
    sighting = _find_as_grid(board, grey)
    if board.has_circles and sighting.pixels is None and not sighting.instead:
        return _find_as_grid(board, ~grey)  # they may be light on dark
    return sighting


def _find_as_grid(board: Board, grey: Image) -> Sighting:
    largest: Grid | None = None
    for factor, picture in reductions(grey):
        candidates = blobs(picture) if board.has_circles else saddles(picture)
        for grid in grids(candidates, staggered=board.kind == "acircles"):
            if numberings := grid.numberings(board):
                numbers = max(numberings, key=lambda each: _uprightness(board, grid, each))
                warp, guesses = Warp(board.cells[numbers], grid.pixels * factor), grid.pixels * factor
                sighting = _refined(board, grey, warp, numbers, guesses, MIN_SHARE * len(board.cells))
                if sighting.pixels is not None:
                    return sighting
            elif len(grid.cells) > (len(largest.cells) if largest else BY_CHANCE):
                largest = grid
        if largest and len(largest.cells) > len(board.cells):
            break  # or at another size a part of it might pass for the whole
    return Sighting(instead=largest.as_board(board) if largest else None)


def _uprightness(board: Board, grid: Grid, numbers: Cells) -> tuple[bool, float]:
    """The first square is dark, if that tells the board's ends apart. Otherwise its rows run to the right."""
    cells = board.cells[numbers].astype(np.float64)
    across, down = np.linalg.lstsq(cells - cells.mean(axis=0), grid.pixels, rcond=None)[0]
    is_dark = not board.has_circles and first_square_is_dark(cells, grid.traits, across, down)
    return is_dark, across[0] + down[1]


def _find_by_markers(board: Board, grey: Image) -> Sighting:
    numbers, corners = markers.read_markers(board, grey)
    placed = markers.place_markers(board, numbers, corners)
    count = len(placed[1]) if placed else 0
    # A bent map can put most of another board's markers where this one's belong.
    for other in markers.near_misses(board) if count < len(numbers) else ():
        if (theirs := markers.place_markers(other, numbers, corners)) and len(theirs[1]) > count:
            return Sighting(instead=other)
    if placed is None:
        return Sighting()
    warp, middles = placed
    reach = 2 if len(middles) >= 2 * markers.MIN_MARKERS else 1  # a few place only their own squares surely
    near_marker = np.flatnonzero(np.abs(board.cells[:, None] - middles).max(axis=2).min(axis=1) < reach)
    guesses = warp(board.cells[near_marker].astype(np.float64))
    return _refined(board, grey, warp, near_marker, guesses, MIN_POINTS)


def _refined(
    board: Board, grey: Image, warp: Warp, numbers: Cells, guesses: Array, fewest: float
) -> Sighting:
    cells = board.cells.astype(np.float64)
    # What a smaller picture missed of a grid may show at full size.
    pixels = np.full_like(cells, np.nan) if board.kind == "charuco" else warp(cells)
    pixels[numbers] = guesses
    shapes = warp.local(cells, math.sqrt(0.5) if board.kind == "acircles" else 0.5)
    inside = _is_inside(pixels, grey) & (np.abs(shapes).max(axis=(1, 2)) < max(grey.shape) / 3)
    if inside.sum() < fewest:
        return Sighting()
    pixels[~inside] = np.nan
    pixels[inside], blur_px = refine(grey, pixels[inside], shapes[inside], _clear_of_markers(board))
    for _ in range(3):
        seen = np.flatnonzero(np.isfinite(pixels[:, 0]))
        if len(seen) < fewest or np.ptp(cells[seen], axis=0).min() < 2:
            break
        off = np.linalg.norm(Warp(cells[seen], pixels[seen])(cells[seen]) - pixels[seen], axis=1)
        off /= 2 * np.linalg.norm(shapes[seen, :2], axis=2).mean(axis=1)
        if off.max() < OUT_OF_LINE:
            return Sighting(pixels, blur_px)
        pixels[seen[~(off < max(OUT_OF_LINE, off.max() / 2))]] = np.nan
    return Sighting()


def _is_inside(pixels: Array, grey: Image) -> NDArray[np.bool_]:
    return np.asarray(((pixels > 3) & (pixels < np.array(grey.shape[::-1]) - 4)).all(axis=1))


def _clear_of_markers(board: Board) -> float:
    """How far to look from a square's edge, in half squares. A marker is seldom printed quite centred."""
    return max(0.7 * (1 - board.marker / board.spacing), 0.15) if board.kind == "charuco" else 1.0
