"""When each fish in view last crossed the line, so that its clip outlasts however long it then stays."""

from collections.abc import Callable, Iterable

from fish_core.frames import NS_PER_S
from fish_core.results import Step
from fish_core.window import Window

WindowMaker = Callable[[tuple[int, int]], Window]  # from the picture's size

FORGET_AFTER_NS = 120 * NS_PER_S  # a track that was joined to another never ends under its own id


class Crossings:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._fish: dict[int, tuple[bool, int | None, int]] = {}  # its side, its crossing, its last sighting

    def times_ns(self) -> list[int]:
        return [crossed_ns for _, crossed_ns, _ in self._fish.values() if crossed_ns is not None]

    def follow(self, steps: Iterable[Step]) -> None:
        for step in steps:
            for fish in step.live:
                side = (fish.y if self._window.vertical else fish.x) > self._window.mid_line_px
                was, crossed_ns, _ = self._fish.get(fish.track_id, (side, None, 0))
                self._fish[fish.track_id] = side, crossed_ns if side == was else step.time_ns, step.time_ns
            gone = [key for key, each in self._fish.items() if each[2] < step.time_ns - FORGET_AFTER_NS]
            for track_id in (*gone, *(track.track_id for track in step.ended)):
                self._fish.pop(track_id, None)
