"""Joins candidate points into grids, and numbers a grid as a board's points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fish_calibration.boards.spec import MAX_SIDE, Board
from fish_core.arrays import Array
from fish_core.compiled import kernel

Cells = NDArray[np.int64]

OFF_GRID = 0.3  # of a step
UNLIKE = 0.6
MIN_FILL = 0.75


@dataclass(frozen=True)
class Candidates:
    """Points that may be a board's. Neighbours on a board have like traits, once multiplied by `sign`."""

    pixels: Array
    traits: Array  # (N, 2)
    sign: float
    steps: Array  # (N, 2, 2) to two neighbours, at right angles on the board; zero if not known


@dataclass(frozen=True)
class Grid:
    cells: Cells  # from (0, 0); x turns to y as in the picture
    pixels: Array
    traits: Array

    def turns(self) -> Iterator[Cells]:
        """Its cells, at each quarter turn."""
        cells = self.cells
        for _ in range(4):
            yield cells
            cells = np.column_stack([cells[:, 1].max() - cells[:, 1], cells[:, 0]])

    def numberings(self, board: Board) -> list[Cells]:
        """Each way in which its points can be the board's, as indices into those."""
        numbers = np.full(board.cells.max(axis=0) + 1, -1)
        numbers[tuple(board.cells.T)] = np.arange(len(board.cells))
        fitting = (cells for cells in self.turns() if tuple(cells.max(axis=0) + 1) == numbers.shape)
        return [found for cells in fitting if (found := numbers[tuple(cells.T)]).min() >= 0]

    def as_board(self, like: Board) -> Board | None:
        """The board of that kind that it is, if there is one, held the same way up as `like`."""
        short, long = sorted(int(side) + 1 for side in self.cells.max(axis=0))
        if like.kind == "acircles":
            boards = like.resized(short // 2, long), like.resized(long // 2, short)
            return next(filter(self.numberings, boards), None)
        return like.resized(*((long, short) if like.columns >= like.rows else (short, long)))


def grids(candidates: Candidates, staggered: bool) -> Iterator[Grid]:
    """Every well-filled grid of 3 by 3 or more. In a staggered one, the nearest neighbours are diagonal."""
    untried = np.asarray(candidates.steps.any(axis=(1, 2)))
    for seed in np.flatnonzero(untried).tolist():
        if not untried[seed]:
            continue
        steps = candidates.steps[seed]
        steps = steps if np.linalg.det(steps) > 0 else steps[::-1].copy()
        grown = _grow(candidates.pixels, candidates.traits, candidates.sign, seed, steps)
        if len(grown) < 9:
            continue
        untried[grown[:, 0]] = False
        cells = grown[:, 1:] @ np.array([[1, 1], [-1, 1]]) if staggered else grown[:, 1:]
        kept = _without_stragglers(cells)
        if kept.mean() < MIN_FILL:  # another kind of board, followed along its diagonals
            continue
        cells, members = cells[kept] - cells[kept].min(axis=0), grown[kept, 0]
        sides = cells.max(axis=0) + 1
        if sides.min() >= 3 and len(cells) >= MIN_FILL * sides.prod() / (1 + staggered):
            yield Grid(cells, candidates.pixels[members], candidates.traits[members])


def _without_stragglers(cells: Cells) -> NDArray[np.bool_]:
    """An outer line with many holes is clutter, or the rim of a board with a narrow margin."""
    kept = np.ones(len(cells), bool)
    for line in (cells - cells.min(axis=0)).T:
        counts = np.bincount(line[kept])
        full = np.flatnonzero(3 * counts >= 2 * counts.max())
        kept &= (line >= full[0]) & (line <= full[-1])
    return kept


@kernel
def unlike(traits: Array, sign: float, one: int, other: int) -> bool:
    x, y = sign * traits[one, 0], sign * traits[one, 1]
    other_x, other_y = traits[other, 0], traits[other, 1]
    apart = ((x - other_x) ** 2 + (y - other_y) ** 2) ** 0.5
    return bool(apart > UNLIKE * ((x * x + y * y) ** 0.5 + (other_x * other_x + other_y * other_y) ** 0.5))


@kernel
def _grow(pixels: Array, traits: Array, sign: float, seed: int, first_steps: Array) -> Cells:
    """Rows of (candidate, column, row), found by stepping outwards from the seed."""
    edge = 2 * MAX_SIDE + 2
    owners = np.zeros((edge + 1, edge + 1), np.int64)  # candidates, counted from 1
    taken = np.zeros(len(pixels), np.int64)
    found, parents = np.empty((len(pixels), 3), np.int64), np.zeros(len(pixels), np.int64)
    steps = np.empty((len(pixels), 2, 2))
    found[0, 0], found[0, 1], found[0, 2] = seed, edge // 2, edge // 2
    owners[edge // 2, edge // 2], taken[seed] = seed + 1, 1
    count, done = 1, 0
    while done < count:
        point, column, row = found[done, 0], found[done, 1], found[done, 2]
        for axis in range(2):
            ahead = owners[column + 1 - axis, row + axis] - 1
            behind = owners[column - 1 + axis, row - axis] - 1
            for k in range(2):
                if behind >= 0:
                    steps[done, axis, k] = pixels[point, k] - pixels[behind, k]
                elif ahead >= 0:
                    steps[done, axis, k] = pixels[ahead, k] - pixels[point, k]
                else:
                    steps[done, axis, k] = steps[parents[done], axis, k] if done else first_steps[axis, k]
        ux, uy, vx, vy = steps[done, 0, 0], steps[done, 0, 1], steps[done, 1, 0], steps[done, 1, 1]
        area = max(ux * vy - uy * vx, 1e-6)
        for way in range(4):
            across, down = (way == 0) - (way == 1), (way == 2) - (way == 3)
            if owners[column + across, row + down] or not (
                0 < column + across < edge and 0 < row + down < edge
            ):
                continue
            best, nearest = -1, OFF_GRID**2
            for other in range(len(pixels)):
                dx, dy = pixels[other, 0] - pixels[point, 0], pixels[other, 1] - pixels[point, 1]
                off = ((dx * vy - dy * vx) / area - across) ** 2 + ((dy * ux - dx * uy) / area - down) ** 2
                if off < nearest and not taken[other] and not unlike(traits, sign, point, other):
                    best, nearest = other, off
            if best >= 0:
                found[count, 0], found[count, 1], found[count, 2] = best, column + across, row + down
                owners[column + across, row + down], taken[best], parents[count] = best + 1, 1, done
                count += 1
        done += 1
    return found[:count]
