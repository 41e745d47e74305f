"""A fish's surface as triangles, at rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_sim.pen.anatomy import RINGS, Anatomy, Fin
from fish_sim.pen.skin import BODY_ROWS, COLUMNS, FIN_ROWS

AROUND = 24
RAYS = 9


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Array
    normals: Array
    texels: Array  # column and row in the skin
    triangles: NDArray[np.int32]  # the body's come first, so that fins can be blended over it
    body_triangles: int


def mesh_of(anatomy: Anatomy) -> Mesh:
    sheets = [_body(anatomy), _tail(anatomy)]
    for fin in anatomy.fins:
        sheets += [_fin(anatomy, fin, side) for side in ((1, -1) if fin.splay else (1,))]
    triangles, first = [], 0
    for sheet, _ in sheets:
        triangles.append(_triangles(*sheet.shape[:2]) + first)
        first += sheet.shape[0] * sheet.shape[1]
    normals = np.concatenate(
        [np.cross(*np.gradient(sheet, axis=(0, 1))).reshape(-1, 3) for sheet, _ in sheets]
    )
    normals[: AROUND + 1] = -1, 0, 0  # the first ring is a point
    return Mesh(
        np.concatenate([sheet.reshape(-1, 3) for sheet, _ in sheets]),
        normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12),
        np.concatenate([texels.reshape(-1, 2) for _, texels in sheets]),
        np.concatenate(triangles).astype(np.int32),
        len(triangles[0]),
    )


def _body(anatomy: Anatomy) -> tuple[Array, Array]:
    turn = np.linspace(0, 2 * np.pi, AROUND + 1)
    middle, half = (anatomy.back + anatomy.belly)[:, None] / 2, (anatomy.back - anatomy.belly)[:, None] / 2
    along = RINGS[:, None] + 0 * turn
    points = [
        along * anatomy.standard,
        middle + half * np.cos(turn),
        -anatomy.half_width[:, None] * np.sin(turn),
    ]
    texels = [along * (COLUMNS - 1), 0 * along + (1 - np.cos(turn)) / 2 * (BODY_ROWS - 1)]
    return np.stack(points, -1), np.stack(texels, -1)


def _tail(anatomy: Anatomy) -> tuple[Array, Array]:
    across = np.linspace(1, -1, 2 * RAYS - 1)
    tips = anatomy.tail_tips[(across < 0).astype(int)]
    edge = np.stack(
        [1 + (tips[:, 0] - 1) * abs(across) ** anatomy.fork_roundness, tips[:, 1] * abs(across)], 1
    )
    root_y = np.interp(across, [-1, 1], [anatomy.belly[-1], anatomy.back[-1]])
    root = np.stack([np.full_like(across, anatomy.standard - 0.004), root_y], 1)
    return _sheet(np.pad(root, ((0, 0), (0, 1))), np.pad(edge, ((0, 0), (0, 1))), 0)


def _fin(anatomy: Anatomy, fin: Fin, side: int) -> tuple[Array, Array]:
    share = np.linspace(0, 1, RAYS)
    at = fin.start + (fin.end - fin.start) * share
    back, belly, width = (
        np.interp(at, RINGS, each) for each in (anatomy.back, anatomy.belly, anatomy.half_width)
    )
    level = 0.97 * fin.level
    across = side * width * np.sqrt(1 - fin.level**2)
    root = np.stack([at * anatomy.standard, (back + belly + level * (back - belly)) / 2, across], 1)
    reach = fin.height * np.interp(
        share, [0, 0.15, 0.3, 0.9, 1], [0.7, 0.97, 1, fin.rear_height, fin.rear_height * 0.8]
    )
    rake = fin.rake + 0.35 * (share - 0.3)
    out = np.cos(rake)
    rays = np.stack(
        [np.sin(rake), np.sign(level) * out * np.cos(fin.splay), side * abs(out) * np.sin(fin.splay)], 1
    )
    return _sheet(root, root + reach[:, None] * rays, 1 if fin.level > 0 else 2)


def _sheet(root: Array, edge: Array, strip: int) -> tuple[Array, Array]:
    outward, across = np.meshgrid(np.linspace(0, 1, 3), np.linspace(0, 1, len(root)))
    texels = np.stack([across * (COLUMNS - 1), BODY_ROWS + strip * FIN_ROWS + outward * (FIN_ROWS - 2)], -1)
    return root[:, None] + outward[..., None] * (edge - root)[:, None], texels


def _triangles(rows: int, columns: int) -> NDArray[np.int64]:
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return np.concatenate([corner + np.array([0, columns, 1]), corner + np.array([1, columns, columns + 1])])
