"""What a reviewer says, and what is kept with it so that it outlives a recount."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from fish_core.errors import FishgaugeError
from fish_core.results import Direction

Action = Literal["accept", "reject", "reverse", "species", "add", "note", "measure", "landmarks", "undo"]

NO_SOURCE = -1  # the `source_id` of an edit whose recording is no longer in the folder


class ReviewError(FishgaugeError):
    """An edit cannot be saved."""


@dataclass(frozen=True)
class Edit:
    action: Action
    source_id: int
    time_ns: int
    frame: int
    x_px: float
    y_px: float
    track_id: int | None = None
    direction: Direction | None = None  # the one that the reviewer means
    species: str | None = None
    note: str | None = None
    # measure: fork_length_m, body_depth_m, mass_kg, range_m, clicks. landmarks: names, left, right
    details: Mapping[str, Any] = field(default_factory=dict)
    undoes: int | None = None
    follows: int | None = None  # an earlier edit of the same fish

    def check(self) -> None:
        if self.action not in get_args(Action):
            raise ReviewError(f"{self.action!r} is no action. Give one of {', '.join(get_args(Action))}.")
        if self.direction not in get_args(Direction) and (self.direction or self.action == "add"):
            raise ReviewError("The fish has no direction. Give upstream or downstream.")
        if not math.isfinite(self.x_px + self.y_px) or min(self.time_ns, self.frame) < 0:
            raise ReviewError("The edit has no place in the footage. Give its time, frame and pixel.")
        if (self.action == "undo") != (self.undoes is not None):
            raise ReviewError("An undo, and only an undo, names the edit that it takes back.")
        if self.action == "measure" and not 0 < (self.details.get("fork_length_m") or 0) < math.inf:
            raise ReviewError("The measurement has no length. Click the snout and the fork in both views.")


class Subject(NamedTuple):
    """The machine's answer that an edit was about. The last five are a ladder's."""

    time_ns: int
    frame: int
    x_px: float
    y_px: float
    crossed: int = 0  # +1 upstream, -1 downstream
    counted: bool = False
    length_px: float | None = None
    speed_px_s: float | None = None
    metres_per_px: float | None = None


class Scene(NamedTuple):
    """What the folder held when an edit was made."""

    edition: str = ""  # differs between one count of the recording and the next
    subject: Subject | None = None
    others: Sequence[Sequence[float]] = ()  # x and y of the other fish in view, at that moment
    has_twin: bool = False  # another recording began with the same frames
    own: Sequence[float] | None = None  # x and y of the subject's track then, which is near the subject's
    upstream: str = ""  # the side of the picture that was taken for upstream


class StoredEdit(NamedTuple):
    id: int
    who: str
    when_utc_ns: int
    edit: Edit  # with the `source_id` that its recording has now
    path: str = ""  # of its recording, then
    scene: Scene = Scene()


def undone_ids(edits: Sequence[StoredEdit]) -> set[int]:
    """Of those taken back. An undo that is itself undone has no effect."""
    undone = set()
    for each in reversed(edits):
        if each.edit.undoes is not None and each.id not in undone:
            undone.add(each.edit.undoes)
    return undone
