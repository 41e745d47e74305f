"""TPS, as tpsDig writes it: for each fish, LM=n and its points, then any curves, then its names."""

import re
from pathlib import Path

import numpy as np

from fish_core.arrays import Array
from fish_core.errors import ModelError
from fish_pdm.shape.specimens import Collection, Specimen, numbered

_ENTRY = re.compile(r"^[ \t]*([A-Za-z][A-Za-z0-9]*)[ \t]*=(.*)$", re.MULTILINE)


def read_tps(path: Path) -> Collection:
    """A fish's curves, joined in turn, are its outline. Without any, its landmarks are."""
    pieces = _ENTRY.split(path.read_text("utf-8-sig", errors="replace"))
    records: list[dict[str, list[tuple[str, str]]]] = []
    for key, value, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if key.upper() in ("LM", "LM3"):
            records.append({})
        if records:
            records[-1].setdefault(key.upper(), []).append((value.strip(), body))
    if not records:
        raise ModelError(f"{path}: has no line LM=, so it is not a TPS file. Save it again from tpsDig.")

    specimens = []
    for number, record in enumerate(records, 1):
        name = (record.get("IMAGE") or record.get("ID") or [(str(number), "")])[0][0]
        width = 3 if "LM3" in record else 2
        blocks = record.get("POINTS") or record.get("LM") or record["LM3"]
        try:
            points = np.vstack([_points(count, body, width) for count, body in blocks])
        except ValueError:
            raise ModelError(
                f"{path}: the points of fish {number} ({name}) are not as many as it says, or not {width} "
                "numbers each. Correct them."
            ) from None
        specimens.append(Specimen(name, points, numbered(len(points))))
    flat = all(each.points.shape[1] == 2 for each in specimens)
    return Collection(specimens, y_axis="up" if flat else None)


def _points(count: str, body: str, width: int) -> Array:
    # Windows writes decimal commas in some countries; the numbers are always parted by spaces.
    points = np.array(body.replace(",", ".").split(), float).reshape(int(count), width)
    points[(points == -1).all(axis=1)] = np.nan  # tpsDig's mark for a missing landmark
    return points
