"""Footage kept small in memory, as H.264 in takes of a second. A clip is some takes, never encoded again."""

from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, cast

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from fish_core.frames import NS_PER_S, Frame, Image

LONGEST_SIDE_PX = 960
MOST_FPS = 15
LEAST_STEP_NS = int(0.9 * NS_PER_S / MOST_FPS)  # the slack lets every second frame of 30 a second through
TAKE_NS = NS_PER_S

_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "crf": "26", "forced-idr": "1", "sc_threshold": "0"}


class Shot(NamedTuple):
    time_ns: int
    frame: int
    data: bytes


@dataclass
class Take:
    """Its first shot is a keyframe."""

    shots: list[Shot] = field(default_factory=list)
    size_bytes: int = 0

    def overlaps(self, start_ns: int, end_ns: int) -> bool:
        return self.shots[0].time_ns <= end_ns and self.shots[-1].time_ns >= start_ns


class Film:
    """For frames of one size, in order of time."""

    def __init__(self, picture_size: tuple[int, int]) -> None:
        self.picture_size = picture_size
        self.takes: list[Take] = []
        scale = min(1, LONGEST_SIDE_PX / max(picture_size))
        width, height = (max(2, 2 * round(side * scale / 2)) for side in picture_size)
        self._size, self._count = (width, height), 0
        self._encoder = encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base, encoder.framerate = Fraction(1, MOST_FPS), Fraction(MOST_FPS)
        encoder.thread_count, encoder.options = 1, dict(_OPTIONS)

    def add(self, frame: Frame) -> None:
        if not self.takes or frame.time_ns - self.takes[-1].shots[0].time_ns >= TAKE_NS:
            self.takes.append(Take())
        take, picture = self.takes[-1], av.VideoFrame.from_ndarray(_as_i420(frame, self._size), "yuv420p")
        picture.pts, self._count = self._count, self._count + 1
        picture.pict_type = PictureType.NONE if take.shots else PictureType.I
        (packet,) = self._encoder.encode(picture)  # zerolatency holds nothing back
        take.shots.append(Shot(frame.time_ns, frame.index, bytes(packet)))
        take.size_bytes += packet.size

    def between(self, start_ns: int, end_ns: int) -> list[Take]:
        """They may start up to a take early."""
        takes = (take for take in self.takes if take.overlaps(start_ns, end_ns))
        return [Take([shot for shot in take.shots if shot.time_ns <= end_ns]) for take in takes]

    def picture_at(self, time_ns: int) -> tuple[int, Image] | None:
        """The nearest one within a take's length, in BGR, and its time."""
        near = [
            (abs(shot.time_ns - time_ns), take.shots[: place + 1])
            for take in self.between(time_ns - TAKE_NS, time_ns + TAKE_NS)
            for place, shot in enumerate(take.shots)
        ]
        if not near:
            return None
        shots, decoder = min(near)[1], av.CodecContext.create("h264", "r")
        decoder.thread_count = 1
        packets = [*(av.Packet(shot.data) for shot in shots), None]
        last = [picture for packet in packets for picture in decoder.decode(packet)][-1]
        return shots[-1].time_ns, cast(Image, cv2.cvtColor(last.to_ndarray(), cv2.COLOR_YUV2BGR_I420))

    def forget(self, before_ns: int, most_bytes: int, spared: Collection[tuple[int, int]] = ()) -> None:
        """The oldest go first, but those in a `spared` span of time only when no other is left."""
        spare = sum(take.size_bytes for take in self.takes) - most_bytes
        ranked = [(any(take.overlaps(*span) for span in spared), take) for take in self.takes[:-1]]
        for is_spared, take in sorted(ranked, key=lambda each: each[0]):
            if spare > 0 or (not is_spared and take.shots[-1].time_ns < before_ns):
                self.takes.remove(take)
                spare -= take.size_bytes


def _as_i420(frame: Frame, size: tuple[int, int]) -> Image:
    if frame.layout == "yuv":
        halved = size[0] // 2, size[1] // 2
        planes = map(shrunk, frame.planes, (size, halved, halved))
        return np.concatenate([plane.ravel() for plane in planes]).reshape(-1, size[0])
    small = Frame(frame.index, frame.time_ns, frame.layout, tuple(shrunk(p, size) for p in frame.planes))
    return cast(Image, cv2.cvtColor(small.bgr(), cv2.COLOR_BGR2YUV_I420))


def shrunk(picture: Image, size: tuple[int, int]) -> Image:
    """By halves, which is as smooth as averaging areas and several times faster."""
    while picture.shape[1] > 2 * size[0]:
        picture = cast(Image, cv2.resize(picture, (picture.shape[1] // 2, max(1, len(picture) // 2))))
    return cast(Image, cv2.resize(picture, size))
