"""Points in a CSV, one a row: side views, 3D points, or pixels in a stereo pair. And a CSV of anchors."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fish_calibration.rig import Rig
from fish_core.arrays import Array
from fish_core.errors import CalibrationError, TableError
from fish_core.tables import Table, read_table
from fish_pdm.shape.specimens import ANCHORS, Collection, Specimen, numbered
from fish_pdm.units import METRES, read_any

FISH = ("index", "id", "fish", "specimen")
POINT = ("point", "landmark")
STEREO = ("left_x", "left_y", "right_x", "right_y")
UNITS = {"": None, "_px": None, **{f"_{unit}": metres for unit, metres in METRES.items()}}
WIDEST_MISS = 0.03  # of the fish's extent: two rays that pass further apart are not of one point


def read_points(path: Path) -> Collection:
    optional = [*(f"z{unit}" for unit in UNITS), *FISH, *POINT]
    table = read_any(path, [[f"x{unit}", f"y{unit}"] for unit in UNITS], optional)
    if table is None:
        raise TableError(
            f"{path}: has no columns named x and y. Give a row for each point, with id, x, y and perhaps z; "
            f"or id, {', '.join(STEREO)} and --calibration."
        )
    unit = next(unit for unit in UNITS if table.has(f"x{unit}"))
    if any(table.has(f"z{other}") for other in UNITS if other != unit):
        raise TableError(f"{path}: z is not in the unit of x and y. Give all three in one.")
    columns = [axis + unit for axis in "xyz" if table.has(axis + unit)]
    points = np.column_stack([table.numbers(name, blank_ok=True) for name in columns])
    metres = UNITS[unit]
    specimens = [Specimen(name, points[rows] * (metres or 1), labels) for name, rows, labels in _fish(table)]
    return Collection(specimens, "size" if metres else "shape")


def read_stereo(path: Path, rig: Rig) -> Collection:
    table = read_table(path, STEREO, FISH + POINT)
    pixels = np.column_stack([table.numbers(name, blank_ok=True) for name in STEREO])
    points, miss = rig.triangulate(pixels[:, :2], pixels[:, 2:])
    fish = _fish(table)
    for _, rows, _ in fish:
        extent = np.linalg.norm(np.fmax.reduce(points[rows]) - np.fmin.reduce(points[rows]))
        points[rows[miss[rows] > WIDEST_MISS * extent]] = np.nan
    if np.isfinite(points[:, 0]).sum() < np.isfinite(pixels).all(axis=1).sum() / 2:
        raise CalibrationError(
            f"{path}: most left and right points do not meet through this calibration. "
            "Check that left and right are not swapped, and that it is this rig's."
        )
    return Collection([Specimen(name, points[rows], labels) for name, rows, labels in fish], "pose", "down")


def with_anchors(specimens: list[Specimen], path: Path) -> list[Specimen]:
    """Each row is for the fish that has its name: the first of the columns `FISH` in both files."""
    table = read_table(path, ["snout"], [*FISH, *ANCHORS])
    row_of = {names[0]: row for row, names in enumerate(_names(table))}
    given = {name: table.numbers(name, blank_ok=True) for name in ANCHORS if table.has(name)}

    def anchors(specimen: Specimen) -> dict[str, Array]:
        row = row_of.get(specimen.name.split(" / ")[0])
        if row is None:
            raise TableError(f"{path}: has no row for the fish {specimen.name}. Add one, if only its name.")
        labels = {name: f"{numbers[row]:.10g}" for name, numbers in given.items() if numbers[row] >= 0}
        if strays := [label for label in labels.values() if label not in specimen.labels]:
            raise table.error(row, f"the fish {specimen.name} has no point {strays[0]}. Correct it.")
        return {name: specimen.points[specimen.labels.index(label)] for name, label in labels.items()}

    return [replace(each, anchors={**each.anchors, **anchors(each)}) for each in specimens]


def _names(table: Table) -> list[tuple[str, ...]]:
    columns = [table.texts(name) for name in FISH if table.has(name)]
    if not columns:
        raise TableError(f"{table.path}: does not say which fish a row is of. Add a column named id.")
    names = list(zip(*columns, strict=True))
    if blank := [row for row, name in enumerate(names) if not name[0]]:
        raise table.error(blank[0], "names no fish. Fill in its name on every row.")
    return names


def _fish(table: Table) -> list[tuple[str, NDArray[np.intp], list[str]]]:
    """Each fish's name, rows and labels. Numbered points are put in order; named ones stay as they come."""
    rows_of = defaultdict(list)
    for row, names in enumerate(_names(table)):
        rows_of[" / ".join(names)].append(row)
    column = next(filter(table.has, POINT), None)
    if column is None:
        return [(name, np.array(rows), numbered(len(rows))) for name, rows in rows_of.items()]
    labels = table.texts(column)
    if not any(letter.isalpha() for label in set(labels) for letter in label):
        numbers = table.numbers(column).tolist()
        labels = [f"{number:.10g}" for number in numbers]
        for name, rows in rows_of.items():
            rows.sort(key=numbers.__getitem__)
            if twice := [b for a, b in pairwise(rows) if numbers[a] == numbers[b]]:
                raise table.error(
                    twice[0], f"the fish {name} has this point twice. Give each fish its own id."
                )
    return [(name, np.array(rows), [labels[row] for row in rows]) for name, rows in rows_of.items()]
