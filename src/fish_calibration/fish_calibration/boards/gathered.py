"""Views of a board, wherever they came from."""

from dataclasses import dataclass, field, replace

from fish_calibration.camera import Size
from fish_calibration.views import View


@dataclass(frozen=True)
class Gathered:
    views: list[View]
    sizes: tuple[Size, ...]  # one a camera; none for a table whose size was not given
    board: str  # in words
    tally: str  # how many there were to choose from
    moving: list[View] = field(default_factory=list)  # to fall back on, as the board was not still in them
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # input that could not be read
    hints: list[str] = field(default_factory=list)  # to show only if the views turn out to be no good

    def unmoved(self) -> "Gathered":
        """With no motion to go by, the solver fits no delay between the cameras."""
        views, moving = ([replace(view, motion=None) for view in each] for each in (self.views, self.moving))
        return replace(self, views=views, moving=moving)
