"""Reads a farm's weighed fish, and refuses what a wrong unit or a slip of the finger would explain."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fish_core.arrays import Array
from fish_core.errors import TableError
from fish_core.tables import Table, column_key
from fish_pdm.mass.law import CM_PER_M, CONDITIONS, DEPTH, DIMENSIONS, LENGTH
from fish_pdm.units import GRAMS, METRES, read_any

WEIGHTS = {f"{name}_{unit}": grams for name in ("mass", "weight") for unit, grams in GRAMS.items()}
SIZES = {
    name: {f"{name}_{unit}": metres * CM_PER_M for unit, metres in METRES.items()} for name in DIMENSIONS
}
LENGTHS_CM = (1, 350)
SHARES = {"standard_length": (0.6, 1.0), DEPTH: (0.05, 1.0)}  # of the fork length
TRUSS_SHARES = (0.02, 1.0)
ODD_CONDITION, ODD_PROPORTION = 2.2, 1.7  # times the sample's median, or that many times less
MOST_BLANK = 0.2


@dataclass(frozen=True, eq=False)
class Sample:
    sizes_cm: dict[str, Array]
    grams: Array
    notes: list[str]


def read_sample(path: Path) -> Sample:
    optional = [*WEIGHTS, *(column for columns in SIZES.values() for column in columns)]
    table = read_any(path, [[column] for column in SIZES[LENGTH]], optional)
    grams = _column(table, WEIGHTS) if table else None
    if table is None or grams is None:
        raise TableError(
            f"{path}: needs a fork length and a weight, with their units in the columns' names: "
            "fork_length_mm (or _cm, _m, _in) and mass_g (or _kg, _lb)."
        )
    sizes = {name: values for name in DIMENSIONS if (values := _column(table, SIZES[name])) is not None}
    notes = [
        f"The column {cell} was not used. Name it body_depth_mm (or _cm) if it is the body's depth."
        for cell in table.header
        if DEPTH not in sizes and column_key(cell).startswith(("bodydepth", "depth", "height"))
    ]
    for name in [name for name in sizes if name != LENGTH and np.isnan(sizes[name]).mean() > MOST_BLANK]:
        del sizes[name]
        notes.append(f"{name} was not used: it is blank for over {MOST_BLANK:.0%} of the fish.")
    whole = np.isfinite([grams, *sizes.values()]).all(axis=0)
    if not whole.any():
        raise TableError(f"{path}: no row has both a length and a weight. Fill them in.")
    if not whole.all():
        notes.append(
            f"Left out {np.sum(~whole)} with a blank, the first on line {table.lines[int(whole.argmin())]}."
        )

    length = sizes[LENGTH]
    _check(table, "the fork length in cm", length, LENGTHS_CM, np.inf)
    _check(table, "the condition factor, 100 g/cm^3,", 100 * grams / length**3, CONDITIONS, ODD_CONDITION)
    for name in [name for name in sizes if name != LENGTH]:
        limits = SHARES.get(name, TRUSS_SHARES)
        _check(table, f"{name} over the fork length", sizes[name] / length, limits, ODD_PROPORTION)
    return Sample({name: values[whole] for name, values in sizes.items()}, grams[whole], notes)


def _column(table: Table, factors: Mapping[str, float]) -> Array | None:
    present = list(filter(table.has, factors))
    if len(present) > 1:
        raise TableError(f"{table.path}: has both {present[0]} and {present[1]}. Keep one.")
    if not present:
        return None
    values = table.numbers(present[0], blank_ok=True)
    for row in np.flatnonzero(values <= 0).tolist():
        raise table.error(row, f"{present[0]} is {values[row]:g}. Correct it, or leave it blank.")
    return values * factors[present[0]]


def _check(table: Table, what: str, values: Array, possible: tuple[float, float], odd: float) -> None:
    median = np.nanmedian(values)
    if not possible[0] <= median <= possible[1]:
        raise TableError(
            f"{table.path}: {what} is typically {median:.3g}, and a fish's is {possible[0]:g} to "
            f"{possible[1]:g}. Check the units in the columns' names."
        )
    for row in np.flatnonzero(np.abs(np.log(values / median)) > np.log(odd)).tolist():
        raise table.error(
            row, f"{what} is {values[row]:.3g}, and typically {median:.3g}. Correct the row, or remove it."
        )
