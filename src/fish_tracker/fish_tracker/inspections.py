"""Spends a few close looks on each thing that is followed, and more while they leave doubt."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fish_core.tracks import Sighting
from fish_detector.inspector import Inspection

SURE = 0.15  # with less chance than this of being anything but a fish,
AGAIN_WIDTHS = 0.28  # it is looked at again once it has swum this far,
AGAIN_S = 3.0  # or after this long
DOUBT_AGAIN_S = 0.2  # otherwise this soon, and less often as looks mount up
FORGOTTEN_S = 60.0


class _Latest(NamedTuple):
    inspection: Inspection
    looks: int
    time_s: float
    x: float


class Inspections:
    def __init__(self, columns: int) -> None:
        self._columns, self._now_s = columns, 0.0
        self._latest: dict[int, _Latest] = {}

    def added_to(
        self, in_view: Sequence[Sighting], inspect: Callable[[Sighting], Inspection], elapsed_s: float
    ) -> list[Sighting]:
        """Each with what the latest look at it showed. The sightings are in cells."""
        self._now_s += elapsed_s
        for fish in in_view:
            last = self._latest.get(fish.track_id)
            if last is None or self._is_due(fish, last):
                self._latest = {k: v for k, v in self._latest.items() if v.time_s > self._now_s - FORGOTTEN_S}
                self._latest[fish.track_id] = _Latest(
                    inspect(fish), last.looks + 1 if last else 1, self._now_s, fish.x
                )
        return [fish._replace(**self._latest[fish.track_id].inspection._asdict()) for fish in in_view]

    def _is_due(self, fish: Sighting, last: _Latest) -> bool:
        is_sure = sum(last.inspection[:3]) < SURE
        wait_s = AGAIN_S if is_sure else min(AGAIN_S, DOUBT_AGAIN_S * max(1, last.looks - 1))
        return self._now_s - last.time_s >= wait_s or abs(fish.x - last.x) > AGAIN_WIDTHS * self._columns
