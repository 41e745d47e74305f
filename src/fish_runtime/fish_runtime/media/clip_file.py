"""A clip as an MP4, which says in a tag which frames of its source it holds."""

import io
import json
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from fish_core.frames import NS_PER_S
from fish_runtime.media.encoder import TICKS_PER_S
from fish_runtime.media.film import MOST_FPS, Take

_TAG = "comment"


class Clip(NamedTuple):
    """A player's time plus `start_ns` is the source's. The clip may be smaller than `picture_size`."""

    path: Path
    start_ns: int
    times_ns: Sequence[int]  # of its frames, in the source
    frames: Sequence[int]  # their numbers there
    picture_size: tuple[int, int]  # of the raw picture


def as_mp4(takes: Sequence[Take], picture_size: tuple[int, int]) -> bytes:
    shots = [(shot, not place) for take in takes for place, shot in enumerate(take.shots)]
    times_ns, frames = [int(shot.time_ns) for shot, _ in shots], [int(shot.frame) for shot, _ in shots]
    ticks = [(time_ns - times_ns[0]) * TICKS_PER_S // NS_PER_S for time_ns in times_ns]
    ends, tick, file = (
        [*ticks[1:], ticks[-1] + TICKS_PER_S // MOST_FPS],
        Fraction(1, TICKS_PER_S),
        io.BytesIO(),
    )
    with av.open(io.BytesIO(shots[0][0].data), "r", format="h264") as model, av.open(file, "w", "mp4") as mp4:
        mp4.metadata[_TAG] = json.dumps({"times_ns": times_ns, "frames": frames, "size": picture_size})
        stream = mp4.add_stream_from_template(model.streams.video[0])
        stream.time_base = tick
        for (shot, is_keyframe), start, end in zip(shots, ticks, ends, strict=True):
            packet = av.Packet(shot.data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, tick, is_keyframe
            packet.pts, packet.dts, packet.duration = start, start, end - start
            mp4.mux(packet)
    return file.getvalue()


def read_clip(path: Path) -> Clip | None:
    """None if it is missing, or is what a power cut left of one."""
    try:
        with av.open(str(path.absolute()), format="mp4") as mp4:
            told = json.loads(mp4.metadata[_TAG])
    except (av.FFmpegError, KeyError, ValueError):
        return None
    return Clip(path, told["times_ns"][0], told["times_ns"], told["frames"], tuple(told["size"]))
