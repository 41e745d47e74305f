"""What a clip is of: one track, around the moment that matters."""

from dataclasses import dataclass
from datetime import datetime, timezone

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S
from fish_core.tracks import Track
from fish_runtime.media import CLIP_SUFFIX, PICTURE_SUFFIX

FOLDER_NAME = "clips"
LIVE_FOLDER, CUT_FOLDER = f"{FOLDER_NAME}/live", f"{FOLDER_NAME}/cut"
MARGIN_NS = NS_PER_S // 2  # before a track and after it
REACH_NS = 5 * NS_PER_S  # each way from the moment


@dataclass(frozen=True, eq=False)
class Subject:
    source_id: int
    track: Track
    outcome: str  # as in `StoredTrack`
    label: str  # for the thumbnail
    time_ns: int | None = None  # of its crossing or its best view, if it has one
    outline: Array | None = None  # as fitted at its best view, in the left picture

    @property
    def moment_ns(self) -> int:
        """A long track with no crossing is shown at its end, which a live buffer still holds."""
        times = self.track.points["time_ns"]
        return int(
            max(times[len(times) // 2], times[-1] - REACH_NS) if self.time_ns is None else self.time_ns
        )

    @property
    def span_ns(self) -> tuple[int, int]:
        times, moment_ns = self.track.points["time_ns"], self.moment_ns
        first_ns, last_ns = min(int(times[0]), moment_ns), max(int(times[-1]), moment_ns)
        return max(first_ns - MARGIN_NS, moment_ns - REACH_NS), min(last_ns + MARGIN_NS, moment_ns + REACH_NS)

    def live_names(self) -> tuple[str, str]:
        """Of the clip and the thumbnail that a node saves."""
        stem = f"{_stamp(self.moment_ns)}-{self.source_id}-track{self.track.track_id}"
        return stem + CLIP_SUFFIX, stem + PICTURE_SUFFIX


def live_pair_names(source_id: int, time_ns: int) -> tuple[str, str]:
    stem = f"{_stamp(time_ns)}-{source_id}"
    return f"{stem}-left{PICTURE_SUFFIX}", f"{stem}-right{PICTURE_SUFFIX}"


def _stamp(time_ns: int) -> str:
    seconds, rest_ns = divmod(time_ns, NS_PER_S)
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y%m%dT%H%M%S}.{rest_ns // 1_000_000:03}Z"
