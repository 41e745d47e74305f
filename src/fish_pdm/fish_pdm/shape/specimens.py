"""One fish's points as a file gives them, before they are made into our landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from fish_core.arrays import Array
from fish_core.tables import column_key
from fish_pdm.shape.training import Known

# The places that guide the resampling if a file names them, and what else files call them.
ANCHORS = {
    "snout": ("snout", "nose", "head"),
    "fork": ("fork", "tail_fork"),
    "caudal_dorsal": ("caudal_dorsal",),
    "caudal_ventral": ("caudal_ventral",),
    "tail_base": ("tail_base", "caudal_base"),
    "eye": ("eye",),
}
_INSIDE = ("tail_base", "eye")
_BY_KEY = {column_key(name): anchor for anchor, names in ANCHORS.items() for name in names}


@dataclass(frozen=True, eq=False)
class Specimen:
    name: str
    points: Array  # (n, 2 or 3), NaN where one is missing
    labels: Sequence[str]  # each point's number or name
    anchors: dict[str, Array] = field(default_factory=dict)

    def with_named_anchors(self) -> "Specimen":
        """Takes anchors from the labels, and leaves out of the outline those that lie inside it."""
        named = [_BY_KEY.get(column_key(label)) for label in self.labels]
        seen = np.isfinite(self.points.sum(axis=1))
        anchors = {name: self.points[i] for i, name in enumerate(named) if name and seen[i]}
        outline = self.only([i for i, name in enumerate(named) if name not in _INSIDE])
        return replace(outline, anchors={**anchors, **self.anchors})

    def only(self, places: Sequence[int]) -> "Specimen":
        return replace(self, points=self.points[list(places)], labels=[self.labels[i] for i in places])


@dataclass(frozen=True)
class Collection:
    specimens: list[Specimen]
    known: Known = "shape"
    y_axis: Literal["up", "down"] | None = None  # if the format fixes it


class UnusableError(Exception):
    """One fish cannot be used. The message completes "the fish ..."."""


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
